"""std.fuse and std.ort on real models."""

from collections import Counter

import onnx
import onnxruntime as ort
import pytest

import judge
from test_cleanup import LIGHT, count
from test_fusion_forms import PACKS

# The fewest nodes that a peer leaves with its fusions on, from the dynamo and the TorchScript
# exporter.
BEST_PEER = {
    "bert": (118, 480),
    "gpt2": (457, 970),
    "llama": (2296, 2798),
    "mobilenetv3": (125, 119),
    "resnet50": (274, 86),
    "swin": (460, 274),
    "t5enc": (183, 255),
    "vit": (98, 477),
    "whisper": (35, 147),
}


@pytest.fixture
def own_precision(model_path, monkeypatch):
    """An f32 output is no more precise than the f16 steps that it comes from."""
    weights = onnx.load(model_path, load_external_data=False).graph.initializer
    if any(weight.data_type == onnx.TensorProto.FLOAT16 for weight in weights):
        monkeypatch.setitem(judge.TOLERANCE, "float32", judge.TOLERANCE["float16"])


@pytest.mark.usefixtures("own_precision")
@pytest.mark.parametrize("pack", PACKS)
def test_results_stay_and_a_second_run_changes_nothing(rewrite, model_path, pack):
    options = ("-r", pack, *PACKS[pack])
    after = rewrite(model_path, *options)
    assert judge.fault(onnx.load(model_path), after) is None
    assert rewrite(model_path, *options).SerializeToString() == after.SerializeToString()
    assert rewrite(after, *options) == after


@pytest.mark.usefixtures("own_precision")
def test_results_stay_under_the_runtimes_own_optimizer(rewrite, model_path):
    before, after = onnx.load(model_path), rewrite(model_path, "-r", "std.ort")
    sessions = [ort.InferenceSession(model.SerializeToString()) for model in (before, after)]
    for feed in judge.feeds(before):
        for expected, actual in zip(*(each.run(None, feed) for each in sessions), strict=True):
            assert judge.difference(expected, actual) is None


@pytest.mark.parametrize("pack", PACKS)
def test_every_attention_block_norm_and_gelu_is_fused(rewrite, model_path, pack):
    after = rewrite(model_path, "-r", pack, *PACKS[pack])
    left = Counter(node.op_type for node in after.graph.node)
    assert (left["Erf"], left["Sqrt"], left["Pow"]) == (0, 0, 0)
    # Scores that are quantized, or capped before their mask, have no standard operator.
    if not left["QuantizeLinear"] and not (pack == "std.fuse" and "gemma2" in model_path.stem):
        assert (left["Softmax"], left["Tanh"] - left["Softplus"]) == (0, 0)


def test_no_peer_leaves_fewer_nodes(rewrite, model_path):
    architecture, _, exporter = model_path.stem.partition(".")
    before = count(onnx.load(model_path))
    by_dynamo, by_script = BEST_PEER.get(architecture, (before, before))
    best = by_dynamo if exporter == "dynamo" else by_script
    assert count(rewrite(model_path, "-r", "std.ort")) <= best


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("path", LIGHT, ids=lambda path: path.stem)
def test_an_opset_9_model_keeps_its_results(rewrite, path, pack):
    assert judge.fault(onnx.load(path), rewrite(path, "-r", pack, *PACKS[pack])) is None
