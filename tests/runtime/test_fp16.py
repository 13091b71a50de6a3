"""std.fp16 on real models, and on numbers that f16 cannot hold."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import judge

PRODUCTS = {"MatMul", "Gemm", "Conv"}
TOLERANCE = 0.02


def relative_error(before, after, trials=None, start=judge.start):
    assert judge.interface(after) == judge.interface(before)
    onnx.checker.check_model(after, full_check=True)
    original, rewritten = start(before), start(after)
    errors = [
        np.abs(got - wanted).max() / np.abs(wanted).max()
        for feed in trials or judge.feeds(before)
        for wanted, got in zip(original.run(None, feed), rewritten.run(None, feed), strict=True)
    ]
    return np.max(errors)


def assert_close_in_true_f16(before, after, feed):
    """ONNX Runtime computes most f16 operators in f32, which would hide an overflow."""
    assert relative_error(before, after, [feed], ReferenceEvaluator) <= TOLERANCE


def with_rounded_weights(path):
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        array = numpy_helper.to_array(tensor)
        if array.dtype == np.float32 and array.ndim > 1 and np.abs(array).max() < 255:
            rounded = array.astype(np.float16).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(rounded, tensor.name))
    return model


def product_types(model):
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {v.name: v.type.tensor_type.elem_type for v in (*graph.value_info, *graph.output)}
    return [types[node.output[0]] for node in graph.node if node.op_type in PRODUCTS]


def parse(body, inputs="float[2, 2] x"):
    header = '<ir_version: 10, opset_import: ["" : 20]>'
    return onnx.parser.parse_model(f"{header} g({inputs}) => (float[2, 2] y) {body}")


def test_real_models_run_their_products_in_f16(rewrite, model_path):
    before, after = onnx.load(model_path), rewrite(model_path, "-r", "std.fp16")
    # Some models magnify any rounding, however it is done.
    unavoidable = relative_error(before, with_rounded_weights(model_path))
    assert relative_error(before, after) <= max(TOLERANCE, 2 * unavoidable)
    types = product_types(after)
    assert types.count(onnx.TensorProto.FLOAT16) >= 0.9 * len(types)
    assert rewrite(after, "-r", "std.fp16") == after


@pytest.mark.parametrize("hidden", ["-3.4e38", "-1e9", "-65504.0", "-10000.0"])
def test_a_row_that_is_all_masked_keeps_its_result(rewrite, hidden):
    before = parse(f"""<float[2, 2] mask = {{{hidden}, {hidden}, 0, {hidden}}}> {{
        scores = MatMul(x, x)
        bent = Relu(scores)
        masked = Add(bent, mask)
        weights = Softmax(masked)
        y = MatMul(weights, x)
    }}""")
    after = rewrite(before, "-r", "std.fp16")
    assert product_types(after) == [onnx.TensorProto.FLOAT16] * 2
    assert_close_in_true_f16(before, after, {"x": np.array([[5, -5], [5, -6]], np.float32)})


def test_a_mask_that_is_an_input_is_not_narrowed(rewrite):
    body = "{ scores = MatMul(x, x) masked = Add(scores, mask) y = Softmax(masked) }"
    before = parse(body, "float[2, 2] x, float[2, 2] mask")
    feed = {"x": np.eye(2, dtype=np.float32), "mask": np.full((2, 2), -1e30, np.float32)}
    assert_close_in_true_f16(before, rewrite(before, "-r", "std.fp16"), feed)


def test_a_large_weight_keeps_what_follows_it_in_f32(rewrite):
    before = parse("""<float[2, 2] large = {1e6, 1, 2, 3}, float[2, 2] w = {1, 2, 3, 4}> {
        a = MatMul(x, w)
        b = MatMul(a, large)
        c = Relu(b)
        y = MatMul(c, w)
    }""")
    after = rewrite(before, "-r", "std.fp16")
    assert product_types(after) == [onnx.TensorProto.FLOAT16] + [onnx.TensorProto.FLOAT] * 2
    assert_close_in_true_f16(before, after, {"x": np.eye(2, dtype=np.float32)})


@pytest.mark.parametrize(
    ("setting", "operators"),
    [
        ("block=[]", ["Cast", "MatMul", "Relu", "Cast"]),
        ("block=[Relu]", ["Cast", "MatMul", "Cast", "Relu"]),
        ("block=[MatMul]", ["MatMul", "Relu"]),
        ("allow=[Relu]", ["MatMul", "Cast", "Relu", "Cast"]),
    ],
)
def test_the_lists_can_be_set(rewrite, setting, operators):
    after = rewrite(parse("{ a = MatMul(x, x) y = Relu(a) }"), "-r", "std.fp16", "-D", setting)
    assert [node.op_type for node in after.graph.node] == operators
