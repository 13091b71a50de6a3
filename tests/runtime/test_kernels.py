"""Folding against ONNX Runtime, on seeded random calls of the operators with the most options."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import judge

FOLD = "rule fold { match $op(*inputs: const, **attrs) rewrite $op(*inputs, **attrs) }"
TRIALS = 300


class Draw:
    def __init__(self):
        self.random = np.random.default_rng(1)

    def __call__(self, *choices):
        return choices[self.random.integers(len(choices))]

    def ints(self, low, high, count):
        return self.random.integers(low, high + 1, count).tolist()

    def floats(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def numbers(self, *shape, dtype=None):
        dtype = dtype or self(np.float32, np.float64, np.int32, np.int64)
        return np.asarray(self.floats(*shape) * 4).astype(dtype)

    def window(self, kernel):
        rank = len(kernel)
        attributes = {"kernel_shape": kernel, "strides": self.ints(1, 3, rank)}
        if self(True, False, False):
            return attributes | {"auto_pad": self("VALID", "SAME_UPPER", "SAME_LOWER")}
        pads = [self(*range(size)) for size in kernel * 2]
        return attributes | {"pads": pads, "dilations": self.ints(1, 2, rank)}


def conv(draw):
    rank, group = draw(1, 2, 3), draw(1, 2)
    kernel = draw.ints(1, 3, rank)
    x, w = draw.floats(2, 2 * group, *draw.ints(5, 6, rank)), draw.floats(2 * group, 2, *kernel)
    attributes = draw.window(kernel) | {"group": group}
    if draw(True, False):
        return "Conv", [x, w, draw.floats(2 * group)], attributes
    attributes["output_padding"] = [draw(*range(stride)) for stride in attributes["strides"]]
    return "ConvTranspose", [x[:1, :, :4], w], attributes


def pool(draw):
    rank = draw(1, 2)
    op = draw("MaxPool", "AveragePool", "LpPool")
    attributes = draw.window(draw.ints(1, 3, rank)) | {"ceil_mode": draw(0, 1)}
    # In two dimensions, ONNX Runtime 1.24 miscounts padding that differs between the axes.
    if op == "AveragePool" and rank == 1:
        attributes["count_include_pad"] = draw(0, 1)
    return op, [draw.floats(2, 2, *draw.ints(5, 8, rank))], attributes


def resize(draw):
    mode = draw("nearest", "linear", "cubic")
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": draw(
            "half_pixel",
            "half_pixel_symmetric",
            "pytorch_half_pixel",
            "align_corners",
            "asymmetric",
        ),
        "nearest_mode": draw("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
        "exclude_outside": draw(0, 1) if mode == "cubic" else 0,
    }
    scales = np.array([1, 1, draw(0.5, 1, 1.5, 2), draw(0.6, 2, 3)], np.float32)
    target = draw([scales], [None, np.array([1, 2, *draw.ints(1, 9, 2)])])
    return "Resize", [draw.floats(1, 2, *draw.ints(2, 7, 2)), None, *target], attributes


def slices(draw):
    bounds = [np.array(draw.ints(-6, 6, 2)) for _ in range(2)]
    steps = np.array([draw(-3, -1, 1, 2), draw(-2, 1)])
    return "Slice", [draw.numbers(*draw.ints(0, 4, 3)), *bounds, np.array([-1, 0]), steps], {}


def pad(draw):
    mode = draw("constant", "reflect", "edge", "wrap")
    return "Pad", [draw.numbers(4, 5), np.array(draw.ints(-1, 2, 4))], {"mode": mode}


def reduce(draw):
    op = "Reduce" + draw("Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp")
    axes = np.array(draw([], [0], [-1], [2, 0], [1, 2]), np.int64)
    return op, [draw.numbers(*draw.ints(1, 4, 3)), axes], {"keepdims": draw(0, 1)}


def binary(draw):
    op = draw("Add", "Sub", "Mul", "Div", "Mod", "Max", "Min", "Less", "Equal", "GreaterOrEqual")
    a = draw.numbers(*draw((), (3,), (2, 1), (4, 1, 3)))
    b = draw.numbers(*draw((), (1,), (2, 3), (4, 1, 1)), dtype=a.dtype)
    attributes = {"fmod": 1 if a.dtype.kind == "f" else draw(0, 1)} if op == "Mod" else {}
    return op, [a, np.where(b == 0, 3, b).astype(a.dtype)], attributes


def einsum(draw):
    equation = draw("ij,jk", "bij,bkj->bik", "iij->ji", "...j,j->...", "i,j", "ij,jk,kl->li", "ba")
    terms = equation.split("->")[0].replace("...", "xy").split(",")
    inputs = [draw.floats(*[2 + ord(letter) % 3 for letter in term]) for term in terms]
    return "Einsum", inputs, {"equation": equation}


def model_of(calls):
    nodes, constants, outputs = [], [], []
    for i, (op, inputs, attributes) in enumerate(calls):
        names = ["" if array is None else f"x{i}_{k}" for k, array in enumerate(inputs)]
        constants += [
            numpy_helper.from_array(a, n) for a, n in zip(inputs, names, strict=True) if n
        ]
        nodes.append(helper.make_node(op, names, [f"y{i}"], **attributes))
        outputs.append(onnx.ValueInfoProto(name=f"y{i}"))
    graph = helper.make_graph(nodes, "calls", [], outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)


@pytest.mark.parametrize("family", [conv, pool, resize, slices, pad, reduce, binary, einsum])
def test_folding_agrees_with_the_runtime(rewrite, family):
    draw = Draw()
    calls = [family(draw) for _ in range(TRIALS)]
    before = model_of(calls)
    after = rewrite(before, rules=FOLD)
    left = [node for node in after.graph.node if node.op_type not in ("Constant", "Identity")]
    assert len(left) < TRIALS / 2
    results = zip(calls, *(judge.start(m).run(None, {}) for m in (before, after)), strict=True)
    faults = [
        (op, [getattr(array, "shape", None) for array in inputs], attributes, fault)
        for (op, inputs, attributes), expected, actual in results
        if (fault := judge.difference(expected, actual))
    ]
    assert faults == []
