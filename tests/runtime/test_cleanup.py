"""std.cleanup on real models, and every standard pack on models that optimizers get wrong."""

from pathlib import Path

import numpy as np
import onnx
import pytest

import judge
from test_fusion_forms import model

TRAPS = sorted((Path(__file__).parent / "traps").glob("*.onnxtxt"))
LIGHT = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("*.onnx"))

# The fewest nodes that ONNX Runtime, onnxslim or onnxscript leaves in the models of
# bench/export_models.py, from the dynamo and the TorchScript exporter.
BEST_PEER = {
    "bert": (444, 728),
    "gpt2": (494, 1194),
    "llama": (2316, 2798),
    "mobilenetv3": (125, 123),
    "resnet50": (274, 119),
    "swin": (460, 274),
    "t5enc": (273, 320),
    "vit": (554, 525),
    "whisper": (147, 215),
}


def count(model, op_type=None):
    return sum(op_type in (None, node.op_type) for node in judge.all_nodes(model.graph))


@pytest.mark.parametrize("pack", ["std.cleanup", "std.fuse", "std.ort"])
@pytest.mark.parametrize("trap", TRAPS, ids=lambda path: path.stem)
def test_a_trap_is_not_sprung(rewrite, pack, trap):
    before = judge.load(str(trap))
    after = rewrite(before, "-r", pack)
    assert judge.fault(before, after) is None
    assert after.ByteSize() < 100_000
    assert count(after, "DequantizeLinear") == count(before, "DequantizeLinear")
    convolutions = [node for node in after.graph.node if "Conv" in node.op_type]
    pads = [a.ints for node in convolutions for a in node.attribute if a.name == "pads"]
    assert all(min(amounts) >= 0 for amounts in pads)


@pytest.mark.parametrize("path", LIGHT, ids=lambda path: path.stem)
def test_an_opset_9_model_keeps_its_results(rewrite, path):
    before, after = onnx.load(path), rewrite(path)
    assert judge.fault(before, after) is None
    assert count(after) < count(before)


def test_a_second_run_changes_nothing(rewrite, model_path):
    once = rewrite(model_path)
    assert rewrite(model_path).SerializeToString() == once.SerializeToString()
    assert rewrite(once) == once


def test_no_peer_leaves_fewer_nodes(rewrite, model_path):
    architecture, _, exporter = model_path.stem.partition(".")
    before = count(onnx.load(model_path))
    by_dynamo, by_script = BEST_PEER.get(architecture, (before, before))
    assert count(rewrite(model_path)) <= (by_dynamo if exporter == "dynamo" else by_script)


@pytest.mark.parametrize(
    ("step", "start"),
    [
        (
            "s{i} = Slice(y{i}, last, end)  t{i} = Tanh(s{i})  y{j} = Concat<axis = 0>(y{i}, t{i})",
            "y0 = Identity(x)",
        ),
        (
            """t{j} = Tanh(t{i})  q{j} = SequenceInsert(q{i}, t{j})
               y{j} = ConcatFromSequence<axis = 0>(q{j})""",
            "t0 = Identity(x)  q0 = SequenceConstruct(x)",
        ),
        (
            """t{j} = Tanh(t{i})  k{i} = Constant<value = int64[1, 1] {{{i}}}>()
               y{j} = ScatterND(y{i}, k{i}, t{j})""",
            "t0 = Identity(x)  y0 = ConstantOfShape(table)",
        ),
    ],
    ids=["joins", "sequence", "table"],
)
def test_a_result_that_grows_step_by_step_is_joined_once(rewrite, step, start):
    steps = " ".join(step.format(i=i, j=i + 1) for i in range(100))
    signature = "(float[1, 4] x) => (float[?, 4] y100)"
    before = model(signature, f"{start} {steps}", last=[-1], end=[999], table=[100, 4])
    after = rewrite(before)
    assert judge.fault(before, after) is None
    assert (count(after), count(after, "Concat")) == (101, 1)


@pytest.mark.parametrize(
    "steps", ["t = Transpose(w)  m = Mul(x, t)", "t = Gemm(x, w)  m = Mul(t, half)"]
)
def test_a_weight_that_both_branches_change_is_stored_once(rewrite, steps):
    def branch(op):
        return f"b () => (float[128, 128] r) {{ {steps}  r = {op}(m) }}"

    weight = np.random.default_rng(0).standard_normal((128, 128), np.float32)
    before = model(
        "(float[128, 128] x, bool c) => (float[128, 128] y)",
        f"y = If(c) <then_branch = {branch('Relu')}, else_branch = {branch('Abs')}>",
        w=weight,
        half=np.float32(0.5),
    )
    after = rewrite(before)
    assert judge.fault(before, after) is None
    assert after.ByteSize() < 1.1 * weight.nbytes
