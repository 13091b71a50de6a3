import onnx

import judge
from conftest import ROOT


def test_an_empty_pack_changes_nothing(rewrite, model_path):
    assert rewrite(model_path, rules="") == onnx.load(model_path)


def test_cleanup_keeps_results_and_removes_nodes(rewrite, model_path):
    before, after = onnx.load(model_path), rewrite(model_path)
    assert judge.fault(before, after) is None
    assert len(after.graph.node) < len(before.graph.node)


def test_the_example_fuses_every_gelu(rewrite):
    path = ROOT / "examples/whisper.onnx"
    after = rewrite(path, "-r", "std.cleanup", "-r", ROOT / "examples/gelu.rule")
    operators = [node.op_type for node in after.graph.node]
    assert (operators.count("Gelu"), operators.count("Erf")) == (6, 0)
    assert judge.fault(onnx.load(path), after) is None
