"""std.fp16 on real models, on masks, and on each operator that it converts."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import judge
import runtimes

PRODUCTS = {"MatMul", "Gemm", "Conv", "ConvTranspose", "FusedMatMul", "FusedGemm", "FusedConv"}
PRODUCTS |= {"Attention", "MultiHeadAttention", "GroupQueryAttention"}
TOLERANCE = 0.02
F16, F32 = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT


def relative_error(before, after, feeds, runtime="ort-stepwise"):
    """By default node by node, since one session computes in f32 and would hide an overflow."""
    assert judge.invalidity(before, after) is None
    pairs = zip(runtimes.run(before, feeds), runtimes.run(after, feeds, runtime), strict=True)
    errors = [
        np.abs(got - wanted).max() / np.abs(wanted).max()
        for outputs in pairs
        for wanted, got in zip(*outputs, strict=True)
    ]
    return np.max(errors)


def with_rounded_weights(path):
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        array = numpy_helper.to_array(tensor)
        if array.dtype == np.float32 and array.ndim > 1 and np.abs(array).max() < 255:
            rounded = array.astype(np.float16).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(rounded, tensor.name))
    return model


def result_types(graph, operators):
    types = {v.name: v.type.tensor_type.elem_type for v in (*graph.value_info, *graph.output)}
    found = [types[node.output[0]] for node in graph.node if node.op_type in operators]
    bodies = (attribute.g for node in graph.node for attribute in node.attribute)
    return found + [each for body in bodies if body.node for each in result_types(body, operators)]


def product_types(model):
    return result_types(onnx.shape_inference.infer_shapes(model).graph, PRODUCTS)


def parse(body, inputs="float[2, 2] x", opset=20):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(f"{header} g({inputs}) => (y) {body}")
    return onnx.shape_inference.infer_shapes(model)


@pytest.mark.parametrize("first", ["", "-r std.fuse --opset 23", "-r std.ort"])
def test_real_models_run_their_products_in_f16(rewrite, model_path, first):
    before, after = onnx.load(model_path), rewrite(model_path, *first.split(), "-r", "std.fp16")
    # The third feed has padding on the left, which leaves a decoder's first queries without a key.
    feeds = list(itertools.islice(judge.feeds(before), 2, 3))
    error = relative_error(before, after, feeds)
    if not error <= TOLERANCE:
        # Some models magnify any rounding, however it is done.
        assert error <= 4 * relative_error(before, with_rounded_weights(model_path), feeds, "ort")
    types = product_types(after)
    assert types.count(F16) >= 0.9 * len(types)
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
    assert product_types(after) == [F16] * 2
    assert (
        relative_error(before, after, [{"x": np.array([[5, -5], [5, -6]], np.float32)}])
        <= TOLERANCE
    )


def test_a_mask_that_is_an_input_is_not_narrowed(rewrite):
    body = "{ scores = MatMul(x, x) masked = Add(scores, mask) y = Softmax(masked) }"
    before = parse(body, "float[2, 2] x, float[2, 2] mask")
    feed = {"x": np.eye(2, dtype=np.float32), "mask": np.full((2, 2), -1e30, np.float32)}
    assert relative_error(before, rewrite(before, "-r", "std.fp16"), [feed]) <= TOLERANCE


ATTENTIONS = {
    "Attention": "y = Attention<q_num_heads=2, kv_num_heads=2>(q, x, x, mask)",
    "MultiHeadAttention": """y = com.microsoft.MultiHeadAttention<num_heads=2>(
        q, x, x, "", "", mask)""",
    "with projections": """w = Concat<axis=1>(u, u, u)
        b = Constant<value_floats=[1., 0., 1., 0., 0., 1., 1., 0., 0., 1., 0., 0.]>()
        y = com.microsoft.Attention<num_heads=2>(x, w, b, "", "", mask)""",
}


@pytest.mark.parametrize("attention", ATTENTIONS)
@pytest.mark.parametrize("hidden", [-3e38, -1e9, -1e4])
def test_fused_attention_keeps_the_result_of_any_mask(rewrite, attention, hidden):
    numbers = ", ".join(str(n) for n in np.linspace(-1, 1, 16))
    body = f"<float[4, 4] u = {{{numbers}}}> {{ q = MatMul(x, u) {ATTENTIONS[attention]} }}"
    before = parse(body, "float[1, 3, 4] x, float[1, 2, 3, 3] mask", opset=23)
    before.graph.output[0].type.CopyFrom(before.graph.input[0].type)
    after = rewrite(before, "-r", "std.fp16")
    assert set(product_types(after)) == {F16}
    rows = [[1, 1, 1], [1, 0.5, 1], [0, 1, 0]]
    feed = {
        "x": np.random.default_rng(0).standard_normal((1, 3, 4), np.float32),
        "mask": np.float32([[rows, rows[::-1]]]) * np.float32(hidden),
    }
    for runtime in ("ort-stepwise", "ort-newest"):
        assert relative_error(before, after, [feed], runtime) <= TOLERANCE


def test_inputs_and_outputs_can_become_f16(rewrite):
    body = """{ scores = MatMul(x, x) masked = Add(scores, mask) p = Softmax(masked)
        y = Gather(p, rows) }"""
    before = parse(body, "float[3, 2, 2] x, float[2, 2] mask, int64[n] rows")
    after = rewrite(before, "-r", "std.fp16", "-D", "keep_io_types=false")
    assert judge.interface(after) == [
        [("x", F16), ("mask", F16), ("rows", onnx.TensorProto.INT64)],
        [("y", F16)],
    ]
    assert [list(n.input) for n in after.graph.node if n.op_type == "MatMul"] == [["x", "x"]]
    feed = {"x": np.full((3, 2, 2), [4, -3]), "mask": np.full((2, 2), -65504)}
    rows = {"rows": np.int64([1])}
    [[wanted]], [[got]] = (
        runtimes.run(model, [{n: dtype(v) for n, v in feed.items()} | rows], "ort-stepwise")
        for model, dtype in [(before, np.float32), (after, np.float16)]
    )
    np.testing.assert_allclose(got, wanted, atol=1e-3)


def test_a_sequence_keeps_its_type(rewrite):
    before = parse("{ y = SequenceInsert(s, x) }", "seq(float[2]) s, float[2] x")
    after = rewrite(before, "-r", "std.fp16", "-D", "keep_io_types=false")
    assert (after.graph.input[0], after.graph.output[0].type.WhichOneof("value")) == (
        before.graph.input[0],
        "sequence_type",
    )
    assert after.graph.input[1].type.tensor_type.elem_type == F16


def test_a_large_weight_keeps_what_follows_it_in_f32(rewrite):
    before = parse("""<float[2, 2] large = {1e6, 1, 2, 3}, float[2, 2] w = {1, 2, 3, 4}> {
        a = MatMul(x, w)
        b = MatMul(a, large)
        c = Relu(b)
        y = MatMul(c, w)
    }""")
    after = rewrite(before, "-r", "std.fp16")
    assert product_types(after) == [F16] + [F32] * 2
    assert relative_error(before, after, [{"x": np.eye(2, dtype=np.float32)}]) <= TOLERANCE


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


# Each reads h: f16[1, 4, 4, 4]. Beside it stands the first opset that has this form.
FOLLOWERS = [
    *((11, f"{op}(h)") for op in ["Relu", "LeakyRelu", "Elu", "Selu", "Sigmoid", "HardSigmoid"]),
    *((11, f"{op}(h)") for op in ["Tanh", "Erf", "Softsign", "Neg", "Abs", "Sign", "Softmax"]),
    *((11, f"{op}(h)") for op in ["GlobalMaxPool", "GlobalAveragePool", "Transpose", "Flatten"]),
    *((11, f"{op}(h)") for op in ["ReduceMean", "ReduceMax", "ReduceMin"]),
    *((11, f"{op}(h, c)") for op in ["Add", "Sub", "Mul", "Div", "Max", "Min", "Mean", "PRelu"]),
    *((11, f"{op}<kernel_shape=[2, 2]>(h)") for op in ["MaxPool", "AveragePool"]),
    *((11, f"{op}<blocksize=2>(h)") for op in ["DepthToSpace", "SpaceToDepth"]),
    *((11, f"com.microsoft.{op}(h)") for op in ["Gelu", "FastGelu", "QuickGelu"]),
    (11, "com.microsoft.BiasGelu(h, c)"),
    (11, "Sum(h, c, h)"),
    (11, "Clip(h, low, high)"),
    (11, "Pad(h, pads, high)"),
    (11, 'Pad<mode="reflect">(h, pads)'),
    (11, "Tile(h, twos)"),
    (11, "Where(flags, h, c)"),
    (11, "GatherElements(h, places)"),
    (11, "ScatterElements(h, places, corner)"),
    (11, "BatchNormalization(r, c, c, c, c)"),
    (11, "InstanceNormalization(h, c, c)"),
    (11, "SimplifiedLayerNormalization(h, c)"),
    (13, 'Resize<mode="linear">(h, "", c)'),
    (14, "HardSwish(h)"),
    (14, "Trilu(h)"),
    (17, "LayerNormalization(h, c, c)"),
    (18, "Mish(h)"),
    (20, "Gelu(h)"),
    (21, "GroupNormalization<num_groups=2>(h, c, c)"),
    (23, "RMSNormalization(h, c)"),
    (24, "Swish(h)"),
]


@pytest.mark.parametrize(("since", "call"), FOLLOWERS)
def test_onnx_runtime_runs_each_follower_in_f16(rewrite, since, call):
    body = f"""<float[4] c = {{1, 1, 2, 1.5}}, float low = {{-1}}, float high = {{2}},
        int64[8] pads = {{0, 0, 1, 1, 0, 0, 1, 1}}, int64[4] twos = {{1, 2, 1, 2}},
        bool[4] flags = {{1, 0, 0, 1}}, int64[1, 1, 1, 2] places = {{0, 0}},
        float[1, 1, 1, 2] corner = {{3, 4}}>
        {{ h = MatMul(x, x) r = Relu(h) f = {call} y = Reshape(f, line) }}"""
    for opset in (since, 24):
        before = parse(
            body.replace("<", "<int64[1] line = {-1}, ", 1), "float[1, 4, 4, 4] x", opset
        )
        before.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", F32, [None]))
        after = rewrite(before, "-r", "std.fp16")
        assert after.graph.node[-1].op_type == "Cast"
        feeds = [next(judge.feeds(before))]
        for runtime in ("ort-stepwise", "ort-optimized", "ort-newest"):
            assert relative_error(before, after, feeds, runtime) <= TOLERANCE


def test_a_recurrence_that_is_unrolled_thousands_of_times(rewrite):
    steps = " ".join(
        f"""g{i} = MatMul(h{i}, w) s{i} = Sigmoid(g{i}) k{i} = Mul(s{i}, c{i})
        c{i + 1} = Add(k{i}, s{i}) h{i + 1} = Tanh(c{i + 1})"""
        for i in range(6000)
    )
    body = f"<float[2, 2] w = {{1, -1, 0.5, 0}}> {{ {steps} y = Identity(h6000) }}"
    after = rewrite(parse(body, "float[2, 2] h0, float[2, 2] c0"), "-r", "std.fp16")
    assert product_types(after) == [F16] * 6000
