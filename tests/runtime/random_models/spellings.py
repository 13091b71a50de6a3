"""Common steps, each in one of the ways in which exporters write it."""

from collections.abc import Sequence
from functools import reduce

from .builder import Builder, Value
from .dims import Dim, Shape, broadcast, factors, product, replaced, require
from .operators import I32, I64

END = 2**63 - 1


def shape_of(g: Builder, x: Value) -> Value:
    return g.op("Shape", x, gives=[x.rank], typed=I64)


def size(g: Builder, dim: Dim) -> Value:
    """`dim` as a list of one element, read from any value that has it."""
    places = [(x, a) for x in g.inputs + g.computed for a, d in enumerate(x.shape) if d == dim]
    if isinstance(dim, int) and (not places or g.chance(0.8)):
        return g.constant([dim])
    if len(factors(dim)) > 1 and (not places or g.chance()):
        return reduce(lambda a, b: g.op("Mul", a, b), [size(g, part) for part in factors(dim)])
    x, axis = g.pick(*places)
    if g.opset >= 15 and g.chance(0.3):
        return g.op("Shape", x, start=g.axis(axis, x.rank), end=axis + 1, gives=[1], typed=I64)
    if g.chance(0.3):
        return sliced(g, shape_of(g, x), 0, axis, axis + 1)
    picked = g.op("Gather", shape_of(g, x), g.constant(g.axis(axis, x.rank)), gives=[])
    return unsqueeze(g, g.cast(g.cast(picked, I32), I64) if g.chance(0.1) else picked, [0])


def scalar_size(g: Builder, dim: Dim) -> Value:
    return g.constant(dim) if isinstance(dim, int) else squeeze(g, size(g, dim), [0])


def sizes(g: Builder, shape: Shape) -> Value:
    if all(isinstance(d, int) for d in shape) and (not shape or g.chance(0.8)):
        return g.constant(shape)
    return g.op("Concat", *[size(g, d) for d in shape], axis=0, gives=[len(shape)])


def count_to(g: Builder, dim: Dim, start: int = 0) -> Value:
    if isinstance(dim, int) and (g.opset < 11 or g.chance()):
        return g.constant(range(start, start + dim))
    end = scalar_size(g, dim)
    end = g.op("Add", end, g.constant(start)) if start else end
    return g.op("Range", g.constant(start), end, g.constant(1), gives=[dim])


def reshape(g: Builder, x: Value, shape: Shape) -> Value:
    require(product(shape) == product(x.shape))
    literal = g.opset >= 14 and (0 in shape or g.chance(0.25))
    target = list(shape)
    for axis, dim in enumerate(shape):
        copies = not literal and x.shape[axis : axis + 1] == [dim]
        require(dim != 0 or copies or literal)
        if copies and g.chance(0.4):
            target[axis] = 0
    if target and 0 not in shape and g.chance(0.4):
        target[g.random.randrange(len(target))] = -1
    return g.op("Reshape", x, sizes(g, target), allowzero=1 if literal else None, gives=shape)


def expand(g: Builder, x: Value, shape: Shape) -> Value:
    return g.op("Expand", x, sizes(g, shape), gives=broadcast(x.shape, shape))


def unsqueeze(g: Builder, x: Value, axes: Sequence[int]) -> Value:
    shape = list(x.shape)
    for axis in sorted(axes):
        shape.insert(axis, 1)
    return g.op("Unsqueeze", x, axes=[g.axis(a, len(shape)) for a in axes], gives=shape)


def squeeze(g: Builder, x: Value, axes: Sequence[int]) -> Value:
    require(all(x.shape[a] == 1 for a in axes))
    shape = [d for a, d in enumerate(x.shape) if a not in axes]
    return g.op("Squeeze", x, axes=[g.axis(a, x.rank) for a in axes], gives=shape)


def transpose(g: Builder, x: Value, perm: Sequence[int]) -> Value:
    require(len(perm) == x.rank)
    is_default = list(perm) == list(range(x.rank))[::-1] and g.chance()
    shape = [x.shape[a] for a in perm]
    return g.op("Transpose", x, perm=None if is_default else list(perm), gives=shape)


