"""`graft apply --opset N` keeps what a model computes on the way down too."""

import numpy as np
import onnx
import pytest

import published
import runtimes
from judge import fault, feeds, start
from test_opset import IMAGE, check_converted, constant, parse

ROWS = "(float[n,m,6] x) => (float[?,?,?] y)"
# Forms that ONNX's own cases, with their fixed sizes, do not have.
NEWER = {
    "softmax": f"{ROWS} {{ a = Softmax<axis = 0>(x) b = LogSoftmax<axis = -2>(a)"
    " y = Hardmax<axis = 1>(b) }",
    "moved_sizes": f"{ROWS} {{ s = Shape(x) {constant('i', 'int64', '2,1,0')} t = Gather(s, i)"
    " y = Reshape<allowzero = 1>(x, t) }",
    "computed_axes": f"{ROWS} {{ a = Constant<value_int = -1>() {constant('s', 'int64', '1')}"
    " axes = Reshape(a, s) y = ReduceMean(x, axes) }",
    "uneven_split": f"{ROWS} {{ t = Concat<axis = 1>(x, x, x)"
    " a, y = Split<axis = 1, num_outputs = 2>(t) }",
    "dropout_mask": "(float[n] x) => (float[n] y, bool[n] m) { y, m = Dropout(x) }",
    "triangle": f"{ROWS} {{ y = Trilu<upper = 0>(x) }}",
    "einsum": f'{ROWS} {{ y = Einsum<equation = "abk,cbk->cba">(x, x) }}',
    "wrap": f'{ROWS} {{ {constant("p", "int64", "1,0,2,1,1,3")} y = Pad<mode = "wrap">(x, p) }}',
    "sample": "(float[n,2,h,w] x, float[n,3,k,2] g) => (float[n,2,3,k] y) { y = GridSample(x, g) }",
    "quantized_weights": "(float[n,2] x) => (float[n,2] y)"
    " <int8[2,2] w = {1,-2,3,4}, float[2] s = {0.5,0.25}, int8[2] z = {0,0}>"
    " { d = DequantizeLinear<axis = 0>(w, s, z) y = MatMul(x, d) }",
    "subgraph": "(float[n,4] x, bool c) => (float[?,?] y) { y = If(c) <"
    " then_branch = a () => (float[?,?] t) { t = Gelu(x) },"
    " else_branch = b () => (float[?,?] t) { k = Constant<value_ints = [0]>()"
    " t = ReduceMax(x, k) }> }",
}


@pytest.mark.parametrize("name", NEWER)
@pytest.mark.parametrize("opset", [11, 13, 17])
def test_lowered_operator(rewrite, name, opset):
    after = check_converted(rewrite, parse(21, NEWER[name]), opset)
    assert after.ir_version == {11: 6, 13: 7, 17: 8}[opset]


def test_an_empty_tensor_keeps_its_shape_without_allowzero(rewrite):
    after = start(check_converted(rewrite, parse(21, NEWER["moved_sizes"]), 11))
    for n, m in [(0, 3), (3, 0), (0, 0)]:
        assert after.run(None, {"x": np.zeros((n, m, 6), np.float32)})[0].shape == (6, m, n)


@pytest.mark.parametrize(
    "nodes",
    [
        f"{constant('p', 'int64', '0,0,1,1,0,0,1,1')} t = Pad(x, p)"
        " y = MaxPool<kernel_shape = [2,2]>(t)",
        "f = Flatten(x) t = Transpose<perm = [0,1]>(f) g = Gemm<transB = 1>(t, f) "
        f"{constant('a', 'int64', '0,1')} y = Unsqueeze(g, a)",
    ],
)
def test_the_runtimes_optimizer_is_not_led_astray(rewrite, nodes):
    before = parse(22, f"{IMAGE} {{ {nodes} }}")
    assert fault(before, rewrite(before, "--opset", "13", rules=""), "ort-optimized") is None


def test_weights_stay_quantized(rewrite):
    after = check_converted(rewrite, parse(21, NEWER["quantized_weights"]), 11)
    assert [node.op_type for node in after.graph.node] == ["DequantizeLinear", "Mul", "MatMul"]


