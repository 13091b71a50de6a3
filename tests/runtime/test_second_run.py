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


def test_a_size_with_a_name_is_found_to_equal_one_without(rewrite):
    text = """g (float[?, 4] x, float[n] other) => (float[?, ?] y) <int64[1] four = {4}> {
      n = Shape(other)
      target = Concat<axis = 0>(n, four)
      view = Reshape<allowzero = 1>(x, target)
      y = Exp(view)
    }"""
    assert [node.op_type for node in rewritten_twice(rewrite, text).graph.node] == ["Exp"]


def test_a_later_node_proves_a_size_positive(rewrite):
    text = """g (float[b, 2, n] x, float[b, 6] z) => (float[?, ?] y, float[?, ?, ?] w)
    <int64[1] two = {2}, int64[3] halves = {0, 2, -1}> {
      b = Shape<end = 1>(x)
      n = Shape<start = 2>(x)
      both = Mul(n, two)
      target = Concat<axis = 0>(b, both)
      y = Reshape<allowzero = 1>(x, target)
      view = Reshape(z, halves)
      w = Identity(view)
    }"""
    assert [node.op_type for node in rewritten_twice(rewrite, text).graph.node] == ["Reshape"] * 2


def test_a_size_is_spelled_alike_whichever_part_of_it_is_met_first(rewrite):
    text = """g (float[n] x, float[1] one) => (float[?] y)
    <int64[1] start = {-9}, int64[1] end = {4}> {
      part = Slice(x, start, end)
      bent = Relu(part)
      size = Shape(bent)
      y = Expand(one, size)
    }"""
    assert "Slice" not in [node.op_type for node in rewritten_twice(rewrite, text).graph.node]


def test_a_size_follows_from_what_a_later_node_proves(rewrite):
    text = """g (float[s, 4] x, int64[1] rows, float[s, 6] z) => (int64[1] count, float[?, ?, ?] w)
    <int64[1] four = {4}, int64[3] halves = {0, 2, -1}> {
      s = Shape<end = 1>(x)
      target = Concat<axis = 0>(rows, s, four)
      view = Reshape<allowzero = 1>(x, target)
      count = Shape<end = 1>(view)
      cut = Reshape(z, halves)
      w = Identity(cut)
    }"""
    assert "Shape" not in [node.op_type for node in rewritten_twice(rewrite, text).graph.node]


def test_a_size_is_respelled_once_its_other_user_is_gone(rewrite):
    text = """g (float[n, 4] x, int64[1] k) => (float[?, ?] y, int64[1] w)
    <int64[1] two = {2}, int64[1] first = {0}, int64[1] one = {1}, bool always = {1}> {
      sizes = Shape(x)
      n = Gather(sizes, first)
      twice = Mul(two, n)
      target = Concat<axis = 0>(twice, one)
      y = Tile(x, target)
      chosen = Where(always, k, twice)
      w = Neg(chosen)
    }"""
    assert "Where" not in [node.op_type for node in rewritten_twice(rewrite, text).graph.node]
