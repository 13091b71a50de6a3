"""Arithmetic on large weights runs in blocks as the model is written, in any rule."""

import resource
import subprocess

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

WIDTH, COUNT = 1024, 32
MEMORY = 64 << 20  # half of the weights
GUARDED = """
rule scale {
  match   MatMul(x, w: const) * scalar(s)
  let     scaled = w * s
  where   ReduceMax(Abs(scaled), keepdims=0) < 100
  rewrite MatMul(x, scaled)
}
"""
JOINED = """
rule join {
  match   MatMul(x, w: const) * _
  rewrite Split(MatMul(x, Concat(-w, Transpose(w), axis=1)), axis=1, num_outputs=2, outputs=2)[0]
}
"""


@pytest.fixture(scope="module")
def weights():
    return np.random.default_rng(0).random((COUNT, WIDTH, WIDTH), np.float32)


@pytest.fixture(scope="module")
def model(weights, tmp_path_factory):
    layers = " ".join(f"m{i} = MatMul(x{i}, w{i}) x{i + 1} = Mul(m{i}, s)" for i in range(COUNT))
    chain = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> g (float[n, {WIDTH}] x0)'
        f"=> (float[n, {WIDTH}] x{COUNT}) <float s = {{0.25}}> {{ {layers} }}"
    )
    chain.graph.initializer.extend(
        numpy_helper.from_array(w, f"w{i}") for i, w in enumerate(weights)
    )
    path = tmp_path_factory.mktemp("recipes") / "chain.onnx"
    onnx.save(chain, path)
    return path


@pytest.mark.parametrize(
    ("rules", "formula"),
    [(GUARDED, lambda w: w / 4), (JOINED, lambda w: np.hstack([-w, w.T]))],
    ids=["guarded", "joined"],
)
def test_new_weights_are_never_all_in_memory(graft, tmp_path, model, weights, rules, formula):
    (tmp_path / "pack.rule").write_text(rules, encoding="utf-8")
    subprocess.run(
        [graft, "apply", model, "-o", tmp_path / "out.onnx", "-r", tmp_path / "pack.rule"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY)),
        check=True,
    )
    graph = onnx.load(tmp_path / "out.onnx").graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    products = [node for node in graph.node if node.op_type == "MatMul"]
    for node, weight in zip(products, weights, strict=True):
        np.testing.assert_array_equal(numpy_helper.to_array(stored[node.input[1]]), formula(weight))


def test_running_out_of_memory_names_the_rule(graft, model, tmp_path):
    # The two lists take 96 MB, well over MEMORY, and neither is longer than a list may be.
    (tmp_path / "hungry.rule").write_text(
        "rule hungry { match MatMul(x, w: const) where len(range(2_000_000) * 2) < 0 rewrite x }"
    )
    done = subprocess.run(
        [graft, "apply", model, "-o", tmp_path / "out.onnx", "-r", tmp_path / "hungry.rule"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "out of memory while 'hungry' was matching the MatMul node" in done.stderr


@pytest.mark.parametrize("questions", [("Min", "Max"), ("Max", "Min", "Min"), ("Max", "Max")])
def test_both_ends_of_a_range_are_right_in_any_order(graft, model, weights, tmp_path, questions):
    # The rows are asked for twice, then the whole, so that no answer may stand in for another.
    ends = [f"Reduce{each}(scaled{axes})" for axes in (", [1]", "") for each in questions]
    (tmp_path / "ends.rule").write_text(
        "rule ends { match MatMul(x, w: const) * scalar(s) let scaled = w * s"
        f" rewrite x + Transpose(Sum({', '.join(ends)})) }}"
    )
    subprocess.run(
        [graft, "apply", model, "-o", tmp_path / "out.onnx", "-r", tmp_path / "ends.rule"],
        check=True,
    )
    graph = onnx.load(tmp_path / "out.onnx").graph
    [first] = (each for each in graph.initializer if each.name == graph.node[0].input[1])
    reduce, scaled = {"Min": np.min, "Max": np.max}, weights[0] / 4
    wanted = sum(reduce[each](scaled, axis) for axis in (1, None) for each in questions)
    np.testing.assert_allclose(numpy_helper.to_array(first)[0], wanted, rtol=1e-6)
