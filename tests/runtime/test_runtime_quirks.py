"""Valid forms that ONNX Runtime or ONNX's checker gets wrong, and that no pack may lead to."""

import numpy as np

import judge
from test_fusion_forms import model


def test_a_reduction_that_keeps_its_axis_runs_on_nothing(rewrite):
    before = model(
        "(float[2, n] x) => (float[2, 1] y)",
        "sum = ReduceSum<keepdims = 0>(x, last)  y = Unsqueeze(sum, last)",
        last=[-1],
    )
    (y,) = judge.start(rewrite(before)).run(None, {"x": np.zeros((2, 0), np.float32)})
    assert y.tolist() == [[0], [0]]


def test_a_decomposed_norm_runs_on_nothing(rewrite):
    before = model(
        "(float[n, 4] x, float[4] scale) => (float[n, 4] y, float[n, 1] mean)",
        "y, mean = LayerNormalization(x, scale)",
    )
    after = rewrite(before, "-r", "std.decompose")
    feed = {"x": np.zeros((0, 4), np.float32), "scale": np.ones(4, np.float32)}
    assert [y.shape for y in judge.start(after).run(None, feed)] == [(0, 4), (0, 1)]


def test_an_old_squeeze_stays_valid_when_its_rank_becomes_known(rewrite):
    before = model(
        "(float[b, 2] x) => (float[b, 2] y)",
        """sizes = Shape(x)  target = Concat<axis = 0>(one, sizes, one)  view = Reshape(x, target)
           bent = Relu(view)  y = Squeeze<axes = [3, 0]>(bent)""",
        opset=9,
        one=[1],
    )
    assert judge.fault(before, rewrite(before)) is None


def test_attention_keeps_the_heads_of_values_whose_width_is_computed(rewrite):
    before = model(
        "(float[b, s, 8] q, float[b, t, 8] k, float[t, b, 8] v) => (float[b, 2, s, 4] y)",
        """sizes = Shape<end = 2>(k)  target = Concat<axis = 0>(sizes, tail)
           q4 = Reshape(q, cut)  k4 = Reshape(k, cut)  v4 = Reshape<allowzero = 1>(v, target)
           qh = Transpose<perm = [0, 2, 1, 3]>(q4)  kh = Transpose<perm = [0, 2, 1, 3]>(k4)
           vh = Transpose<perm = [0, 2, 1, 3]>(v4)  y = Attention(qh, kh, vh)""",
        opset=23,
        cut=[0, 0, 2, 4],
        tail=[2, 4],
    )
    after = rewrite(before, "-r", "std.fuse")
    assert judge.fault(before, after) is None
    (attention,) = [node for node in after.graph.node if node.op_type == "Attention"]
    assert "q_num_heads" not in [attribute.name for attribute in attention.attribute]


def test_a_cast_that_truncates_is_not_left_for_the_runtime_to_skip(rewrite):
    before = model(
        "(float[3] x) => (bool[3] y)",
        "whole = Cast<to = 3>(x)  wide = Cast<to = 1>(whole)  y = Cast<to = 9>(wide)",
    )
    (y,) = judge.start(rewrite(before)).run(None, {"x": np.array([0, 0.5, 2], np.float32)})
    assert y.tolist() == [False, False, True]


def test_a_norm_that_is_scaled_in_the_type_of_its_cast_loads(rewrite):
    before = model(
        "(float16[2, 4] half, float[4] scale) => (float[2, 4] y)",
        """x = Cast<to = 1>(half)  mean = ReduceMean(x, last)  centered = Sub(x, mean)
           squares = Pow(centered, two)  variance = ReduceMean(squares, last)
           sum = Add(variance, epsilon)  root = Sqrt(sum)  factor = Reciprocal(root)
           norm = Mul(centered, factor)  scaled = Mul(norm, scale)  y = Add(scaled, scale)""",
        last=[-1],
        two=np.float32(2),
        epsilon=np.float32(1e-5),
    )
    assert judge.fault(before, rewrite(before), "ort-optimized") is None