def pools(op, size, opset, **attributes):
    """Windows of every kind along one axis, in one model."""
    is_automatic = "auto_pad" in attributes
    nodes = [
        onnx.helper.make_node(
            op,
            ["x"],
            [f"y{k}{s}{before}{after}"],
            kernel_shape=[k, 1],
            strides=[s, 1],
            pads=None if is_automatic else [before, 0, after, 0],
            **attributes,
        )
        for k, s in [
            (1, 1),
            (2, 1),
            (2, 2),
            (3, 1),
            (3, 2),
            (3, 3),
            *([] if is_automatic else [(1, 2), (2, 3)]),
        ]
        for before, after in (
            [(0, 0)] if is_automatic else [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2)]
        )
        if max(before, after) < k
    ]
    outputs = ", ".join(f"float[1,1,?,2] {node.output[0]}" for node in nodes)
    model = parse(opset, f"(float[1,1,{size},2] x) => ({outputs}) {{}}")
    model.graph.node.extend(nodes)
    return model


@pytest.mark.parametrize("size", [6, 7, "n"])
@pytest.mark.parametrize(
    ("op", "source", "target", "attributes"),
    [
        ("AveragePool", 13, 19, {"count_include_pad": 1}),
        ("AveragePool", 13, 22, {"count_include_pad": 1, "auto_pad": "SAME_UPPER"}),
        ("AveragePool", 13, 19, {"count_include_pad": 1, "auto_pad": "SAME_LOWER"}),
        ("AveragePool", 22, 11, {"count_include_pad": 1, "ceil_mode": 1}),
        ("AveragePool", 22, 11, {"ceil_mode": 1}),
        ("MaxPool", 22, 11, {"ceil_mode": 1}),
        ("LpPool", 22, 18, {"ceil_mode": 1}),
    ],
)
def test_pools_are_right_in_old_and_new_runtimes(rewrite, op, size, source, target, attributes):
    before = pools(op, size, source, **attributes)
    after = rewrite(before, "--opset", str(target), rules="")
    onnx.checker.check_model(after, full_check=True)
    sizes = [3, 4, 5, 6, 7] if size == "n" else [size]
    given = [{"x": np.arange(2 * n, dtype=np.float32).reshape(1, 1, n, 2) + 1} for n in sizes]
    expected = runtimes.run(before, given, "ort-newest")
    for runtime in ("ort", "ort-optimized", "ort-newest"):
        assert published.difference(expected, runtimes.run(after, given, runtime)) is None


@pytest.mark.parametrize(
    "kind", ["int8", "uint8", "int16", "int32", "uint32", "int64", "uint64", "float16", "double"]
)
@pytest.mark.parametrize(
    "node",
    [
        "Max(a, b)",
        "Min(a, b)",
        "GreaterOrEqual(a, b)",
        "Clip(a, c)",
        "Relu(a)",
        "Add(a, b)",
        "Pow(a, c)",
        "ReduceMax(a)",
        "Equal(a, b)",
    ],
)
def test_a_type_that_ran_still_runs(rewrite, kind, node):
    result = "bool" if "Equal" in node else kind
    before = parse(21, f"({kind}[5] a, {kind}[5] b, {kind} c) => ({result}[?] y) {{ y = {node} }}")
    if not isinstance(runtimes.RUNTIMES["ort"](before, [next(feeds(before))])[0], str):
        check_converted(rewrite, before, 11)


def test_onnx_cases_go_down_to_opset_11(graft, tmp_path):
    results = {
        case: published.rewritten(graft, tmp_path, published.load(case)[0], "--opset", "11")
        for case in published.CASES
    }
    converted = {case: after for case, after in results.items() if not isinstance(after, str)}
    faults = {case.name: published.fault(case, after) for case, after in converted.items()}
    assert {name: fault for name, fault in faults.items() if fault} == {}
    assert len(converted) >= 1041


def test_functions_are_inlined_on_the_way_down(rewrite):
    function = '<domain: "local", opset_import: ["": 18]> Larger (a, b) => (y) { y = Max(a, b) }'
    graph = "(int64[4] a, int64[4] b) => (int64[4] y) { y = local.Larger(a, b) }"
    after = check_converted(rewrite, parse(18, graph, function), 11)
    assert ([node.op_type for node in after.graph.node], after.ir_version) == (
        ["Greater", "Where"],
        6,
    )


@pytest.mark.parametrize("opset", [13, 11])
def test_real_model_goes_down(graft, tmp_path, model_path, opset):
    before = onnx.load(model_path)
    after = published.rewritten(graft, tmp_path, before, "--opset", str(opset))
    if isinstance(after, str):
        assert "Loop does not take a sequence of f32 at opset 11" in after
    else:
        assert fault(before, after) is None
