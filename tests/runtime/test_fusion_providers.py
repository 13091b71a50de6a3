"""Without a target, std.ort must suit the CPU, CUDA and WebGPU providers alike."""

from collections import Counter

import pytest

import judge
from test_fusion_forms import LOWEST, attention, model, noise, numbers

MODELS = {
    "grouped": attention("float", "causal and padded", LOWEST["float"], "b, 1, 1, s", 2, 8),
    "causal": attention("float", "causal", LOWEST["float"], "s", 4, 8),
    "capped": attention("float", "causal", LOWEST["float"], "s", 2, 8, capped=True),
    "layers": model(
        "(float[2, 4, 3, 3] x) => (float[2, 2] y, float[2, 3, 4] z)",
        """a = Conv(x, w)  b = Relu(a)  c = Conv(b, w)  d = Tanh(c)  e = Flatten(d)
           f = Gemm(e, dense, bias)  g = Relu(f)  h = Transpose(g)  y = MatMul(g, h)
           rows = Gather<axis = 2>(d, first)  tokens = Transpose<perm = [0, 2, 1]>(rows)
           sum = Add(tokens, places)  z = LayerNormalization(sum, bias)""",
        first=0,
        **numbers(
            "float", w=noise(4, 4, 1, 1), dense=noise(36, 4), bias=noise(4), places=noise(3, 4)
        ),
    ),
}


def runtime_operators(rewritten):
    return Counter(node.op_type for node in judge.all_nodes(rewritten.graph) if node.domain)


@pytest.mark.parametrize("target", ["ort-cpu", "ort-cuda", "ort-webgpu"])
@pytest.mark.parametrize("name", MODELS)
def test_each_provider_has_a_kernel_for_what_is_built(rewrite, name, target):
    after = rewrite(MODELS[name], "-r", "std.ort")
    assert runtime_operators(rewrite(after, "--target", target)) == runtime_operators(after)


@pytest.mark.parametrize("target", [(), ("--target", "ort-webgpu")], ids=["none", "ort-webgpu"])
@pytest.mark.parametrize("name", MODELS)
def test_results_stay_on_webgpu(rewrite, name, target):
    after = rewrite(MODELS[name], "-r", "std.ort", *target)
    assert judge.fault(MODELS[name], after, "ort-webgpu") is None


@pytest.mark.parametrize(
    ("name", "operator"),
    [
        ("grouped", "GroupQueryAttention"),
        ("capped", "GroupQueryAttention"),
        ("layers", "FusedGemm"),
    ],
)
def test_the_cpu_target_fuses_more(rewrite, name, operator):
    assert operator not in runtime_operators(rewrite(MODELS[name], "-r", "std.ort"))
    assert operator in runtime_operators(
        rewrite(MODELS[name], "-r", "std.ort", "--target", "ort-cpu")
    )
