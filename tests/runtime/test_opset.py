"""`graft apply --opset N` keeps what a model computes."""

from pathlib import Path

import numpy as np
import onnx
import pytest

import published
from judge import fault, feeds, start

NEWEST = 24  # for which ONNX Runtime has all these kernels
LIGHT = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("*.onnx"))
IMAGE = "(float[2,4,5,6] x) => (float[?,?,?,?] y)"
SCAN_BODY = (
    "body = b (float[3] t, float[3] e) => (float[3] u, float[3] o) {u = Add(t, e) o = Neg(u)}"
)


def constant(name, kind, values):
    return f"{name} = Constant<value = {kind}[{values.count(',') + 1}] {{{values}}}>()"


def resize(mode, scales):
    return 10, f'{IMAGE} {{ {constant("s", "float", scales)} y = Resize<mode = "{mode}">(x, s) }}'


CASES = {
    "softmax": (11, f"{IMAGE} {{ y = Softmax(x) }}"),
    "softmax_last": (9, f"{IMAGE} {{ y = Softmax<axis = 3>(x) }}"),
    "log_softmax": (12, f"{IMAGE} {{ y = LogSoftmax<axis = -2>(x) }}"),
    "hardmax": (7, f"{IMAGE} {{ y = Hardmax<axis = 2>(x) }}"),
    "clip": (7, f"{IMAGE} {{ t = Clip<max = 0.5>(x) y = Clip<min = -0.25>(t) }}"),
    "pad": (7, f"{IMAGE} {{ y = Pad<pads = [0,0,1,2,0,0,3,0], value = 1.5>(x) }}"),
    "pad_double": (
        10,
        "(double[3] x) => (double[?] y) { y = Pad<pads = [1,2], value = 1.5>(x) }",
    ),
    "slice": (9, f"{IMAGE} {{ y = Slice<starts = [1,-3], ends = [3,100], axes = [1,3]>(x) }}"),
    "reductions": (
        7,
        f"{IMAGE} {{ a = ReduceSum<axes = [1]>(x) b = ReduceMean<axes = [2,3]>(a)"
        " c = ReduceMax(x) y = Add(b, c) }",
    ),
    "squeeze": (
        11,
        f"{IMAGE} {{ a = Unsqueeze<axes = [0,-1]>(x) b = Squeeze<axes = [0]>(a) y = Squeeze(b) }}",
    ),
    "split": (
        7,
        f"{IMAGE} {{ a, b = Split<axis = 1>(x) c, y = Split<axis = 2, split = [1,4]>(b) }}",
    ),
    "top_k": (9, f"{IMAGE} {{ y, i = TopK<k = 2, axis = 2>(x) }}"),
    "dropout": (7, f"{IMAGE} {{ y, mask = Dropout<ratio = 0.3>(x) }}"),
    "upsample": (7, f"{IMAGE} {{ y = Upsample<scales = [1.0,1.0,2.5,3.0]>(x) }}"),
    "upsample_linear": (
        9,
        f'{IMAGE} {{ {constant("s", "float", "1,1,2,1.5")} y = Upsample<mode = "linear">(x, s) }}',
    ),
    "resize_up": resize("nearest", "1,1,1.7,2.5"),
    "resize_down": resize("nearest", "1,1,0.6,0.7"),
    "resize_both": resize("nearest", "1,1,0.6,1.7"),
    "resize_linear": resize("linear", "1,1,0.6,1.7"),
    "resize_sizes": (
        11,
        f"{IMAGE} {{ e = Constant<value = float[0] {{}}>() {constant('n', 'int64', '2,4,7,3')}"
        " y = Resize(x, e, e, n) }",
    ),
    "scatter": (
        9,
        f"(float[4] x, float[2] u) => (float[4] y) {{ {constant('i', 'int64', '3,1')}"
        " y = Scatter(x, i, u) }",
    ),
    "batch_norm": (
        7,
        "(float[2,3,4] x, float[3] p) => (float[2,3,4] y)"
        " { v = Exp(p) y = BatchNormalization<spatial = 1>(x, p, p, p, v) }",
    ),
    "batch_norm_by_element": (
        7,
        "(float[2,3,4] x, float[3,4] p) => (float[2,3,4] y)"
        " { v = Exp(p) y = BatchNormalization<spatial = 0>(x, p, v, p, v) }",
    ),
    "scan": (
        8,
        "(float[2,3] s, float[2,5,3] x) => (float[2,3] z, float[2,5,3] y)"
        f' {{ z, y = Scan<num_scan_inputs = 1, directions = [1], {SCAN_BODY}>("", s, x) }}',
    ),
    "roi_align": (
        10,
        f"{IMAGE} {{ r = Constant<value = float[1,4] {{0.5,1,4,3.5}}>()"
        f" {constant('b', 'int64', '1')} y = RoiAlign<output_height = 2>(x, r, b) }}",
    ),
    "grid_sample": (
        16,
        "(float[1,2,4,4] x, float[1,3,3,2] g) => (float[1,2,3,3] y)"
        ' { y = GridSample<mode = "bicubic">(x, g) }',
    ),
    "variance": (
        9,
        "(float[2,3,2,2] x) => (float[2,3,2,2] y) { y = MeanVarianceNormalization(x) }",
    ),
    "dft": (17, "(float[2,4,3,1] x) => (float[2,4,3,2] y) { y = DFT(x) }"),
    "symbolic_split": (11, "(float[2,n] x) => (float[1,n] a, float[1,n] y) { a, y = Split(x) }"),
    "tensorflow_pixels": (
        11,
        f"{IMAGE} {{ e = Constant<value = float[0] {{}}>() {constant('s', 'float', '1,1,0.6,1.7')}"
        ' y = Resize<coordinate_transformation_mode = "tf_half_pixel_for_nn">(x, e, s) }',
    ),
    "experimental": (
        8,
        f"{IMAGE} {{ a = Affine<alpha = 2.0, beta = 0.5>(x) b = Scale<scale = 0.5>(a)"
        " c = ImageScaler<scale = 3.0, bias = [1.0, 2.0, 3.0, 4.0]>(b)"
        " d = MeanVarianceNormalization(c) e = ScaledTanh<alpha = 2.0, beta = 0.5>(d)"
        " f = MeanVarianceNormalization<across_channels = 1, normalize_variance = 0>(e)"
        " y = ParametricSoftplus<alpha = 2.0, beta = 0.5>(f) }",
    ),
    "runtime_threshold": (9, f"{IMAGE} {{ y = ThresholdedRelu<alpha = 0.5>(x) }}"),
    "runtime_layer_norm": (
        12,
        "(float[2,4] x, float[4] s) => (float[2,4] y) { y = LayerNormalization(x, s) }",
    ),
    "branches": (
        11,
        "(float[2,3,4] x, bool c) => (float[?,?,?] y) { y = If(c) <"
        " then_branch = a () => (float[?,?,?] t) { t = ReduceSum<axes = [1]>(x) },"
        " else_branch = b () => (float[?,?,?] t) { t = Softmax(x) }> }",
    ),
}


