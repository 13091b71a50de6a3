"""std.fp16 on small models whose numbers f16 cannot hold, run node by node."""

import re
import subprocess

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import judge
from runtimes import node_by_node
from test_fp16 import F32, TOLERANCE, product_types

RANDOM = np.random.default_rng(0)
COLUMNS = np.array([1, 1e-7, 1, 1, 1e-7, 1, 1, 1])

# A model gets those of these constants that it names, and `k1e3` is the number 1e3.
CONSTANTS = {
    **{name: RANDOM.standard_normal((8, 8)) / 8**0.5 for name in ("u", "v", "w")},
    "loud": RANDOM.standard_normal((8, 8)) * 12,
    "faint": RANDOM.standard_normal((8, 8)) * 1e-3,
    "positive": RANDOM.uniform(0, 1, (8, 8)),
    "uneven": RANDOM.standard_normal((8, 8)) * COLUMNS,
    "evener": 1 / COLUMNS,
    "columns": COLUMNS,
    "offsets": RANDOM.standard_normal(8) * 200,
    "ones": np.ones(8),
    "zeros": np.zeros(8),
    "frequencies": np.geomspace(1, 1e-3, 8)[None],
    "wide": RANDOM.standard_normal((8, 4096)) * 2,
    "picture": RANDOM.standard_normal((1, 1, 2, 900)),
    "filters": RANDOM.standard_normal((8, 8, 1)) * 80,
    "bias": RANDOM.standard_normal(8),
}
INTEGERS = {"last": [-1], "first": [0], "grid": [1, 4, 4, 2], "signal": [4, 8, 1]}

# Each model starts from h = MatMul(x, w). Beside it stands how many products may stay in f32.
HAZARDS = {
    "log of a sigmoid": (1, "a = Mul(h, k4) p = Sigmoid(a) y = Log(p)"),
    "log of one minus a sigmoid": (1, "a = Mul(h, k3) p = Sigmoid(a) q = Sub(k1, p) y = Log(q)"),
    "log of a softmax, far behind": (
        0,
        "a = Mul(h, k9) p = Softmax(a) t = Transpose(p) c = Concat<axis=0>(t, t) y = Log(c)",
    ),
    "log with an epsilon": (0, "a = Mul(h, k9) p = Softmax(a) q = Add(p, k1em10) y = Log(q)"),
    "log of mixed probabilities": (
        1,
        "a = Mul(h, k9) p = Softmax(a) q = Mul(p, p) m = MatMul(q, positive) y = Log(m)",
    ),
    "log of a clipped value": (1, "a = Abs(h) c = Max(a, k1em12) y = Log(c)"),
    "a divisor near zero": (2, "r = Relu(h) g = MatMul(r, v) y = Div(x, g)"),
    "a small probability as a divisor": (0, "a = Mul(h, k6) p = Softmax(a) y = Div(x, p)"),
    "a reciprocal into a product": (2, "s = Mul(h, h) r = Reciprocal(s) y = MatMul(r, positive)"),
    "an exponential into a product": (2, "a = Mul(h, k6) e = Exp(a) y = MatMul(e, positive)"),
    "a phase": (2, "t = Tanh(h) g = MatMul(t, v) a = Mul(g, k100) y = Sin(a)"),
    "a position into a phase": (
        2,
        "c = Cast<to=1>(n) p = Mul(c, k3001) a = MatMul(p, frequencies) s = Cos(a) y = Add(s, h)",
    ),
    "a bucket": (1, "a = Mul(h, k50) i = Cast<to=7>(a) j = Mod(i, two) y = Cast<to=1>(j)"),
    "a fraction": (1, "a = Mul(h, k40) f = Floor(a) y = Sub(a, f)"),
    "a grid": (1, "t = Tanh(h) g = Reshape(t, grid) y = GridSample(picture, g)"),
    "layers that compound": (
        3,
        "a = MatMul(h, loud) b = MatMul(a, loud) c = MatMul(b, loud) d = MatMul(c, loud) "
        "y = MatMul(d, faint)",
    ),
    "convolutions that compound": (
        2,
        "s = Reshape(h, signal) a = Conv(s, filters, bias) b = Conv(a, filters, bias) "
        "y = Conv(b, filters, bias)",
    ),
    "layers that fade": (
        3,
        "a = MatMul(h, faint) b = MatMul(a, faint) c = MatMul(b, faint) "
        "y = LayerNormalization<epsilon=1e-20>(c, ones)",
    ),
    "scales that compound": (0, "a = Mul(h, k200) b = Relu(a) c = Mul(b, k250) y = Add(c, c)"),
    "a product of activations": (
        0,
        "g = MatMul(x, loud) a = Mul(h, k250) b = Mul(a, g) y = Mul(b, g)",
    ),
    "a long sum": (
        1,
        "g = MatMul(h, wide) a = Abs(g) s = ReduceSum(a, last) b = Mul(s, k9) "
        "y = MatMul(b, frequencies)",
    ),
    "a Gram matrix": (1, "g = MatMul(h, wide) t = Transpose(g) y = MatMul(g, t)"),
    "tiny channels that are scaled back": (
        2,
        "g = MatMul(h, uneven) r = Relu(g) y = Mul(r, evener)",
    ),
    "tiny channels that are divided back": (
        2,
        "g = MatMul(h, uneven) r = Relu(g) y = Div(r, columns)",
    ),
    "tiny variances": (
        2,
        "g = MatMul(h, uneven) r = Relu(g) s = Mul(columns, columns) "
        "y = BatchNormalization<epsilon=1e-20>(r, ones, zeros, zeros, s)",
    ),
    "an offset that is taken away": (1, "a = Add(h, k250) r = Relu(a) y = Sub(r, k250)"),
    "offsets that are taken away": (
        1,
        "a = Add(h, offsets) r = Max(a, offsets) y = Sub(r, offsets)",
    ),
    "an offset before a norm": (1, "a = Add(h, k250) r = Relu(a) y = LayerNormalization(r, ones)"),
    "a low temperature": (1, "a = Mul(h, k200) y = Softmax(a)"),
    "a root at the edge of its domain": (
        1,
        "l = ReduceL2(h, last) d = Div(h, l) s = Mul(d, d) c = ReduceSum(s, last) "
        "e = Sub(k1p0001, c) y = Sqrt(e)",
    ),
    "a norm of zeros": (
        0,
        "c = Cast<to=1>(n) z = Mul(h, c) s = Mul(z, z) m = ReduceMean(s, last) e = Add(m, k1em12) "
        "r = Pow(e, km0p5) d = Mul(z, r) y = MatMul(d, v)",
    ),
    "a softmax that is written out": (
        0,
        "a = Mul(h, k9) m = ReduceMax(a, last) d = Sub(a, m) e = Exp(d) s = ReduceSum(e, last) "
        "p = Div(e, s) y = MatMul(p, v)",
    ),
    "a mean over a mask": (
        0,
        "c = Cast<to=1>(n) z = Mul(h, c) t = ReduceSum(z, first) s = ReduceSum(c, first) "
        "e = Max(s, k1em9) m = Div(t, e) y = MatMul(m, v)",
    ),
    "a mask on an embedding": (
        0,
        "e = Gather(u, n) c = Cast<to=1>(n) z = Mul(e, c) a = Add(z, h) y = MatMul(a, loud)",
    ),
    "a log outside the branch of its softmax": (
        0,
        """t = ReduceMax<keepdims=0>(x) c = Greater(t, k1) a = Mul(h, k9)
        p = If(c) <then_branch = t() => (float[4, 8] q) { q = Softmax(a) },
                   else_branch = e() => (float[4, 8] r) { r = Sigmoid(a) }>
        y = Log(p)""",
    ),
    "a large result of a branch": (
        1,
        """t = ReduceMax<keepdims=0>(x) c = Greater(t, k1)
        p = If(c) <then_branch = t() => (float[4, 8] q) { q = Mul(h, k1e5) },
                   else_branch = e() => (float[4, 8] r) { r = Relu(h) }>
        y = MatMul(p, v)""",
    ),
}


