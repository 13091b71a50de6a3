"""The long ways in which exporters write assignments, upsampling, recurrent layers and tests."""

import numpy as np
from onnx import helper

from ..builder import Builder, Value
from ..dims import fixed, require
from ..operators import BOOL, F32, I32, I64
from ..spellings import END, concat, shape_of, size, sizes, sliced, unsqueeze
from .indexing import sequence


def assignments(g: Builder) -> Value:
    depth = g.pick(1, 1, 2, 3)
    x = g.take(ranks=range(depth, 5), sized=range(depth))
    for _ in range(g.pick(1, 1, 2, 3)):
        spans = [list(range(fixed(d))) for d in x.shape[:depth]]
        for axis in g.some(depth)[: g.pick(1, 1, 2)]:
            start = g.pick(*spans[axis])
            spans[axis] = spans[axis][start : start + g.pick(1, 2, 3)][:: g.near(1, -1, 2)]
        indices = np.stack(np.meshgrid(*spans, indexing="ij"), -1)
        indices = g.pick(indices, indices, indices - x.shape[:depth], indices.reshape(-1, depth))
        updates = g.tensor(x.dtype, [*indices.shape[:-1], *x.shape[depth:]])
        x = g.op("ScatterND", x, g.constant(indices), updates)
    return x


def upsampling(g: Builder) -> Value:
    require(g.opset >= 11)
    x = g.take([F32], [4], sized=[1])
    dims, between = shape_of(g, x), g.pick(F32, F32, I32)
    factor = g.constant(g.pick(2, 3, [1, 2], g.near(2, 1.5)), between)
    scaled = g.binary("Mul", g.cast(sliced(g, dims, 0, 2, END), between), factor)
    scaled = g.op("Floor", scaled) if between == F32 and g.chance() else scaled
    target = concat(g, [sliced(g, dims, 0, 0, 2), g.cast(scaled, I64)], 0)
    unused = g.constant([], F32) if g.opset < 13 else None
    mapping = g.pick(None, "asymmetric", "align_corners", "pytorch_half_pixel")
    return g.op(
        "Resize",
        *(x, unused, unused, target),
        mode=g.pick(None, "linear"),
        coordinate_transformation_mode=mapping,
        gives=[*x.shape[:2], g.unknown(), g.unknown()],
    )


def recurrent_layer(g: Builder, x: Value, state: Value | None = None) -> Value:
    op, gates = g.pick(("LSTM", 4), ("GRU", 3), ("RNN", 1))
    w, r = (g.weight(F32, [1, 2 * gates, n], 0.5) for n in (x.shape[2], 2))
    states = [state, g.pick(state, None)] if op == "LSTM" else [state]
    shape = [x.shape[0], 1, x.shape[1], 2]
    y = g.op(op, x, w, r, None, None, *states, hidden_size=2, gives=shape)
    return g.with_more(y, (F32, shape[1:]))


def zero_state(g: Builder) -> Value:
    x = g.input(F32, [g.pick(1, 3), g.pick(1, 2), g.pick(1, 2)])
    shape = [2, x.shape[1], 2]
    if g.chance():
        fill = helper.make_tensor("fill", F32, [1], [g.near(0, 1)])
        layers = g.op("ConstantOfShape", sizes(g, shape), value=fill, gives=shape, typed=F32)
    else:
        layers = g.op("Expand", g.constant(g.near(0, 1), F32), sizes(g, shape), gives=shape)
    return recurrent_layer(g, x, sliced(g, layers, 0, 1, 2))


def squeezed_if_single(g: Builder) -> Value:
    """PyTorch's `squeeze(2)`. The model runs only where that size is 1."""
    require(g.opset >= 11)
    x, axes = g.input(F32, [2, 3, "s"]), g.constant([2])
    is_single = g.binary("Equal", size(g, "s"), g.constant([1]), BOOL)

    def branch(op: str, *inputs: str, **attributes: list[int]) -> object:
        result = helper.make_tensor_value_info(g.name(), F32, None)
        node = helper.make_node(op, inputs, [result.name], None, None, None, None, **attributes)
        return helper.make_graph([node], "branch", [], [result])

    squeezed = (
        branch("Squeeze", x.name, axes.name)
        if g.opset >= 13
        else branch("Squeeze", x.name, axes=[2])
    )
    (name,) = g.node(
        "If", [is_single], 1, then_branch=squeezed, else_branch=branch("Identity", x.name)
    )
    return recurrent_layer(g, unsqueeze(g, Value(g, name, F32, [2, 3]), [0]))


def optional(g: Builder) -> Value:
    x = g.take([F32])
    wrapped = sequence(g, "Optional", Value(g, x.name, 0, []))
    element = g.op("OptionalGetElement", wrapped, gives=x.shape, typed=F32)
    return g.where(g.op("OptionalHasElement", wrapped, gives=[], typed=BOOL), element, g.operand(x))


MOTIFS = [assignments, assignments, upsampling, zero_state, squeezed_if_single, optional]