def parse(opset, graph, functions=""):
    ir = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", opset)])
    imports = f'"": {opset}' + (', "local": 1' if functions else "")
    header = f"<ir_version: {9 if functions else ir}, opset_import: [{imports}]>"
    return onnx.parser.parse_model(f"{header} g {graph} {functions}")


def check_converted(rewrite, before, opset):
    after = rewrite(before, "--opset", str(opset), rules="")
    for holder in (after, *after.functions):
        assert [item.version for item in holder.opset_import if not item.domain] == [opset]
    assert fault(before, after) is None
    return after


@pytest.mark.parametrize("name", CASES)
def test_operator(rewrite, name):
    opset, graph = CASES[name]
    newest = {"roi_align": 21, "grid_sample": 21}.get(name, NEWEST)
    for target in (9, 10, 11, 13, 14, 18, 20, newest):
        if target > opset:
            onnx.checker.check_model(check_converted(rewrite, parse(opset, graph), target), True)


@pytest.mark.parametrize(
    "name",
    [
        "upsample",
        "upsample_linear",
        "resize_up",
        "scatter",
        "roi_align",
        "clip",
        "pad",
        "slice",
        "top_k",
    ],
)
def test_there_and_back(rewrite, name):
    before = parse(*CASES[name])
    after = check_converted(rewrite, check_converted(rewrite, before, 19), CASES[name][0])
    assert {node.op_type for node in after.graph.node} <= {
        node.op_type for node in before.graph.node
    }


