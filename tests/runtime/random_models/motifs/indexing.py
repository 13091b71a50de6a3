"""Slices, joins, gathers and sequences."""

from ..builder import Builder, Value
from ..dims import fixed, replaced, require
from ..operators import I32, I64
from ..spellings import END, concat, count_to, cut, sliced, unsqueeze

RANKS = (1, 2, 3, 4)


def random_slice(g: Builder, x: Value, axis: int) -> Value:
    step = g.pick(1, 1, 1, 1, 2, -1, -2) if g.opset >= 10 else 1
    if step < 0:
        return sliced(g, x, axis, g.pick(-1, END, 2, -9), g.pick(-END, -END - 1, 0, -3), step)
    start = g.pick(0, 0, 0, 1, 1, 2, -1, -2, -9)
    return sliced(g, x, axis, start, g.pick(END, END, 2**31 - 1, 1, 2, 3, 4, -1), step)


def slices(g: Builder) -> Value:
    x = g.take(ranks=RANKS)
    axis = g.random.randrange(x.rank)
    for _ in range(g.pick(1, 2, 2, 3)):
        x = random_slice(g, x, g.pick(axis, g.random.randrange(x.rank)))
    return x


def lengths(g: Builder, whole: int) -> list[int]:
    cuts = sorted(g.random.randint(0, whole) for _ in range(g.pick(0, 1, 1, 2, 2, 3)))
    if whole > len(cuts) and g.chance(0.8):
        cuts = sorted(g.random.sample(range(1, whole), len(cuts)))
    return [end - start for start, end in zip([0, *cuts], [*cuts, whole], strict=True)]


def parts(g: Builder) -> Value:
    x = g.take(ranks=RANKS, sized=[-1])
    axis = g.pick(x.rank - 1, g.random.randrange(x.rank))
    pieces = cut(g, x, axis, lengths(g, fixed(x.shape[axis])))
    if g.chance(0.3):
        g.results += pieces
        return g.pick(*pieces)
    pieces = g.pick(pieces, pieces, pieces[::-1], pieces[1:] or pieces)
    return concat(g, pieces, g.near(axis, 0))


def joins(g: Builder) -> Value:
    x = g.take(ranks=RANKS)
    axis = g.random.randrange(x.rank)
    for _ in range(g.pick(1, 2)):
        axis = g.near(axis, 0)
        shapes = [replaced(x.shape, axis, g.dim(0, 1, 2, 3)) for _ in range(g.pick(0, 1, 1, 2))]
        pieces = [x, *[g.tensor(x.dtype, shape) for shape in shapes]]
        g.random.shuffle(pieces)
        x = concat(g, pieces, axis)
    if g.chance(0.6):
        return x
    place = g.random.randrange(len(pieces))
    start = sum(fixed(p.shape[axis]) for p in pieces[:place]) + g.near(0, 1)
    end = start + fixed(pieces[place].shape[axis])
    return sliced(g, x, axis, start, end) if g.chance(0.8) else random_slice(g, x, axis)


def gather(g: Builder) -> Value:
    x = g.take(ranks=RANKS)
    axis = g.random.randrange(x.rank)
    if g.chance():
        indices = count_to(g, x.shape[axis])
    else:
        count = fixed(x.shape[axis])
        require(count)
        data = g.numbers.integers(-count * (g.opset >= 11), count, g.pick([], [1], [count], [1, 2]))
        indices = g.constant(data, g.pick(I64, I32))
    shape = x.shape[:axis] + indices.shape + x.shape[axis + 1 :]
    return g.op("Gather", x, indices, axis=g.axis(axis, x.rank), gives=shape)


def scatter(g: Builder) -> Value:
    x = g.take(ranks=RANKS)
    rows = count_to(g, x.shape[0])
    rows = unsqueeze(g, g.near(rows, sliced(g, rows, 0, -1, -END, -1)), [1])
    reduction = g.near(None, "add", "mul")
    return g.op("ScatterND", x, rows, g.tensor(x.dtype, x.shape), reduction=reduction)


def sequence(g: Builder, op: str, *operands: Value | None, **named: int | None) -> Value:
    return Value(g, g.node(op, operands, 1, **named)[0], 0, [])


def split_sequence(g: Builder) -> Value:
    x = g.take(ranks=RANKS, sized=[-1])
    axis = g.pick(x.rank - 1, g.random.randrange(x.rank))
    whole, step = fixed(x.shape[axis]), g.pick(1, 2, 3)
    require(whole)
    kind = g.pick("ones", "step", "lengths")
    step = 1 if kind == "ones" else step
    even = [min(step, whole - start) for start in range(0, whole, step)]
    counts = lengths(g, whole) if kind == "lengths" else even
    given = None if kind == "ones" else g.constant(step if kind == "step" else counts)
    asked = g.pick(0, 1) if kind != "step" else 1
    keeps = asked or kind != "ones"
    items = sequence(g, "SplitToSequence", x, given, axis=g.axis(axis, x.rank), keepdims=asked)
    if g.chance(0.2):
        stacks = int(not keeps)
        return g.op(
            "ConcatFromSequence", items, axis=axis, new_axis=stacks, gives=x.shape, typed=x.dtype
        )
    for i in g.some(len(counts))[:3]:
        shape = x.shape[:axis] + [counts[i]] * keeps + x.shape[axis + 1 :]
        place = g.constant(g.axis(i, len(counts)))
        g.results.append(g.op("SequenceAt", items, place, gives=shape, typed=x.dtype))
    return g.results.pop()


def built_sequence(g: Builder) -> Value:
    x = g.take(ranks=RANKS)
    count = g.pick(0, 1, 2)
    if count:
        items = sequence(
            g, "SequenceConstruct", *[g.tensor(x.dtype, x.shape) for _ in range(count)]
        )
    else:
        items = sequence(g, "SequenceEmpty", dtype=x.dtype)
    items = sequence(g, "SequenceInsert", items, x, g.constant(0) if g.chance(0.2) else None)
    if count and g.chance(0.3):
        items = sequence(g, "SequenceErase", items, g.pick(None, g.constant(g.pick(0, -1, -2))))
        count -= 1
    if g.chance():
        place = g.constant(g.pick(-1, g.random.randint(-count - 1, count)))
        return g.op("SequenceAt", items, place, gives=x.shape, typed=x.dtype)
    stacks = g.pick(0, 0, 1)
    shape = [count + 1, *x.shape] if stacks else [g.unknown(), *x.shape[1:]]
    return g.op("ConcatFromSequence", items, axis=0, new_axis=stacks, gives=shape, typed=x.dtype)


MOTIFS = [slices, slices, parts, joins, gather, scatter, split_sequence, built_sequence]
