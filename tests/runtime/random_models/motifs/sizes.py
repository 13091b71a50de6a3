"""Arithmetic on shapes."""

import numpy as np

from ..builder import Builder, Value
from ..dims import replaced
from ..operators import BOOL, F32, I8, I32, I64, U8
from ..spellings import END, concat, shape_of, size, sliced, squeeze
from .indexing import RANKS, random_slice


def size_expression(g: Builder, x: Value, depth: int) -> Value:
    """A list of one integer, which may be negative."""
    if depth == 0:
        return (
            size(g, g.pick(*x.shape)) if g.chance(0.75) else g.constant([g.pick(-2, -1, 0, 1, 3)])
        )
    a = size_expression(g, x, depth - 1)
    op = g.pick(
        "Add", "Sub", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Neg", "Abs", "Where", "Cast"
    )
    if op in ("Neg", "Abs"):
        return g.op(op, a)
    if op in ("Div", "Mod"):
        return g.op(op, a, g.constant([g.pick(1, 2, 2, 3, -2)]))
    if op == "Cast":
        return g.cast(g.cast(a, g.pick(I32, F32, BOOL, U8, I8)), I64)
    b = size_expression(g, x, g.random.randrange(depth))
    if op == "Where":
        test = g.pick("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual")
        return g.where(g.binary(test, a, b, BOOL), size_expression(g, x, 0), g.pick(a, b))
    return g.op(op, a, b)


def computed_size(g: Builder) -> Value:
    return size_expression(g, g.take(ranks=RANKS), g.pick(1, 2, 3))


def measured(g: Builder) -> Value:
    x = g.take()
    if g.chance(0.2):
        return g.op("Size", x, gives=[], typed=I64)
    if g.opset >= 15 and g.chance():
        start, end = g.random.randint(-5, 3), g.pick(None, g.random.randint(-3, 6))
        return g.op("Shape", x, start=start, end=end, gives=[len(x.shape[start:end])], typed=I64)
    return random_slice(g, shape_of(g, x), 0) if g.chance() else shape_of(g, x)


def computed_slice(g: Builder) -> Value:
    x = g.take(ranks=RANKS)
    axis = g.random.randrange(x.rank)
    start = size_expression(g, x, g.pick(0, 1)) if g.chance() else g.constant([0])
    end = size_expression(g, x, g.pick(0, 0, 1, 2)) if g.chance(0.6) else size(g, x.shape[axis])
    shape = replaced(x.shape, axis, g.unknown())
    y = g.op("Slice", x, starts=start, ends=end, axes=[axis], gives=shape)
    g.results.append(shape_of(g, y))
    return y


def computed_range(g: Builder) -> Value:
    x = g.take(ranks=RANKS)
    start, end = (squeeze(g, size_expression(g, x, g.pick(0, 1)), [0]) for _ in range(2))
    start = g.pick(start, g.constant(0))
    y = g.op("Range", start, end, g.constant(g.pick(1, 1, 2, -1)), gives=[g.unknown()])
    g.results.append(shape_of(g, y))
    return y


def torch_expand(g: Builder) -> Value:
    """PyTorch's `expand`, in which -1 keeps a size."""
    x = g.take(ranks=RANKS)
    shape = [g.dim() if d == 1 else d for d in x.shape]
    pairs = zip(x.shape, shape, strict=True)
    target = concat(g, [size(g, -1 if old == new and g.chance() else new) for old, new in pairs], 0)
    ones = g.constant(np.ones(x.rank))
    target = g.where(
        g.binary("Equal", target, g.op("Mul", ones, g.constant(-1)), BOOL), ones, target
    )
    return g.op("Expand", x, target, gives=shape)


def rotated_shape(g: Builder) -> Value:
    x = g.take(ranks=(2, 3, 4))
    dims, axis = shape_of(g, x), g.random.randint(1, x.rank - 1)
    target = concat(g, [sliced(g, dims, 0, axis, END), sliced(g, dims, 0, 0, axis)], 0)
    y = g.op("Reshape", x, target, gives=[g.unknown() for _ in x.shape])
    g.results.append(shape_of(g, y))
    return y


def unrelated_sizes(g: Builder) -> Value:
    """Operands whose sizes broadcast on some feeds only, and are equal on others."""
    x = g.take([F32], RANKS)
    axis = g.random.randrange(x.rank)
    other = g.input(x.dtype, replaced(x.shape, axis, g.pick("b", "s", "t")))
    y = g.op("Add", x, other, gives=replaced(x.shape, axis, g.unknown()))
    g.results.append(g.op("Expand", g.pick(x, other), shape_of(g, y), gives=y.shape))
    return y


MOTIFS = [
    computed_size,
    computed_size,
    measured,
    computed_slice,
    computed_range,
    torch_expand,
    rotated_shape,
    unrelated_sizes,
]
