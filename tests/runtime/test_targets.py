"""A model that comes out within a target runs there, with the same results."""

import subprocess
import sys
from collections import Counter

import onnx
import pytest

import judge
import published
import runtimes
from conftest import ROOT


def parse(graph, opset=21):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>'
    return onnx.parser.parse_model(f"{header} g {graph}")


def operators(model):
    return Counter(node.op_type for node in model.graph.node)


def fault_in(runtime, before, after):
    """The original is run on the CPU, since the other provider may get it wrong."""
    given = list(judge.feeds(before))[:2]
    trials = list(zip(given, runtimes.run(before, given, "ort"), strict=True))
    return judge.fault_on(trials, before, after, runtime=runtime)


def test_the_targets_are_what_the_generator_writes():
    command = [sys.executable, ROOT / "tools/generate_targets.py", "--check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_back_end_without_hard_activations(rewrite, tmp_path):
    target = tmp_path / "npu.rule"
    target.write_text("target { opsets [11]  allow Add, Mul, Clip, Relu }")
    before = parse(
        "(float[n,8] x) => (float[n,8] y) { a = HardSwish(x) b = HardSigmoid(a) y = Relu(b) }"
    )
    after = rewrite(before, "--target", target)
    assert after.opset_import[0].version == 11
    assert operators(after) == {"Mul": 3, "Add": 2, "Clip": 2, "Relu": 1}
    assert judge.fault(before, after) is None


TOKENS = "float[1,5,16] q, float[1,5,16] k, float[1,5,16] v"
LENGTHS = "<int32[1] last = {4}, int32 total = {5}>"
GROUPED = "y, a, b = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 2"
IMAGES = "(float[1,2,5,5] x, float[2,2,1,1] w, float[2] b) => (float[1,2,5,5] y)"
# A target, and a node whose kernel is missing there, refuses it or gets it wrong.
DENIED = {
    "addend": (
        "webgpu",
        f'{IMAGES} {{ y = com.microsoft.FusedConv<activation = "Relu">(x, w, b, x) }}',
    ),
    "softcap": (
        "webgpu",
        f"({TOKENS}) => (float[1,5,16] y) {LENGTHS}"
        f' {{ {GROUPED}, softcap = 0.5>(q, k, v, "", "", last, total) }}',
    ),
    "fewer_queries": (
        "webgpu",
        "(float[2,3,16] q, float[2,5,16] k) => (float[2,3,16] y)"
        " { y = com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>(q, k, k) }",
    ),
    "padding_mask": (
        "webgpu",
        f"({TOKENS}) => (float[1,5,16] y) <int32[1,5] m = {{1,1,1,0,0}}>"
        ' { y = com.microsoft.MultiHeadAttention<num_heads = 2>(q, k, v, "", m) }',
    ),
    "no_kernel": ("webgpu", "(float[2,5] x) => (float[2,5] y) { y = LogSoftmax(x) }"),
    "activation": (
        "cuda",
        f'{IMAGES} {{ y = com.microsoft.FusedConv<activation = "Tanh">(x, w) }}',
    ),
    "wide_queries": (
        "cuda",
        f'({TOKENS}) => (float[1,5,16] y) {LENGTHS} {{ {GROUPED}>(q, k, v, "", "", last, total) }}',
    ),
    "fused_gemm": (
        "cuda",
        "(float[3,3] x) => (float[3,3] y)"
        ' { y = com.microsoft.FusedGemm<activation = "Relu">(x, x) }',
    ),
}


@pytest.mark.parametrize("name", DENIED)
def test_a_denied_form_is_written_with_others(rewrite, name):
    provider, graph = DENIED[name]
    before = parse(graph)
    after = rewrite(before, "--target", f"ort-{provider}", rules="")
    assert not operators(before).keys() & operators(after).keys()
    assert fault_in("ort-webgpu" if provider == "webgpu" else "ort", before, after) is None


def test_a_version_without_a_kernel_is_refused(graft, tmp_path):
    before = parse(
        "(float[1,1,4] x) => (float[1,1,3] y) { y = MaxPool<kernel_shape = [2]>(x) }", 22
    )
    refusal = published.rewritten(graft, tmp_path, before, "--target", "ort-cuda")
    assert "MaxPool" in refusal
    assert "the provider has a kernel for it only in opsets before 22" in refusal


def test_what_the_cpu_target_accepts_runs_and_what_runs_is_accepted(graft, tmp_path):
    by_kind = {}
    for case in published.CASES:
        graph = published.load(case)[0].graph
        types = [value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)]
        by_kind.setdefault((graph.node[0].op_type, *sorted(set(types))), case)
    faults = {}
    for case in by_kind.values():
        before = published.load(case)[0]
        after = published.rewritten(graft, tmp_path, before, "--target", "ort-cpu")
        if not isinstance(after, str):
            faults[case.name] = loading_error(after) or published.fault(case, after)
        elif before.opset_import[0].version >= 7 and not loading_error(before):
            faults[case.name] = after
    assert {name: fault for name, fault in faults.items() if fault} == {}


def loading_error(model):
    try:
        runtimes.start(model)
    except Exception as error:  # the runtime's exceptions share no narrower base
        return str(error)
    return None


@pytest.mark.parametrize("provider", ["cpu", "cuda", "webgpu"])
def test_real_model(graft, tmp_path, model_path, provider):
    before = onnx.load(model_path)
    options = ["-r", "std.ort", "--target", f"ort-{provider}"]
    after = published.rewritten(graft, tmp_path, before, *options)
    if isinstance(after, str):
        # WebGPU has no sequences.
        assert (provider, "does not allow ConcatFromSequence" in after) == ("webgpu", True)
    else:
        assert fault_in("ort-webgpu" if provider == "webgpu" else "ort", before, after) is None