def swap_last(g: Builder, x: Value) -> Value:
    require(x.rank >= 2)
    return transpose(g, x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


def sliced(g: Builder, x: Value, axis: int, start: int, end: int, step: int = 1) -> Value:
    dim = x.shape[axis]
    if isinstance(dim, int):
        # Python leaves nothing where ONNX starts at the first element.
        dim = len(range(dim)[max(start, -dim) : end : step])
    elif (start, end, step) != (0, END, 1):
        dim = g.unknown()
    return g.op(
        "Slice",
        x,
        starts=[start],
        ends=[end],
        axes=None if axis == 0 and g.chance(0.3) else [g.axis(axis, x.rank)],
        steps=[step] if step != 1 or (g.opset >= 10 and g.chance()) else None,
        gives=replaced(x.shape, axis, dim),
    )


def split(g: Builder, x: Value, axis: int, lengths: Sequence[int]) -> list[Value]:
    is_even = len(set(lengths)) == 1 and lengths[0] > 0 and g.chance()
    names = g.node(
        "Split",
        [x],
        len(lengths),
        axis=g.axis(axis, x.rank),
        split=None if is_even else list(lengths),
        num_outputs=len(lengths) if is_even and g.opset >= 18 else None,
    )
    shapes = [replaced(x.shape, axis, length) for length in lengths]
    return [g.value(n, x.dtype, s, x.exact) for n, s in zip(names, shapes, strict=True)]


def cut(g: Builder, x: Value, axis: int, lengths: Sequence[int]) -> list[Value]:
    """Consecutive parts, by one Split or by a Slice each."""
    if g.chance(0.4):
        return split(g, x, axis, lengths)
    starts = [sum(lengths[:i]) for i in range(len(lengths))]
    starts = [s - sum(lengths) if 0 < s < sum(lengths) and g.chance(0.2) else s for s in starts]
    ends = [*starts[1:], g.pick(END, sum(lengths))]
    return [sliced(g, x, axis, start, end) for start, end in zip(starts, ends, strict=True)]


def concat(g: Builder, parts: Sequence[Value], axis: int) -> Value:
    first = parts[0]
    require(all(p.rank == first.rank for p in parts))
    require(all(replaced(p.shape, axis, 0) == replaced(first.shape, axis, 0) for p in parts))
    dims = [p.shape[axis] for p in parts]
    numbers = [d for d in dims if isinstance(d, int)]
    total = sum(numbers) if numbers == dims else "+".join(map(str, dims)).replace("*", "x")
    shape = replaced(first.shape, axis, total)
    return g.op("Concat", *parts, axis=g.axis(axis, first.rank), gives=shape)


def reduced(
    g: Builder, op: str, x: Value, axes: Sequence[int], keeps: bool = True, from_front: bool = False
) -> Value:
    shape = [1 if a in axes else d for a, d in enumerate(x.shape) if keeps or a not in axes]
    given = [a if from_front else g.axis(a, x.rank) for a in axes]
    return g.op(op, x, axes=given, keepdims=g.pick(1, None) if keeps else 0, gives=shape)


def matmul(g: Builder, a: Value, b: Value) -> Value:
    require(a.rank and b.rank and a.shape[-1] == b.shape[-min(2, b.rank)])
    columns = b.shape[-1:] if b.rank > 1 else []
    shape = broadcast(a.shape[:-2], b.shape[:-2]) + a.shape[-2:-1] + columns
    return g.op("MatMul", a, b, gives=shape)


def clip(g: Builder, x: Value, low: float | None, high: float | None) -> Value:
    if g.opset < 11:
        bounds = [None if bound is None else float(bound) for bound in (low, high)]
        return g.op("Clip", x, min=bounds[0], max=bounds[1])
    return g.op("Clip", x, *[None if b is None else g.constant(b, x.dtype) for b in (low, high)])


def scaled(g: Builder, x: Value, factor: float) -> Value:
    return x * factor if g.chance() else x / (1 / factor)


def square(g: Builder, x: Value) -> Value:
    return x * x if g.chance() else x ** g.near(2, 4)


def multiplied(g: Builder, a: Value, b: Value | float, c: Value | float) -> Value:
    """a * b * c, grouped in any way."""
    if isinstance(b, Value) and g.chance(0.33):
        return a * (b * c)
    return a * b * c if g.chance() else a * c * b
