"""Small models in which a second run of std.cleanup is easily left something to do."""

import onnx

HEADER = '<ir_version: 10, opset_import: ["": 18, "local": 1]>'


def rewritten_twice(rewrite, text):
    once = rewrite(onnx.parser.parse_model(HEADER + text))
    assert rewrite(once) == once
    return once


def test_a_folded_output_shares_an_older_constant(rewrite):
    text = """g (float[1] x, int64[1] n) => (int64[1] size, int64[1] y) <int64[1] one = {1}> {
      y = Add(n, one)
      size = Shape(x)
    }"""
    assert len(rewritten_twice(rewrite, text).graph.initializer) == 1


def test_an_inlined_reshape_proves_its_sizes_positive(rewrite):
    text = """g (float[b, b, 1, t, b] x) => (float[?, ?, ?, ?] y) { y = local.f(x) }
    <domain: "local", opset_import: ["": 18]> f (x) => (y) {
      b = Shape<end = 1>(x)
      t = Shape<start = 3, end = 4>(x)
      rest = Constant<value_ints = [-1]>()
      target = Concat<axis = 0>(b, rest, t, b)
      view = Reshape<allowzero = 1>(x, target)
      flat = Flatten<axis = 3>(view)
      axes = Constant<value_ints = [-1, -3]>()
      y = Unsqueeze(flat, axes)
    }"""
    assert "Flatten" not in [node.op_type for node in rewritten_twice(rewrite, text).graph.node]
