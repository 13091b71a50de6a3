"""Activation functions, written out."""

import math

from ..builder import Builder, Value
from ..operators import FLOATS
from ..spellings import clip, multiplied, scaled, square


def operand(g: Builder) -> tuple[Value, Value]:
    """What is gated, and what the gate reads, which is nearly always the same."""
    x = g.take(FLOATS)
    if x.rank and isinstance(x.shape[-1], int) and g.chance(0.4):
        x = x + g.weight(x.dtype, g.near(x.shape[-1:], [1], [1, x.shape[-1]]))
    return x, g.tensor(x.dtype, x.shape) if g.near(False, True) else x


def tanh_curve(g: Builder, x: Value) -> Value:
    slope, cubic = g.near(math.sqrt(2 / math.pi), 0.8), g.near(0.044715, 0.05)
    form = g.pick("power", "product", "factored", "folded")
    if form == "factored":
        return g.op("Tanh", multiplied(g, x, square(g, x) * cubic + 1, slope))
    if form == "folded":
        return g.op("Tanh", x * (square(g, x) * (cubic * slope) + slope))
    cube = x**3 * cubic if form == "power" else multiplied(g, square(g, x), x, cubic)
    return g.op("Tanh", (x + cube) * slope)


def gelu(g: Builder) -> Value:
    x, read = operand(g)
    if g.chance():
        curve = g.op("Erf", scaled(g, read, g.near(math.sqrt(0.5), 0.7, -math.sqrt(0.5))))
    else:
        curve = tanh_curve(g, read)
    if g.chance(0.2):
        return x * (scaled(g, curve, 0.5) + g.near(0.5, 1))
    return multiplied(g, x, curve + g.near(1, 2), g.near(0.5, 0.25))


def swish(g: Builder) -> Value:
    x, read = operand(g)
    if g.chance(0.2):
        return x / (g.op("Exp", -read) + g.near(1, 2))
    return x * g.op("Sigmoid", scaled(g, read, g.pick(1.702, -0.5)) if g.chance() else read)


def mish(g: Builder) -> Value:
    x, read = operand(g)
    return x * g.op("Tanh", g.op("Softplus", read))


def hard_gate(g: Builder) -> Value:
    x, read = operand(g)
    form = g.pick("ramp", "relu6", "operator")
    if form == "operator":
        return x * g.op(
            "HardSigmoid", read, alpha=g.near(1 / 6, 0.2, 0.167), beta=g.near(None, 0.4)
        )
    if form == "ramp":
        gate = clip(
            g, scaled(g, read, g.pick(1 / 6, 0.2, -0.5)) + g.pick(0.5, 0.25), 0, g.near(1, 2)
        )
        return x * gate if g.chance() else gate
    ramp = clip(g, read + g.near(3, 2), 0, g.near(6, 5))
    return multiplied(g, x, ramp, 1 / 6) if g.chance() else scaled(g, ramp, g.near(1 / 6, 0.2))


MOTIFS = [gelu, gelu, swish, mish, hard_gate]
