"""Regions between Transposes, as TensorFlow's exports have them around each convolution."""

from ..builder import Builder, Value
from ..dims import fixed, replaced, require
from ..operators import F32, FLOATS
from ..spellings import clip, concat, reduced, split, transpose
from .indexing import lengths, random_slice
from .layers import padded, quantized_pair
from .layout import permutation

STEPS = [
    "unary",
    "constant",
    "operand",
    "residual",
    "join",
    "pad",
    "slice",
    "split",
    "axis",
    "resize",
]


def step(g: Builder, x: Value, perm: list[int], earlier: list[Value]) -> Value:
    """An operator that could work in another layout."""
    axis = g.random.randrange(x.rank)
    source = [x.shape[perm.index(a)] for a in range(x.rank)]
    match g.pick(*STEPS):
        case "unary" if x.exact and x.dtype == F32 and g.chance():
            return quantized_pair(g, x)
        case "unary":
            return clip(g, x, -1, 2) if g.chance(0.3) else g.op(g.pick("Relu", "Tanh", "Neg"), x)
        case "constant":
            shape = g.pick(x.shape[-1:], g.narrowed(x.shape, only_fixed=True))
            return g.commuted(g.pick("Add", "Mul", "Sub", "Max"), x, g.weight(x.dtype, shape))
        case "operand":
            return x * g.operand(x)
        case "residual":
            same = [y for y in earlier if y.shape == x.shape]
            return x + (
                g.pick(*same) if g.chance() else transpose(g, g.tensor(x.dtype, source), perm)
            )
        case "join":
            other = g.tensor(x.dtype, replaced(source, perm[axis], g.pick(1, 2)))
            return concat(g, [x, transpose(g, other, perm)], axis)
        case "pad":
            return padded(g, x)
        case "slice":
            return random_slice(g, x, axis)
        case "split":
            parts = split(g, x, axis, lengths(g, fixed(x.shape[axis])))
            g.results += parts[1:] if g.chance(0.3) else []
            return parts[0] * parts[-1] if parts[0].shape == parts[-1].shape else parts[0]
        case "axis" if g.chance():
            return g.op("Softmax", x, axis=g.axis(axis, x.rank))
        case "axis":
            return x * g.op("Tanh", reduced(g, "ReduceSum", x, [axis], from_front=True))
    require(g.opset >= 11 and x.dtype == F32 and all(isinstance(d, int) and d for d in x.shape[1:]))
    scales = [2 if perm[a] >= x.rank - 2 and a else 1 for a in range(x.rank)]
    shape = [d if k == 1 else fixed(d) * k for d, k in zip(x.shape, scales, strict=True)]
    operands = [g.constant([], F32), g.constant(scales, F32)]
    return g.op("Resize", x, *operands, mode=g.pick(None, "linear"), gives=shape)


def region(g: Builder) -> Value:
    x = g.take(FLOATS, (2, 3, 4, 4, 4), sized=[1])
    perm = g.pick([0, *range(2, x.rank), 1], permutation(g, x.rank))
    values = [transpose(g, x, perm)]
    for _ in range(g.pick(1, 2, 3, 5)):
        values.append(step(g, values[-1], perm, values))
        require(values[-1].rank == x.rank)
    if g.chance(0.2):
        g.results.append(g.pick(*values))
    if g.chance(0.15):
        axes = g.some(x.rank)
        return reduced(g, "ReduceSum", values[-1], axes, keeps=False, from_front=True)
    inverse = [perm.index(a) for a in range(x.rank)]
    return transpose(g, values[-1], g.near(inverse, permutation(g, x.rank)))


MOTIFS = [region]
