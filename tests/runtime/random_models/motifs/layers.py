"""Convolutions, pools and matrix products, with what stands before and after them."""

import math

import numpy as np

from ..builder import Builder, Value
from ..dims import Dim, fixed, product, require
from ..operators import F32, FLOATS, I8, I32, I64, U8
from ..spellings import clip, matmul, reshape, scaled, squeeze, swap_last, transpose, unsqueeze

IMAGES = (3, 4, 4)


def padded(g: Builder, x: Value, fill: float = 0) -> Value:
    axes = g.near(list(range(min(2, x.rank - 1), x.rank)), list(range(x.rank)))
    amounts = {a: [g.near(g.pick(0, 1, 1), -1, 2) for _ in range(2)] for a in axes}
    if g.chance(0.1):
        amounts = {a: [0, 0] for a in axes}
    shape = list(x.shape)
    for a, (before, after) in amounts.items():
        dim = shape[a]
        require(min(before, after) >= 0 or fixed(dim) > 2)
        shape[a] = dim + before + after if isinstance(dim, int) else g.unknown()
    names_axes = g.opset >= 18 and g.chance(0.4)
    listed = g.random.sample(axes, len(axes)) if names_axes else list(range(x.rank))
    fill = g.near(fill, 1, 0)
    has_fill = fill != 0 or g.chance()
    return g.op(
        "Pad",
        x,
        pads=[amounts.get(a, [0, 0])[side] for side in range(2) for a in listed],
        mode=g.near(g.pick("constant", None), "edge"),
        value=float(fill) if has_fill and g.opset < 11 else None,
        constant_value=g.constant(fill, x.dtype) if has_fill and g.opset >= 11 else None,
        axes=[g.axis(a, x.rank) for a in listed] if names_axes else None,
        gives=shape,
    )


def pad(g: Builder) -> Value:
    return padded(g, g.take(ranks=(1, 2, 3)))


def window(g: Builder, x: Value, dilates: bool) -> tuple[list[int], dict[str, object]]:
    """A kernel that fits into x, and the attributes that move it."""
    room = [d if isinstance(d, int) else 1 for d in x.shape[2:]]
    require(min(room) > 0)
    kernel = [g.random.randint(1, min(3, d)) for d in room]
    attributes: dict[str, object] = {}
    if g.chance(0.3):
        attributes["strides"] = [g.pick(1, 2) for _ in kernel]
    if g.chance(0.15):
        attributes["auto_pad"] = g.pick("VALID", "NOTSET", "SAME_UPPER", "SAME_LOWER")
        return kernel, attributes
    if g.chance(0.4):
        attributes["pads"] = [g.random.randrange(k) for k in kernel * 2]
    if dilates and g.chance(0.2):
        attributes["dilations"] = [1 + (2 * k - 1 <= d) for k, d in zip(kernel, room, strict=True)]
    return kernel, attributes


def image_shape(g: Builder, x: Value, channels: Dim) -> list[Dim]:
    return [x.shape[0], channels, *[g.unknown() for _ in x.shape[2:]]]


def layer_weight(g: Builder, dtype: int, shape: list[int], terms: int) -> Value:
    """Weights that keep a sum of `terms` products moderate. They may be quantized."""
    gain = 1 / math.sqrt(max(terms, 1))
    if dtype != F32 or g.opset < 10 or g.chance(0.9):
        return g.weight(dtype, shape, gain)
    per_channel = g.opset >= 13 and g.chance()
    scale = g.weight(F32, shape[:1] if per_channel else [], gain / 8, positive=True)
    stored = g.weight(I8, shape)
    return g.op("DequantizeLinear", stored, scale, axis=0 if per_channel else None, typed=F32)


def bias(g: Builder, dtype: int, shape: list[int]) -> Value | None:
    if g.chance(0.15):
        return g.constant(np.zeros(shape), dtype)
    return g.weight(dtype, shape) if g.chance(0.6) else None


def batch_norm(g: Builder, x: Value) -> Value:
    require(x.rank >= 2)
    weights = [g.weight(x.dtype, x.shape[1:2], positive=i == 3) for i in range(4)]
    epsilon, momentum = g.pick(None, 0.1), g.pick(None, 0.8)
    return g.op("BatchNormalization", x, *weights, epsilon=epsilon, momentum=momentum)


def channel_steps(g: Builder, y: Value, axis: int = 1) -> Value:
    """Scales and shifts for each channel."""
    for _ in range(g.pick(0, 1, 1, 2, 3) if y.dtype in FLOATS else 0):
        op = g.pick("norm" if isinstance(y.shape[axis], int) else "Mul", "Add", "Sub", "Mul", "Div")
        if op == "norm":
            y = batch_norm(g, y)
            continue
        channels: list[Dim] = [y.shape[axis], *[1] * len(y.shape[axis:][1:])]
        shape = g.pick(channels, [1, *channels][-y.rank :], [], g.narrowed(y.shape, True))
        operand = g.weight(y.dtype, shape, positive=op == "Div")
        y = y / operand if op == "Div" else g.commuted(op, y, operand)
    return y