def build(body):
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 20]>
        g(float[4, 8] x, int64[4, 1] n) => (y) {{ h = MatMul(x, w) {body} }}""")
    for name in sorted(set(re.findall(r"\w+", body)) | {"w"}):
        if name in CONSTANTS:
            array = np.float32(CONSTANTS[name])
        elif name in INTEGERS or name == "two":
            array = np.int64(INTEGERS.get(name, 2))
        elif re.fullmatch(r"km?\d\w*", name):
            array = np.float32(name[1:].replace("m", "-").replace("p", "."))
        else:
            continue
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return onnx.shape_inference.infer_shapes(model, strict_mode=True)


@pytest.mark.parametrize("name", HAZARDS)
def test_results_stay_and_safe_products_run_in_f16(rewrite, name):
    may_stay, body = HAZARDS[name]
    before = build(body)
    after = rewrite(before, "-r", "std.fp16")
    assert judge.fault(before, after, "ort-stepwise", TOLERANCE) is None
    assert product_types(after).count(F32) <= may_stay


# Sizes that no estimate foresees: the factor of `x`, and how many products must then stay in f32.
SURPRISES = {
    "audio as integers": (3e4, 2, "g = MatMul(h, v) t = Tanh(g) y = MatMul(t, u)"),
    "a faint signal": (1e-7, 2, "g = MatMul(h, v) a = Mul(g, k300) b = Mul(a, k300) y = Tanh(b)"),
    "ordinary data": (1, 0, "g = MatMul(h, v) t = Tanh(g) y = MatMul(t, u)"),
}


@pytest.mark.parametrize("name", SURPRISES)
@pytest.mark.parametrize("first", [(), ("-r", "std.ort")])
def test_a_feed_keeps_in_f32_what_f16_cannot_hold(rewrite, tmp_path, name, first):
    factor, staying, body = SURPRISES[name]
    before = build(body)
    x = np.random.default_rng(1).standard_normal((4, 8)) * factor
    feed = {"x": np.float32(x), "n": np.zeros((4, 1), np.int64)}
    np.savez(tmp_path / "feed.npz", **feed)
    after = rewrite(before, *first, "-r", "std.fp16", "--feed", tmp_path / "feed.npz")
    assert product_types(after).count(F32) == staying
    ((wanted,),), ((got,),) = (node_by_node(model, [feed]) for model in (before, after))
    np.testing.assert_allclose(got, wanted, atol=TOLERANCE * np.abs(wanted).max())


def test_explain_tells_what_a_feed_has_shown(graft, tmp_path):
    onnx.save(build("y = Relu(h)"), tmp_path / "m.onnx")
    np.savez(tmp_path / "feed.npz", x=np.full((4, 8), 1e5, np.float32))
    command = [graft, "explain", "run_in_f16", tmp_path / "m.onnx", "-r", "std.fp16"]

    def explained(*more):
        return subprocess.run([*command, *more], capture_output=True, text=True).stdout

    assert "fires at 1 node" in explained()
    assert "an operand may be too large" in explained("--feed", tmp_path / "feed.npz")