def test_an_old_clip_of_f64_has_the_bounds_of_f32(rewrite):
    before = parse(9, "(double[2] x) => (double[2] y) { y = Clip<min = 0.5>(x) }")
    (y,) = start(rewrite(before, "--opset", "13", rules="")).run(None, {"x": np.array([0, 1e300])})
    assert list(y) == [0.5, np.finfo(np.float32).max]


def test_an_old_dropout_mask_keeps_its_type(rewrite):
    before = parse(9, "(float[3] x) => (float[3] y, float[3] m) { y, m = Dropout(x) }")
    _, mask = start(rewrite(before, "--opset", "13", rules="")).run(None, next(feeds(before)))
    assert (mask.dtype, list(mask)) == (np.float32, [1, 1, 1])


@pytest.mark.parametrize("channels", ["6", "c"])
@pytest.mark.parametrize("opset", ["13", "21"])
def test_group_norm(rewrite, channels, opset):
    graph = (
        f"(float[2,{channels},4] x, float[2] s, float[2] b) => (float[2,?,4] y)"
        " { y = GroupNormalization<num_groups = 2>(x, s, b) }"
    )
    feed = next(feeds(parse(18, graph.replace("[2,c,", "[2,6,"))))
    groups = feed["x"].reshape(2, 2, -1)
    normal = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
    expected = (normal * feed["s"][:, None] + feed["b"][:, None]).reshape(2, 6, 4)
    (actual,) = start(rewrite(parse(18, graph), "--opset", opset, rules="")).run(None, feed)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_a_function_is_converted_or_else_inlined(rewrite):
    header = '<domain: "local", opset_import: ["": 12]>'
    functions = (
        f"{header} Fixed (x) => (y) {{ y = Softmax<axis = 2>(x) }}"
        f"{header} Given <a> (x) => (y) {{ y = ReduceSum<axes: ints = @a>(x) }}"
    )
    graph = f"{IMAGE} {{ t = local.Fixed(x) y = local.Given<a = [1]>(t) }}"
    after = check_converted(rewrite, parse(12, graph, functions), 18)
    assert [function.name for function in after.functions] == ["Fixed"]


def test_a_converted_node_keeps_its_name_and_metadata(rewrite):
    before = parse(*CASES["pad"])
    before.graph.node[0].name = "border"
    before.graph.node[0].metadata_props.add(key="trace", value="line 3")
    (node,) = check_converted(rewrite, before, 18).graph.node
    assert (node.name, node.metadata_props[0].value) == ("border", "line 3")


def test_each_kind_of_node_that_cannot_be_converted_is_named(graft, tmp_path):
    model = parse(
        18,
        "(int32[2] x, int64[n] axes) => (int32[?] y) { [low] a = BitwiseAnd(x, x)"
        " b = BitwiseAnd(a, x) [total] y = ReduceSum(b, axes) }",
    )
    prefix = "error: cannot convert in.onnx to opset 11: the"
    assert published.rewritten(graft, tmp_path, model, "--opset", "11").split("\n\n") == [
        f"{prefix} 'BitwiseAnd' node 'low' and 1 more cannot be converted:"
        " BitwiseAnd does not exist at opset 11",
        f"{prefix} 'ReduceSum' node 'total' cannot be converted:"
        " ReduceSum needs a constant for 'axes' at opset 11\n",
    ]
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("path", LIGHT, ids=lambda path: path.stem)
def test_old_models_stay_valid(rewrite, path):
    before = onnx.load(path)
    after = rewrite(path, "--opset", "26", rules="")
    onnx.checker.check_model(after, full_check=True)
    constants = {tensor.name for tensor in before.graph.initializer}
    assert list(after.graph.input) == [v for v in before.graph.input if v.name not in constants]


def test_real_model(rewrite, model_path):
    check_converted(rewrite, onnx.load(model_path), 23)