def prologue(g: Builder, x: Value, axis: int = 1) -> Value:
    y = channel_steps(g, x, axis) if g.chance(0.4) else x
    y = y * g.pick(0.75, -2) + 1 if x.dtype in FLOATS and g.chance(0.1) else y
    require(y.shape == x.shape)
    return y


def epilogue(g: Builder, y: Value, axis: int = 1) -> Value:
    """Steps for each channel, and an activation."""
    if y.dtype not in FLOATS or y.rank < 2:
        return y
    y = channel_steps(g, y, axis)
    if g.chance(0.15):
        y = y + g.pick(y, g.op("Tanh", y), g.operand(y))
    op = g.pick("", "", "", "Relu", "Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "Clip")
    if op == "Clip":
        return clip(g, y, g.pick(0, -1, None), 1)
    alpha = g.pick(None, 0.3) if op in ("LeakyRelu", "HardSigmoid") else None
    return g.op(op, y, alpha=alpha) if op else y


def convolution(g: Builder) -> Value:
    x = g.take(FLOATS[:2], IMAGES, sized=g.pick([1], [1, 2, -1]))
    x = prologue(g, x)
    x = padded(g, x) if g.chance(0.4) else x
    channels = fixed(x.shape[1])
    groups = g.pick(1, 1, channels, 2 - channels % 2)
    outputs = groups * g.pick(1, 2, 3)
    kernel, attributes = window(g, x, dilates=True)
    op = g.pick("Conv", "Conv", "ConvTranspose")
    shape = [outputs, channels // groups] if op == "Conv" else [channels, outputs // groups]
    if op == "ConvTranspose":
        attributes.pop("pads", None)
    w = layer_weight(g, x.dtype, shape + kernel, channels // groups * math.prod(kernel))
    attributes |= {"group": groups, "kernel_shape": g.pick(kernel, None)}
    (name,) = g.node(op, [x, w, bias(g, x.dtype, [outputs])], 1, **attributes)
    y = g.value(name, x.dtype, image_shape(g, x, outputs))
    if g.chance(0.2):
        y = unsqueeze(g, y, [2]) if g.chance() else y
        y = transpose(g, y, [0, *range(2, y.rank), 1])
        return epilogue(g, squeeze(g, y, [1]) if y.shape[1] == 1 else y, g.near(-1, 1))
    return epilogue(g, y)


def pool(g: Builder) -> Value:
    x = g.take(FLOATS, IMAGES, sized=[2, -1])
    op = g.pick("MaxPool", "AveragePool")
    if op == "MaxPool" and g.chance():
        x = padded(g, g.op("Relu", x), g.pick(0, -1))
    elif g.chance(0.8):
        x = padded(g, x, -math.inf if op == "MaxPool" else 0)
    kernel, attributes = window(g, x, dilates=False)
    if g.opset >= 10 and "auto_pad" not in attributes:
        attributes["ceil_mode"] = g.near(None, 1)
    if op == "AveragePool":
        # From opset 19 the runtime miscounts uneven padding.
        counts = "pads" not in attributes and "auto_pad" not in attributes
        attributes["count_include_pad"] = g.pick(None, 0, 1) if counts else None
        if counts and min(kernel) > 1 and g.chance(0.3):
            attributes["pads"] = [1, 1] * len(kernel)
    (name,) = g.node(op, [x], 1, kernel_shape=kernel, **attributes)
    y = g.value(name, x.dtype, image_shape(g, x, x.shape[1]))
    if op == "MaxPool" and g.opset >= 8 and x.exact:
        g.with_more(y, (I64, y.shape))
    # A window may hold nothing but the fill.
    return g.binary("Max", y, -9) if op == "MaxPool" else y


def resize(g: Builder) -> Value:
    require(g.opset >= 11)
    x = g.take([F32], [4], sized=[2, 3])
    mappings = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
    return g.op(
        "Resize",
        x,
        g.constant([], F32),
        g.constant([1, 1, 1, g.near(1, 1.1, 2)], F32),
        mode=g.pick(None, "linear", "cubic"),
        coordinate_transformation_mode=g.pick(None, *mappings),
        gives=image_shape(g, x, x.shape[1]),
    )


def einsum(g: Builder) -> Value:
    a = g.take(FLOATS, (3, 4), sized=[-1])
    batch = "ab"[: a.rank - 2]
    left = "".join(g.random.sample(f"{batch}i", a.rank - 1)) + "k"
    right, result = ("".join(g.random.sample(batch + own, a.rank)) for own in ("kj", "ij"))
    dims = dict(zip(left, a.shape, strict=True)) | {"j": g.dim(1, 2, 3)}
    b = g.tensor(a.dtype, [dims[c] for c in right])
    return g.op(
        "Einsum", a, b, equation=f"{left},{right}->{result}", gives=[dims[c] for c in result]
    )


def normalized_channels(g: Builder) -> Value:
    return epilogue(g, batch_norm(g, g.take(FLOATS, (2, 3, 4), sized=[1])))


def linear(g: Builder, x: Value, width: int) -> Value:
    """x times a matrix, perhaps with a bias, as exporters write a linear layer."""
    terms = fixed(x.shape[-1])
    w, b = layer_weight(g, x.dtype, [terms, width], terms), bias(g, x.dtype, [width])
    if x.rank > 2 and g.chance(0.2):
        rows = reshape(g, x, [product(x.shape[:-1]), terms])
        y = g.op("Gemm", rows, w, b, gives=[rows.shape[0], width]) if b else matmul(g, rows, w)
        return reshape(g, y, [*x.shape[:-1], width])
    return matmul(g, x, w) + b if b else matmul(g, x, w)


def dense(g: Builder) -> Value:
    x = g.take((*FLOATS, I32, I64), (1, 2, 2, 3, 4), sized=[-1])
    x = prologue(g, x, -1)
    return epilogue(g, linear(g, x, g.pick(1, 3, 4)), -1)


def gemm(g: Builder) -> Value:
    a = g.take(FLOATS, [2], sized=[-1])
    a = prologue(g, a)
    (rows, terms), width = a.shape, g.pick(1, 2, 3)
    flips = [g.pick(0, 1), g.pick(0, 1)]
    shape = [fixed(terms), width]
    if g.chance(0.3):
        b = swap_last(g, g.tensor(a.dtype, shape if flips[1] else shape[::-1]))
    else:
        b = layer_weight(g, a.dtype, shape[::-1] if flips[1] else shape, fixed(terms))
    shape = g.pick([width], [], [1, width], [rows if isinstance(rows, int) else 1, 1])
    y = g.op(
        "Gemm",
        swap_last(g, a) if flips[0] else a,
        b,
        bias(g, a.dtype, shape) if g.opset >= 11 else g.weight(a.dtype, shape),
        transA=flips[0],
        transB=flips[1],
        alpha=g.pick(None, 0.5),
        beta=g.pick(None, None, 2.0, 0.0),
        gives=[rows, width],
    )
    return epilogue(g, y + g.operand(y) if g.chance(0.3) else y)


def product_of_values(g: Builder) -> Value:
    def dressed(x: Value) -> Value:
        return scaled(g, x, g.pick(0.5, -2.0)) if x.dtype in FLOATS and g.chance(0.3) else x

    a = g.take((*FLOATS, I32, I64), (1, 2, 2, 3, 4))
    a = dressed(swap_last(g, dressed(a)) if g.chance(0.3) else a)
    front, terms, width = g.narrowed(a.shape[:-2]), a.shape[-1], g.dim()
    # The runtime leaves a sum of no products uninitialized, unless both operands are matrices.
    has_terms = isinstance(terms, int) and terms > 0
    if g.chance():
        b = swap_last(g, dressed(g.tensor(a.dtype, [*front, width, terms])))
    else:
        b = g.tensor(
            a.dtype, g.pick([*front, terms, width], [terms, width], *[[terms]] * has_terms)
        )
    b = dressed(b)
    require(has_terms or a.rank == b.rank == 2)
    y = dressed(matmul(g, a, b))
    return y + g.operand(y) if g.chance(0.4) else y


def quantized_pair(g: Builder, x: Value) -> Value:
    dtype = g.pick(I8, U8)
    scale, zero = g.constant(g.pick(0.125, 0.03125), F32), g.constant(g.pick(0, 3, 100), dtype)
    for _ in range(g.pick(1, 1, 2)):
        stored = g.op("QuantizeLinear", x, scale, zero, typed=dtype)
        x = g.op("DequantizeLinear", stored, scale, zero, typed=F32)
    return x


def quantized(g: Builder) -> Value:
    y = quantized_pair(g, g.take([F32], exact=True))
    if g.chance(0.4):
        y.exact = True
        return quantized_pair(g, reshape(g, y, y.shape))
    return y


MOTIFS = [
    convolution,
    convolution,
    pool,
    pad,
    resize,
    einsum,
    normalized_channels,
    dense,
    gemm,
    product_of_values,
    quantized,
]
