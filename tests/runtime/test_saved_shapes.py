"""The types and shapes that a changed model declares."""

import onnx
import pytest
from onnx import TensorProto, helper

import judge

HEADER = '<ir_version: 9, opset_import: ["": 18, "my": 1, "local": 1]>\n'


def parse(text):
    return onnx.parser.parse_model(HEADER + text)


def shapes(values):
    """Each declared shape by name, with None for a size that says nothing."""
    return {
        value.name: [
            getattr(dim, dim.WhichOneof("value")) if dim.WhichOneof("value") else None
            for dim in value.type.tensor_type.shape.dim
        ]
        for value in values
        if value.type.tensor_type.HasField("shape")
    }


def declare(model, name, shape):
    model.graph.value_info.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))


def test_every_value_gets_its_shape_and_stale_ones_are_corrected(rewrite):
    model = parse("""g (float[n, 4] x) => (float[1, m] y, float[n, 4] z, float[rows, 4] named) {
        i = Identity(x)  a = Relu(i)  b = Concat<axis=1>(a, x)  y = Abs(b)
        z = Concat<axis=0>(a, x)  named = Neg(x) }""")
    declare(model, "a", [7])
    declare(model, "gone", [1])
    after = rewrite(model)
    assert shapes(after.graph.value_info) == {"a": ["n", 4], "b": ["n", 8]}
    assert shapes(after.graph.output) == {"y": ["n", 8], "z": ["n * 2", 4], "named": ["rows", 4]}
    assert after.graph.input == model.graph.input
    onnx.checker.check_model(after, full_check=True)


def test_a_model_that_no_rule_changes_keeps_even_stale_shapes(rewrite):
    model = parse("g (float[1, 4] x) => (float[n, m] y) { a = Relu(x)  y = Sin(a) }")
    assert rewrite(model) == model
    assert shapes(rewrite(model, "--opset", "19").graph.output) == {"y": [1, 4]}


def test_what_the_file_says_beyond_inference_stays(rewrite):
    model = parse("""g (float[n, 4] x) => (float[n, 2] y) {
        i = Identity(x)  a = my.Op(i)  b = my.Op(a)  y = Relu(b) }""")
    declare(model, "a", ["n", 3])
    model.graph.value_info[0].doc_string = "logits"
    model.graph.input[0].type.denotation = "IMAGE"
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    after = rewrite(model)
    for part in ("input", "output", "value_info"):
        assert getattr(after.graph, part) == getattr(model.graph, part)

    for options in (["--dim", "n=5"], ["--input-shape", "x:5,4"]):
        fixed = rewrite(model, *options).graph
        assert shapes([*fixed.value_info, *fixed.output]) == {"a": [5, 3], "y": [5, 2]}
        assert fixed.input[0].type.tensor_type.shape.dim[0].denotation == "DATA_BATCH"
    # The file's sizes were for a width of 4, and only its ranks still hold.
    wider = rewrite(model, "--input-shape", "x:n,8").graph
    assert shapes([*wider.value_info, *wider.output]) == {"a": [None, None], "y": [None, None]}


@pytest.mark.parametrize("size", ["3", "batch"])
def test_subgraphs_and_functions_follow_a_new_input_shape(rewrite, size):
    model = parse("""g (float[1, 2] x, bool c) => (float[1, 2] y) <int64 trips = {2}> {
        a = If(c) <then_branch = t () => (float[1, 2] p) { p = Relu(x) },
                   else_branch = e () => (float[1, 2] q) { q = local.F(x) }>
        y = Loop(trips, , a) <body = b (int64 i, bool go, float[1, 2] v) => (bool on, float[1, 2] w)
            { on = Identity(go)  w = Add(v, x) }> }
        <domain: "local", opset_import: ["": 18]> F (u) => (r) { s = Sin(u)  r = Neg(s) }""")
    model.ir_version = 10
    model.functions[0].value_info.append(helper.make_tensor_value_info("s", 1, [1, 2]))
    after = rewrite(model, "--input-shape", f"x:{size},2", rules="")
    expected = [int(size) if size.isdigit() else size, 2]
    assert shapes(after.graph.node[0].attribute[0].g.output) == {"p": expected}
    assert shapes(after.functions[0].value_info) == {"s": [None, None]}
    assert judge.fault(after, after) is None


def test_real_models_declare_every_value(rewrite, model_path):
    graph = rewrite(model_path).graph
    declared = {value.name for value in [*graph.value_info, *graph.output]}
    assert [name for node in graph.node for name in node.output if name not in declared] == []
