"""The judge must see each way in which a rewrite can go wrong."""

import onnx
import pytest

import judge
from runtimes import RUNTIMES


def model(body, output="float[n, 3] y"):
    header = '<ir_version: 10, opset_import: ["": 18]>'
    return onnx.parser.parse_model(f"{header} g (float[n, 3] x) => ({output}) {{ {body} }}")


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_runtime_tells_right_from_wrong(runtime):
    before = model("y = Relu(x)")
    assert judge.fault(before, model("t = Relu(x) y = Abs(t)"), runtime) is None
    assert judge.fault(before, model("y = Abs(x)"), runtime).startswith("output y: values differ")
    misfit = model("s = Constant<value = int64[2] {7, 3}>() y = Reshape(x, s)")
    assert judge.fault(before, misfit, runtime).startswith("does not run")


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        (model("y = Relu(x)"), "output y: values differ"),
        (model("z = Identity(x)", "float[n, 3] z"), "the graph's inputs or outputs changed"),
        (model("y = Neg(missing)"), "invalid"),
        # Right only when n is 1.
        (model("s = Constant<value_ints = [1, 3]>() y = Reshape(x, s)"), "does not run"),
    ],
    ids=["values", "interface", "invalid", "sizes"],
)
def test_a_wrong_rewrite_fails(after, verdict):
    assert judge.fault(model("y = Identity(x)"), after).startswith(verdict)


def test_sequences_pass_from_node_to_node():
    joined = model(
        "e = SequenceEmpty() s = SequenceInsert(e, x) y = ConcatFromSequence<axis = 0>(s)"
    )
    assert judge.fault(model("y = Identity(x)"), joined, "ort-stepwise") is None
