"""Normalizations, written out."""

import numpy as np

from ..builder import Builder, Value
from ..dims import Dim, fixed, product
from ..operators import F16, F32, FLOATS
from ..spellings import reduced, reshape, scaled, shape_of, square


def epsilon(g: Builder, x: Value) -> float:
    """A small epsilon magnifies the errors in a row that hardly varies."""
    is_spread = x in g.inputs and x.dtype != F16 and x.shape[-1] in (6, 8)
    return g.pick(1e-5, 1e-6, 0.1) if is_spread else g.pick(0.1, 0.5)


def mean(g: Builder, x: Value, axes: list[int]) -> Value:
    axes = g.near(axes, axes, axes, axes[-1:])
    if g.chance(0.85):
        return reduced(g, "ReduceMean", x, axes)
    count = fixed(product(x.shape[a] for a in axes))
    return scaled(g, reduced(g, "ReduceSum", x, axes), 1 / g.near(count, count + 1))


def inverse_root(g: Builder, x: Value) -> Value:
    if g.chance(0.2):
        return x**-0.5
    return g.op("Reciprocal", g.op("Sqrt", x)) if g.chance() else 1 / g.op("Sqrt", x)


def over_root(g: Builder, x: Value, y: Value) -> Value:
    if g.chance():
        return x * inverse_root(g, y)
    return x / (g.op("Sqrt", y) if g.chance(0.8) else y**0.5)


def affine(g: Builder, y: Value, shape: list[Dim]) -> Value:
    for op in g.pick(["Mul", "Add"], ["Mul", "Add"], ["Mul"], ["Add"], [], ["Add", "Mul", "Mul"]):
        dims = g.near(shape, [], [1, *shape], shape[1:], g.narrowed(y.shape, only_fixed=True))
        y = g.commuted(op, y, g.weight(y.dtype, dims) if g.chance(0.9) else g.input(y.dtype, dims))
    return y


def residual(g: Builder, x: Value) -> Value:
    """x, or its sum with another value, which may be needed again."""
    if g.chance(0.6):
        return x
    if g.chance(0.3):
        x = x + g.weight(x.dtype, x.shape[-1:])
    x = x + g.tensor(x.dtype, g.pick(x.shape, x.shape, x.shape[1:], g.narrowed(x.shape)))
    if g.chance(0.4):
        g.results.append(g.op("Tanh", x))
    return x


def norm(g: Builder) -> Value:
    count = g.pick(1, 1, 1, 2)
    x = residual(g, g.take(FLOATS, (2, 2, 3, 3, 4, count), sized=range(-count, 0)))
    dtype, small = x.dtype, epsilon(g, x)
    axes = list(range(x.rank - count, x.rank))
    shape = x.shape[-count:]
    x = g.cast(x, F32) if dtype == F16 and g.chance(0.7) else x
    form = g.pick("layer", "layer", "moments", "shift", "rms", "rms")
    if form == "rms":
        y = over_root(g, x, mean(g, square(g, x), axes) + small)
    else:
        center = mean(g, x, axes)
        centered = x - center
        if form == "moments" and x.dtype != F16 and not g.oddness:
            spread = mean(g, square(g, x), axes) - square(g, center)
            spread, small = g.binary("Max", spread, 0) if g.chance() else spread, 0.1
        else:
            spread = mean(g, square(g, centered if g.chance(0.8) else x - center), axes)
        if form == "shift":
            factor = inverse_root(g, spread + small) * g.weight(x.dtype, shape)
            y = x * factor + (g.weight(x.dtype, shape) - center * factor)
        else:
            y = over_root(g, centered, spread + small)
    if y.dtype == dtype:
        return affine(g, y, shape)
    if g.chance(0.6):
        return affine(g, g.cast(y, dtype), shape)
    return g.cast(
        affine(g, y, shape) if g.chance() else y * g.cast(g.weight(dtype, shape), F32), dtype
    )


def channel_norm(g: Builder) -> Value:
    x = g.take(FLOATS, (3, 4), sized=[1])
    centered = x - mean(g, x, [1])
    y = over_root(g, centered, mean(g, square(g, centered), [1]) + 0.1)
    return affine(g, y, [x.shape[1], *[1] * (x.rank - 2)])


def group_norm(g: Builder) -> Value:
    x = g.take(FLOATS[:2], (2, 3, 4, 4), sized=[1])
    channels = fixed(x.shape[1])
    groups = g.pick(*[n for n in range(1, channels + 1) if channels % n == 0])
    view = reshape(g, x, [x.shape[0], groups, product([channels // groups, *x.shape[2:]])])
    scale, shift = (g.constant(np.full(groups, g.near(n, 2)), x.dtype) for n in (1, 0))
    y = g.op("InstanceNormalization", view, scale, shift, epsilon=0.1)
    y = g.op("Reshape", y, shape_of(g, x), gives=x.shape) if g.chance() else reshape(g, y, x.shape)
    return affine(g, y, [channels, *[1] * (x.rank - 2)])


MOTIFS = [norm, norm, norm, norm, channel_norm, group_norm]
