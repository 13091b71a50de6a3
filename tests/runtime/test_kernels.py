"""Folding against ONNX Runtime, on seeded random calls of the operators with the most options."""

import subprocess
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import judge

FOLD = "rule fold { match (*results) @ $op(*inputs: const, **attrs) rewrite $op(*inputs, **attrs) }"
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
    dtype = np.float32 if op in ("ReduceL2", "ReduceLogSumExp") else None
    return op, [draw.numbers(*draw.ints(1, 4, 3), dtype=dtype), axes], {"keepdims": draw(0, 1)}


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


def recurrent(draw):
    op, gates, functions = draw(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction = draw("forward", "reverse", "bidirectional")
    sides = 2 if direction == "bidirectional" else 1
    steps, batch, features, size = draw.ints(1, 4, 4)
    width = gates * size
    optional = [draw.floats(sides, 2 * width), np.array(draw.ints(1, steps, batch), np.int32)]
    optional += [draw.floats(sides, batch, size)]
    attributes = {"direction": direction, "hidden_size": size} | draw({}, {"clip": 0.8})
    if op == "LSTM":
        optional += [draw.floats(sides, batch, size), draw.floats(sides, 3 * size)]
        attributes["input_forget"] = draw(0, 1)
    if op == "GRU":
        attributes["linear_before_reset"] = draw(0, 1)
    if draw(True, False):
        names = ("Sigmoid", "Tanh", "Softsign", "Relu")
        attributes["activations"] = [draw(*names) for _ in range(sides * functions)]
    weights = [draw.floats(sides, width, features) / 2, draw.floats(sides, width, size) / 2]
    inputs = [draw.floats(steps, batch, features), *weights, *(draw(x, None) for x in optional)]
    return op, inputs, attributes


def grid_sample(draw):
    rank = draw(2, 2, 3)
    attributes = {
        "mode": draw("nearest", "linear", "cubic" if rank == 2 else "linear"),
        "padding_mode": draw("zeros", "border", "reflection"),
        "align_corners": draw(0, 1),
    }
    grid = draw.floats(2, *draw.ints(1, 3, rank), rank)
    return "GridSample", [draw.floats(2, 2, *draw.ints(2, 5, rank)), grid], attributes


def detection(draw):
    corners = np.abs(draw.floats(6, 2)) * 3
    boxes = np.hstack([corners, corners + np.abs(draw.floats(6, 2)) * 4])
    items = np.array(draw.ints(0, 1, 6))
    image = draw.floats(2, 3, 6, 7)
    align = {
        "mode": draw("avg", "max"),
        "coordinate_transformation_mode": draw("half_pixel", "output_half_pixel"),
        "output_height": 2,
        "output_width": 3,
        "sampling_ratio": draw(0, 2),
        "spatial_scale": draw(0.5, 1.0),
    }
    regions = np.hstack([items[:, None].astype(np.float32), boxes])
    limits = [np.array([draw(1, 3, 9)]), np.float32([draw(0.1, 0.4)]), draw(None, np.float32([0]))]
    return draw(
        ("RoiAlign", [image, boxes, items], align),
        ("MaxRoiPool", [image, regions], {"pooled_shape": [2, 2], "spatial_scale": draw(0.5, 1.0)}),
        (
            "NonMaxSuppression",
            [boxes[None], draw.floats(1, 2, 6), *limits],
            {"center_point_box": draw(0, 1)},
        ),
    )


def signal(draw):
    parts = draw(1, 2)
    onesided = draw(0, 1) if parts == 1 else 0
    if draw(True, False):
        window = draw(None, draw.floats(6))
        inputs = [draw.floats(2, 16, 1), np.array(draw(1, 3)), window, np.array(6)]
        return "STFT", inputs, {"onesided": onesided}
    x = draw.floats(2, *draw.ints(2, 12, 2), parts)
    inputs = [x, draw(None, np.array(draw(5, 8, 12))), np.array(draw(1, -2))]
    return "DFT", inputs, {"onesided": onesided, "inverse": 0 if onesided else draw(0, 1)}


def quantized(draw):
    def levels(*shape):
        return draw.random.integers(0, 128, shape).astype(np.uint8)

    def scales(*shape):  # powers of two, so that no rounding hangs on the order of products
        return np.asarray(2.0 ** -draw.random.integers(4, 8, shape), np.float32)

    a, b, x, w = levels(2, 3, 5), levels(5, 4), levels(1, 2, 5, 5), levels(4, 2, 2, 2)
    each = draw((), (4,))
    left, right = [scales(), levels()], [scales(*each), levels(*each)]
    result = [np.float32(0.25), levels()]
    window = {"pads": draw.ints(0, 1, 4), "strides": draw.ints(1, 2, 2)}
    bias = draw(None, draw.numbers(4, dtype=np.int32))
    filters = [w, scales(*each), levels()]
    return draw(
        ("MatMulInteger", [a, b, levels(), right[1]], {}),
        ("QLinearMatMul", [a, *left, b, *right, *result], {}),
        ("ConvInteger", [x, w, levels(), levels()], window),
        ("QLinearConv", [x, *left, *filters, *result, bias], window),
        ("QuantizeLinear", [draw.floats(3, 4), *right], {}),
        ("DynamicQuantizeLinear", [draw.floats(3, 4)], {}),
        ("com.microsoft.DynamicQuantizeMatMul", [draw.floats(3, 5), b, *right, draw.floats(4)], {}),
        ("com.microsoft.MatMulIntegerToFloat", [a, b, left[0], right[0], left[1], right[1]], {}),
        ("com.microsoft.QGemm", [a[0], *left, b, *right, bias], {"alpha": 0.5}),
        ("com.microsoft.QLinearMul", [a, *left, a[0], *left, *result], {}),
    )


def packed_weights(draw):
    bits, block, depth, columns = draw(4, 8), draw(16, 32), draw(16, 40, 96), draw(1, 5, 70)
    blocks = -(-depth // block)
    codes = draw.random.integers(0, 256, (columns, blocks, block * bits // 8), np.uint8)
    zeros = draw.random.integers(0, 256, (columns, -(-blocks * bits // 8)), np.uint8)
    inputs = [draw.floats(2, 3, depth), codes, draw.floats(columns, blocks), draw(zeros, None)]
    attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    return (
        "com.microsoft.MatMulNBits",
        [*inputs, None, draw(None, draw.floats(columns))],
        attributes,
    )


def embedding(draw):
    ids = [np.array(draw.ints(0, 1, 6), np.int32).reshape(2, 3) for _ in range(2)]
    tables = [draw.floats(rows, 8) for rows in (5, 4, 2)]
    mask = draw(None, np.int32([[1, 1, 0], [1, 0, 0]]))
    inputs = [*ids, *tables, draw.floats(8), draw.floats(8), mask]
    return "com.microsoft.EmbedLayerNormalization", inputs, {}


FAMILIES = [conv, pool, resize, slices, pad, reduce, binary, einsum, recurrent, grid_sample]
FAMILIES += [detection, signal, quantized, packed_weights, embedding]
RESULT_COUNTS = {"RNN": 2, "GRU": 2, "LSTM": 3, "DynamicQuantizeLinear": 3}
RESULT_COUNTS["com.microsoft.EmbedLayerNormalization"] = 2


def model_of(calls):
    nodes, constants = [], []
    for i, (op, inputs, attributes) in enumerate(calls):
        names = ["" if array is None else f"x{i}_{k}" for k, array in enumerate(inputs)]
        constants += [
            numpy_helper.from_array(np.asarray(a), n)
            for a, n in zip(inputs, names, strict=True)
            if n
        ]
        results = [f"y{i}_{k}" for k in range(RESULT_COUNTS.get(op, 1))]
        domain, _, name = op.rpartition(".")
        nodes.append(helper.make_node(name, names, results, domain=domain, **attributes))
    outputs = [onnx.ValueInfoProto(name=name) for node in nodes for name in node.output]
    graph = helper.make_graph(nodes, "calls", [], outputs, constants)
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


@pytest.mark.parametrize("family", FAMILIES)
def test_folding_agrees_with_the_runtime(rewrite, family):
    draw = Draw()
    calls = [family(draw) for _ in range(TRIALS)]
    before = model_of(calls)
    after = rewrite(before, rules=FOLD)
    asked, left = (Counter(node.op_type for node in m.graph.node) for m in (before, after))
    assert [op for op in asked if left[op] > asked[op] / 2] == []
    sources = [call for call in calls for _ in range(RESULT_COUNTS.get(call[0], 1))]
    results = zip(sources, *(judge.start(m).run(None, {}) for m in (before, after)), strict=True)
    faults = [
        (op, [getattr(array, "shape", None) for array in inputs], attributes, fault)
        for (op, inputs, attributes), expected, actual in results
        if (fault := judge.difference(expected, actual))
    ]
    assert faults == []


@pytest.mark.parametrize("family", [f for f in FAMILIES if f is not quantized])
def test_floats_may_be_f64_wherever_they_may_be_f32(rewrite, family):
    def widened(array):
        is_float = array is not None and array.dtype == np.float32
        return array.astype(np.float64) if is_float else array

    draw = Draw()
    calls = [family(draw) for _ in range(TRIALS // 5)]
    wide_calls = [(op, list(map(widened, inputs)), attributes) for op, inputs, attributes in calls]
    narrow, wide = (
        {t.name: numpy_helper.to_array(t) for t in rewrite(m, rules=FOLD).graph.initializer}
        for m in map(model_of, (calls, wide_calls))
    )
    results = [name for name in narrow if name.startswith("y")]
    assert len(results) > len(calls) / 2
    for name in results:
        assert wide[name].dtype == widened(narrow[name]).dtype
        assert judge.difference(narrow[name], wide[name].astype(narrow[name].dtype)) is None


def test_a_real_model_gives_what_the_runtime_does(graft, tmp_path, model_path):
    """The model's error, raised to the tolerance, must equal that tolerance for `graft diff`."""
    model = onnx.load(model_path)
    feed = list(judge.feeds(model))[1]
    answer = judge.start(model).run(None, feed)[0]
    tolerance = np.float32(1e-4 * np.abs(answer).max())
    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(answer, "answer"))
    graph.initializer.append(numpy_helper.from_array(np.asarray(tolerance), "tolerance"))
    graph.node.append(helper.make_node("Sub", [graph.output[0].name, "answer"], ["errors"]))
    graph.node.append(helper.make_node("Abs", ["errors"], ["sizes"]))
    graph.node.append(helper.make_node("ReduceMax", ["sizes"], ["largest"], keepdims=0))
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("error", onnx.TensorProto.FLOAT, []))
    for name, operands in [("real", ["largest", "tolerance"]), ("ideal", ["tolerance"])]:
        graph.node.append(helper.make_node("Max", operands, ["error"]))
        onnx.save(model, tmp_path / f"{name}.onnx")
        del graph.node[:]
    np.savez(tmp_path / "feed.npz", **feed)
    command = [graft, "diff", "real.onnx", "ideal.onnx", "--values", "--feed", "feed.npz"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    report = done.stdout + done.stderr
    assert "the results are the same" in report and "could not be run" not in report, report[-400:]
