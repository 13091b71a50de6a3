"""Large weights are transposed as the model is written."""

import resource
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper


def transposed_products(weights):
    """The sum of x @ w.T over the weights."""
    rows, columns = weights[0].shape
    kind = helper.np_dtype_to_tensor_dtype(weights[0].dtype)
    nodes = []
    for i in range(len(weights)):
        nodes.append(helper.make_node("Transpose", [f"w{i}"], [f"t{i}"]))
        nodes.append(helper.make_node("MatMul", ["x", f"t{i}"], [f"y{i}"]))
    nodes.append(helper.make_node("Sum", [f"y{i}" for i in range(len(weights))], ["y"]))
    graph = helper.make_graph(
        nodes,
        "products",
        [helper.make_tensor_value_info("x", kind, [2, 1, columns])],
        [helper.make_tensor_value_info("y", kind, [2, 1, rows])],
        [numpy_helper.from_array(weight, f"w{i}") for i, weight in enumerate(weights)],
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


def random_weights(count, shape, dtype=np.float32):
    return list(np.random.default_rng(0).random((count, *shape), np.float32).astype(dtype))


def stored(model):
    return [numpy_helper.to_array(tensor) for tensor in model.graph.initializer]


@pytest.mark.parametrize("shape", [(701, 533), (3, 200_001), (200_001, 3)])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("external", [False, True])
def test_the_elements_are_right(rewrite, tmp_path, shape, dtype, external):
    weights = random_weights(2, shape, dtype)
    onnx.save(transposed_products(weights), tmp_path / "m.onnx", save_as_external_data=external)
    for found, weight in zip(stored(rewrite(tmp_path / "m.onnx")), weights, strict=True):
        np.testing.assert_array_equal(found, weight.T)


def test_a_rule_can_read_one_and_an_equal_weight_merges_with_it(rewrite):
    (weight,) = random_weights(1, (600, 600))
    model = transposed_products([weight, weight.T.copy()])
    model.graph.node[3].input[1] = "w1"
    rules = "rule twice { match Sum(y @ MatMul(x, w), y) rewrite MatMul(x, w * 2) }"
    (found,) = stored(rewrite(model, "-r", "std.cleanup", rules=rules))
    np.testing.assert_array_equal(found, weight.T * 2)


def test_they_are_never_all_in_memory(graft, tmp_path):
    onnx.save(transposed_products(random_weights(32, (1024, 1024))), tmp_path / "m.onnx")
    subprocess.run(
        [graft, "apply", tmp_path / "m.onnx", "-o", tmp_path / "out.onnx"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (64 << 20, 64 << 20)),
        check=True,
    )
    assert "Transpose" not in {node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node}
