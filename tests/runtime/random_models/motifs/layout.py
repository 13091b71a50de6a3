"""Reshapes and transposes."""

from ..builder import Builder, Value
from ..dims import Dim, product, require
from ..operators import FLOATS, NUMBERS
from ..spellings import clip, reduced, reshape, sizes, squeeze, swap_last, transpose, unsqueeze


def regrouped(g: Builder, shape: list[Dim]) -> list[Dim]:
    """Another shape with as many elements."""
    axis = g.random.randint(0, len(shape))
    front, back = shape[:axis], shape[axis:]
    if back and isinstance(back[0], int) and back[0] % 2 == 0 and g.chance():
        return [*front, 2, back[0] // 2, *back[1:]]
    merged = [*front, product(back[:2]), *back[2:]]
    return g.pick(shape, merged, merged, back + front, [*front, 1, *back], [product(shape)])


def reshaped_once(g: Builder, x: Value) -> Value:
    kind = g.pick("Reshape", "Reshape", "Flatten", "Squeeze", "Squeeze", "Unsqueeze")
    ones = [a for a, d in enumerate(x.shape) if d == 1]
    if kind == "Squeeze" and ones:
        if all(isinstance(d, int) for d in x.shape) and g.chance(0.2):
            return g.op("Squeeze", x, gives=[d for d in x.shape if d != 1])
        return squeeze(g, x, [ones[i] for i in g.some(len(ones))[:2]])
    if kind == "Flatten":
        axis = g.random.randint(0, x.rank)
        shape = [product(x.shape[:axis]), product(x.shape[axis:])]
        return g.op(kind, x, axis=g.axis(axis, x.rank) if axis < x.rank else axis, gives=shape)
    if kind == "Reshape":
        return reshape(g, x, regrouped(g, x.shape))
    count = g.pick(1, 1, 2)
    return unsqueeze(g, x, g.random.sample(range(x.rank + count), count))


def reshapes(g: Builder) -> Value:
    y = x = g.take()
    for _ in range(g.pick(1, 2, 2, 3, 4)):
        y = reshaped_once(g, y)
    if g.chance(0.2):
        y = g.op("Relu", y) if y.dtype in FLOATS else y
    return reshape(g, y, x.shape) if g.chance(0.3) else y


def permutation(g: Builder, rank: int) -> list[int]:
    return g.random.sample(range(rank), rank)


def transposes(g: Builder) -> Value:
    x = g.take(ranks=(1, 2, 3, 4, 5))
    perm = permutation(g, x.rank)
    y = transpose(g, x, perm)
    between = g.pick("", "", "Neg", "Relu", "Mul", "Clip", "Softmax", "pair")
    if between == "pair":
        other = transpose(g, g.tensor(x.dtype, x.shape), g.near(perm, permutation(g, x.rank)))
        y = g.binary(g.pick("Add", "Sub", "Mul"), y, other)
    elif between == "Mul":
        y = y * (2 if g.chance() else g.operand(y))
    elif between == "Softmax":
        y = g.op(between, y, axis=g.axis(g.random.randrange(y.rank), y.rank))
    elif between:
        y = clip(g, y, None, 1) if between == "Clip" else g.op(between, y)
    inverse = [perm.index(a) for a in range(x.rank)]
    return transpose(g, y, g.pick(inverse, permutation(g, y.rank))) if g.chance(0.8) else y


def folded_transpose(g: Builder) -> Value:
    x = g.take(ranks=(3, 4, 5))
    lead = g.random.randint(0, x.rank - 2)
    folded = reshape(g, x, [product(x.shape[:lead]), *x.shape[lead:]])
    moved = transpose(g, folded, [0, *[a + 1 for a in permutation(g, folded.rank - 1)]])
    front = g.near(x.shape[:lead], x.shape[:lead][::-1])
    return reshape(g, moved, front + g.near(moved.shape[1:], moved.shape[:0:-1]))


def turned_keys(g: Builder) -> Value:
    """How PyTorch swaps the last two axes of heads."""
    x = g.take(ranks=[4], sized=[1, 3])
    batch, heads, rows, columns = x.shape
    folded = [product([batch, heads]), rows, columns]
    y = swap_last(g, g.op("Reshape", x, sizes(g, [-1, rows, columns]), gives=folded))
    shape = [*g.near([batch, heads], [heads, batch]), columns, rows]
    return g.op("Reshape", y, sizes(g, shape), gives=shape)


def reduction(g: Builder) -> Value:
    x = g.take(NUMBERS, ranks=(1, 2, 3, 4))
    axes = g.some(x.rank)[:2]
    op = g.pick("ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceL1", "ReduceL2")
    # Only a sum of nothing has a defined value.
    require(op == "ReduceSum" or all(isinstance(x.shape[a], int) and x.shape[a] for a in axes))
    require(x.dtype in FLOATS or op not in ("ReduceMean", "ReduceL2"))
    # The runtime overlooks the negative axes of an empty x, and would then run invalid graphs.
    may_be_empty = not all(isinstance(d, int) and d for d in x.shape)
    y = reduced(g, op, x, axes, keeps=False, from_front=may_be_empty)
    return unsqueeze(g, y, g.near(axes, permutation(g, x.rank)[: len(axes)]))


MOTIFS = [reshapes, reshapes, transposes, folded_transpose, turned_keys, reduction]
