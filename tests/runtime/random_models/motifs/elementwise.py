"""Arithmetic, logic, casts, bounds and broadcasts."""

import math

import numpy as np
from onnx import helper

from ..builder import Builder, Value
from ..dims import broadcast, require
from ..operators import BOOL, F16, F32, F64, FLOATS, I8, I32, I64, NUMBERS, SIGNED, TYPES, U8
from ..spellings import clip, expand, shape_of, sizes


def neutral(g: Builder) -> Value:
    x = g.take()
    arithmetic = [("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1), ("Pow", 1)]
    op, number = g.pick(*([("And", 1), ("Or", 0), ("Xor", 0)] if x.dtype == BOOL else arithmetic))
    data = np.full([int(d) for d in g.narrowed(x.shape, only_fixed=True)], number)
    data.flat[-1:] = g.near(number, 2)
    other = g.constant(data, x.dtype)
    is_swapped = op not in ("Div", "Pow") and g.chance(0.3)
    return g.binary(op, other, x) if is_swapped else g.binary(op, x, other)


def signed_zeros(g: Builder) -> Value:
    """Zeros whose sign picks an infinity."""
    x = g.take([F32, F64], exact=True)
    zeros = x * 0
    y = zeros + 0.0 if g.chance() else zeros - -0.0
    y = g.binary(g.pick("Add", "Mul"), y, zeros) if g.chance() else g.op("Tanh", y)
    return g.op("Atan" if x.dtype == F32 else "Tanh", 1 / y)


def arithmetic(g: Builder) -> Value:
    x = g.take(NUMBERS)
    if g.chance(0.25):
        divisor = g.weight(x.dtype, g.narrowed(x.shape, only_fixed=True), positive=True)
        return g.binary("Div" if x.dtype in FLOATS else g.pick("Div", "Mod"), x, divisor)
    op = g.pick("Add", "Sub", "Mul", "Min", "Max")
    for _ in range(g.pick(1, 1, 2)):
        x = g.commuted(op, x, g.operand(x) if g.chance(0.6) else g.pick(2, 3))
    return x


def unary(g: Builder) -> Value:
    steps = g.chance(0.3)
    x = g.take(SIGNED, exact=steps)
    ops = ["Floor", "Ceil", "Round", "Sign"] if steps else ["Neg", "Abs", "Relu", "Tanh", "Sigmoid"]
    op = g.pick(*ops)
    y = g.op(op, x)
    return g.op(g.near(op, *ops), y) if g.chance(0.7) else y


def inverses(g: Builder) -> Value:
    x = g.take(SIGNED)
    other = g.operand(x)
    if g.chance():
        return g.commuted(g.pick("Add", "Sub"), x, -other)
    divisor = g.op("Abs", other) + 1
    return x * (g.op("Reciprocal", divisor) if g.chance() else g.near(1, 2) / divisor)


def passed_on(g: Builder) -> Value:
    x = g.take()
    op = g.pick("Identity", "Dropout", "Sum", "Mean", "Min", "Max")
    if op == "Dropout" and g.opset >= 12 and g.chance():
        training = g.chance()
        return g.op(op, x, g.constant(0 if training else 0.5, F32), g.constant(training, BOOL))
    y = g.op(op, x)
    return g.with_more(y, (BOOL, x.shape)) if op == "Dropout" and g.opset >= 12 else y


def comparison(g: Builder) -> Value:
    x = g.take(NUMBERS, exact=True)
    other = g.operand(x)
    require(other.exact)
    op = g.pick("Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual")
    y = g.binary(op, x, other, BOOL)
    for _ in range(g.pick(0, 1, 2)):
        y = g.op("Not", y)
    return y


def selection(g: Builder) -> Value:
    x = g.take()
    if g.chance():
        shape = [int(d) for d in g.narrowed(x.shape, only_fixed=True)]
        condition = g.constant(np.full(shape, g.chance()), BOOL)
    else:
        condition = g.op("Not", g.operand(x, BOOL))
    other = g.operand(x)
    return g.where(condition, x, other) if g.chance() else g.where(condition, other, x)


def casts(g: Builder) -> Value:
    x = g.take(exact=True)
    first = x.dtype
    for _ in range(g.pick(1, 2, 2, 3)):
        dtype = g.pick(first, g.pick(*TYPES), g.pick(F32, F64, I64, I32, BOOL))
        # A float outside an integer type's range has no defined result.
        require(x.dtype not in FLOATS or dtype != U8)
        require(x.dtype not in FLOATS or dtype != I8 or x in g.inputs)
        # The runtime skips the rounding to f16 between two nodes that it computes in f32.
        require(dtype != F16 or x.dtype not in (F32, F64))
        if g.opset >= 15 and g.chance(0.3):
            x = g.op("CastLike", x, g.tensor(dtype, [2]), typed=dtype)
        else:
            x = g.cast(x, dtype)
        # A reader that nothing uses keeps the runtime from merging two Casts.
        if g.chance(0.2):
            shape_of(g, x)
    return x


def bounds(g: Builder) -> Value:
    x = g.take(SIGNED)
    limits: list[float] = [-2, -1, 0, 0, 1, 6]
    for _ in range(g.pick(1, 2, 2, 3)):
        op = g.pick("Relu", "Min", "Max", "Clip", "Clip")
        if op == "Clip":
            low, high = sorted([g.pick(*limits), g.pick(*limits)], reverse=g.near(False, True))
            if x.dtype in FLOATS:
                low, high = g.near(low, -math.inf), g.near(high, math.inf)
            x = clip(g, x, g.pick(low, low, None), g.pick(high, high, None))
        else:
            x = g.op(op, x) if op == "Relu" else g.commuted(op, x, g.pick(*limits))
    return x


def repeats(g: Builder) -> Value:
    x = g.take(ranks=(0, 1, 2, 3, 4))
    if g.chance(0.25):
        counts = [g.near(1, 2, 0) if isinstance(d, int) else 1 for d in x.shape]
        shape = [d * n for d, n in zip(x.shape, counts, strict=True)]
        return g.op("Tile", x, g.constant(counts), gives=shape)
    for _ in range(g.pick(1, 2)):
        target = [g.dim() if d == 1 and g.chance() else g.pick(d, 1) for d in x.shape]
        x = expand(g, x, g.pick(target, target[1:], [g.dim(), *target]))
    return x


def broadcast_operand(g: Builder) -> Value:
    x = g.take(NUMBERS)
    target = g.pick(x.shape, g.narrowed(x.shape), [2, *x.shape])
    if g.chance(0.4):
        fill = helper.make_tensor("fill", x.dtype, [1], [g.pick(0, 1, 2)])
        value = None if x.dtype == F32 and g.chance(0.2) else fill
        other = g.op("ConstantOfShape", sizes(g, target), value=value, gives=target, typed=x.dtype)
    else:
        other = expand(g, g.operand(x), target)
    if g.chance(0.2):
        return g.where(expand(g, g.operand(x, BOOL), broadcast(x.shape, target)), x, other)
    return g.commuted(g.pick("Add", "Sub", "Mul", "Max"), other, x if g.chance(0.7) else 2)


MOTIFS = [
    neutral,
    signed_zeros,
    arithmetic,
    unary,
    inverses,
    passed_on,
    comparison,
    selection,
    casts,
    bounds,
    repeats,
    broadcast_operand,
]
