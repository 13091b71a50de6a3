"""std.quantize, against ONNX Runtime's own round-to-nearest quantizer."""

import subprocess

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnxruntime.capi import _pybind_state as ort_quantizers

import judge
import runtimes
from conftest import ROOT

WHISPER = ROOT / "examples/whisper.onnx"

# The opset and the packs that lead to each way of storing a weight.
FORMS = {
    "MatMulNBits": (17, ["-r", "std.ort", "-r", "std.quantize", "-D", "int8_activations=false"]),
    "blocks": (21, ["-r", "std.quantize"]),
    "rows": (13, ["-r", "std.quantize"]),
    "one scale": (11, ["-r", "std.quantize"]),
}
TYPES = {"float32": "float", "float16": "float16"}


@pytest.fixture(params=FORMS)
def form(request):
    return request.param


@pytest.fixture
def quantize(rewrite, form):
    """quantize(graph as text, weights, *options): the model before and after."""
    opset, packs = FORMS[form]

    def run(graph, weights, *options):
        before = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> g{graph}')
        before.graph.initializer.extend(numpy_helper.from_array(w, n) for n, w in weights.items())
        after = rewrite(before, *packs, *options)
        onnx.checker.check_model(after, full_check=True)
        return before, after

    return run


def random(*shape, dtype="float32"):
    return np.random.default_rng(shape).standard_t(5, shape).astype(dtype) / 16


def stored_bytes(model):
    return sum(tensor.ByteSize() for tensor in model.graph.initializer)


def operators(model):
    return [node.op_type for node in model.graph.node]


def rounded_by_ort(w, bits=4, block=32):
    """The numbers that ONNX Runtime's quantizer makes of a weight [K, N]."""
    k, n = w.shape
    blocks = -(-k // block)
    levels = np.zeros((n, blocks, block * bits // 8), np.uint8)
    scales = np.zeros((n, blocks), w.dtype)
    zeros = np.zeros((n, -(-blocks * bits // 8)), np.uint8)
    quantizer = getattr(ort_quantizers, f"quantize_matmul_{bits}bits")
    quantizer(levels, np.ascontiguousarray(w), scales, zeros, block, n, k, False)
    if bits == 4:
        levels, zeros = (np.stack([x & 15, x >> 4], axis=-1) for x in (levels, zeros))
    steps = levels.reshape(n, blocks, block) - zeros.reshape(n, -1, 1)[:, :blocks].astype("f4")
    return (steps * scales[..., None]).reshape(n, -1)[:, :k].T.astype(w.dtype)


def assert_same_as_with(weights, before, after):
    """`after` computes what `before` would with these weights."""
    for tensor in before.graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(numpy_helper.from_array(weights[tensor.name], tensor.name))
    for runtime in ("ort", "ort-newest"):
        assert judge.fault(before, after, runtime) is None


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("bits", "block", "k", "n"),
    [(4, 32, 128, 1024), (4, 16, 75, 7), (8, 32, 97, 3), (4, 128, 300, 1)],
)
def test_the_error_is_no_larger_than_onnx_runtimes(quantize, form, dtype, bits, block, k, n):
    w = random(k, n, dtype=dtype)
    w[:block, 0] = 0
    w[block : 2 * block, 0] = np.abs(w[block : 2 * block, 0]) + 0.25
    graph = f"({TYPES[dtype]}[m, {k}] x) => ({TYPES[dtype]}[m, {n}] y) {{ y = MatMul(x, w) }}"
    _, after = quantize(graph, {"w": w}, "-D", f"bits={bits}", "-D", f"block={block}")
    assert ("MatMulNBits" if form == "MatMulNBits" else "DequantizeLinear") in operators(after)

    allowed = np.linalg.norm(rounded_by_ort(w, bits, block).astype("f8") - w)
    for runtime in ("ort", "ort-newest"):
        [[seen]] = runtimes.run(after, [{"x": np.eye(k, dtype=dtype)}], runtime)
        assert not seen[:block, 0].any()
        assert np.linalg.norm(seen.astype("f8") - w) <= 1.001 * allowed


def test_matmulnbits_needs_no_particular_opset(rewrite):
    before = onnx.parser.parse_model("""<ir_version: 4, opset_import: ["" : 9]>
        g(float[m, 64] x) => (float[m, 4] y) { y = MatMul(x, w) }""")
    before.graph.initializer.append(numpy_helper.from_array(random(64, 4), "w"))
    after = rewrite(before, *FORMS["MatMulNBits"][1])
    assert operators(after) == ["MatMulNBits"]
    assert_same_as_with({"w": rounded_by_ort(random(64, 4))}, before, after)


def test_gemm_keeps_its_attributes(quantize):
    w, c = random(24, 64), random(24)
    before, after = quantize(
        """(float[64, m] x) => (float[m, 24] y) {
            g = Gemm<transA=1, transB=1, alpha=0.5, beta=3.0>(x, w, c)
            y = Relu(g) }""",
        {"w": w, "c": c},
    )
    assert stored_bytes(after) < stored_bytes(before) / 4
    assert_same_as_with({"w": rounded_by_ort(w.T).T}, before, after)


def test_a_shared_weight_is_stored_once(quantize):
    w = random(128, 128)
    before, after = quantize(
        "(float[m, 128] x) => (float[m, 128] y) { a = MatMul(x, w) b = Abs(a) y = MatMul(b, w) }",
        {"w": w},
    )
    assert stored_bytes(after) < stored_bytes(before) / 4
    assert_same_as_with({"w": rounded_by_ort(w)}, before, after)


@pytest.mark.parametrize("width", [128, 120])
def test_a_tied_embedding_is_stored_once(quantize, width):
    w = random(100, width)
    before, after = quantize(
        """(int64[b, s] input_ids) => (float[b, s, 100] y) {
            e = Gather(w, input_ids)
            t = Transpose(w)
            y = MatMul(e, t) }""",
        {"w": w},
    )
    assert stored_bytes(after) < stored_bytes(before) / 4
    assert_same_as_with({"w": rounded_by_ort(w.T).T}, before, after)


@pytest.mark.parametrize(
    ("dtype", "number"), [("float32", np.inf), ("float32", np.nan), ("float16", 65504)]
)
def test_a_weight_whose_levels_would_not_be_finite_stays(quantize, dtype, number):
    w = random(64, 4, dtype=dtype)
    w[5:7, 1] = number, -number
    graph = f"({TYPES[dtype]}[m, 64] x) => ({TYPES[dtype]}[m, 4] y) {{ y = MatMul(x, w) }}"
    assert operators(quantize(graph, {"w": w})[1]) == ["MatMul"]


@pytest.mark.parametrize("packs", [["std.ort", "std.quantize"], ["std.quantize", "std.ort"]])
def test_a_real_model_under_std_ort_has_only_quantized_weights(rewrite, packs):
    before = onnx.load(WHISPER)
    after = rewrite(WHISPER, *(f"-r{pack}" for pack in packs), "-D", "bits=8", "-D", "block=16")
    assert not {"MatMul", "Attention", "DequantizeLinear"} & set(operators(after))
    assert judge.fault(before, after, tolerance=0.05) is None


@pytest.mark.parametrize(
    ("setting", "message"),
    [("bits=3", "bits must be 4 or 8"), ("block=24", "block must be 16, 32, 64, 128 or 256")],
)
def test_a_setting_out_of_range_is_refused(graft, tmp_path, setting, message):
    target = tmp_path / "out.onnx"
    command = [graft, "apply", WHISPER, "-o", target, "-r", "std.quantize", "-D", setting]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert message in done.stderr
    assert not target.exists()
