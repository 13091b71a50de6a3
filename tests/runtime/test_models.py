import onnx
import pytest

import judge
from conftest import ROOT
from random_models.causes import CHECKED, mismatch
from runtimes import RUNTIMES, run


def test_an_empty_pack_changes_nothing(rewrite, model_path):
    assert rewrite(model_path, rules="") == onnx.load(model_path)


@pytest.mark.parametrize("runtime", [*CHECKED, "opencv"])
def test_results_stay_wherever_the_original_is_computed_correctly(rewrite, model_path, runtime):
    before = onnx.load(model_path)
    feeds = list(judge.feeds(before))[: 3 if runtime == "opencv" else None]
    results = zip(feeds, run(before, feeds), RUNTIMES[runtime](before, feeds), strict=True)
    trials = [(feed, got) for feed, wanted, got in results if not mismatch(wanted, got)]
    if runtime == "opencv" and not trials:
        pytest.skip("OpenCV cannot run the original")
    assert trials
    packs = ["std.cleanup", "std.fuse", "std.ort", "std.decompose"]
    jobs = [["-r", pack] for pack in packs] + [["-r", "std.fuse", "--opset", "24"]]
    for options in jobs[: 1 if runtime == "opencv" else None]:
        after = rewrite(model_path, *options)
        assert judge.fault_on(trials, before, after, runtime=runtime) is None, options


def test_the_example_fuses_every_gelu(rewrite):
    path = ROOT / "examples/whisper.onnx"
    after = rewrite(path, "-r", "std.cleanup", "-r", ROOT / "examples/gelu.rule")
    operators = [node.op_type for node in after.graph.node]
    assert (operators.count("Gelu"), operators.count("Erf")) == (6, 0)
    assert judge.fault(onnx.load(path), after) is None
