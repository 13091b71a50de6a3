"""The options that change what a model takes and gives, and the jobs of docs/deploying.md."""

import subprocess

import numpy as np
import onnx
import onnxruntime as ort
import pytest

import judge
from conftest import ROOT
from test_saved_shapes import parse, shapes

CHAIN = """g (float[n, 4] x, float[n, 4] k) => (float[n, 4] y)
    <float[4] w = {1, 2, 3, 4}, float[4] v = {4, 3, 2, 1}> {
    a = Mul(x, w)  hidden = Relu(a)  [third] c = Add(hidden, k)  y = Mul(c, v) }"""


def names(values):
    return [value.name for value in values]


def operators(model):
    return [node.op_type for node in model.graph.node]


def run(model, feed):
    """The outputs by name. It takes from `feed` what it needs."""
    onnx.checker.check_model(model, full_check=True)
    session = ort.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    results = session.run(None, {value.name: feed[value.name] for value in session.get_inputs()})
    return dict(zip(names(model.graph.output), results, strict=True))


def random(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


@pytest.fixture
def refusal(graft, tmp_path):
    """refusal(model, *options, status=2): the report of a job that must write nothing."""

    def report(model, *options, status=2):
        onnx.save(model, tmp_path / "in.onnx")
        command = [graft, "apply", "in.onnx", "-o", "refused.onnx", *options]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)
        assert done.returncode == status, done.stderr
        assert not (tmp_path / "refused.onnx").exists()
        return done.stderr

    return report


def test_a_cut_drops_what_becomes_dead(rewrite):
    head = rewrite(parse(CHAIN), "--outputs", "hidden,a", rules="").graph
    assert (names(head.input), names(head.initializer)) == (["x"], ["w"])
    assert shapes(head.output) == {"hidden": ["n", 4], "a": ["n", 4]}
    tail = rewrite(parse(CHAIN), "--inputs", "hidden", rules="").graph
    assert shapes(tail.input) == {"hidden": ["n", 4], "k": ["n", 4]}
    assert (names(tail.input), names(tail.initializer)) == (["hidden", "k"], ["v"])


def test_any_value_may_be_named(rewrite):
    feed = {"x": random(2, 4), "w": random(4), "c": random(3, 4)}
    cut = rewrite(parse(CHAIN), "--inputs", "w,c", "--outputs", "a,c,v,x")
    assert names(cut.graph.input) == ["w", "c", "x"]
    expected = {"a": feed["x"] * feed["w"], "c": feed["c"], "v": [4, 3, 2, 1], "x": feed["x"]}
    np.testing.assert_equal(run(cut, feed), expected)


def test_a_cut_at_one_result_of_a_node_and_under_a_subgraph(rewrite):
    model = parse("""g (float[4] x, bool c) => (float[2] y) { l, r = Split<num_outputs=2>(x)
        y = If(c) <then_branch = t () => (float[2] p) { p = Sub(l, r) },
                   else_branch = e () => (float[2] q) { q = Neg(l) }> }""")
    feed = {"x": random(4), "l": random(2), "c": np.array(True)}
    found = run(rewrite(model, "--inputs", "l"), feed)
    np.testing.assert_equal(found["y"], feed["l"] - feed["x"][2:])


def test_the_halves_of_a_real_model_give_what_the_whole_gave(rewrite, model_path):
    whole = onnx.load(model_path)
    middle = len(whole.graph.node) // 2
    made = {name for node in whole.graph.node[:middle] for name in node.output}
    needed = [name for node in whole.graph.node[middle:] for name in node.input]
    border = ",".join(sorted(made & {*needed, *names(whole.graph.output)}))
    first, second = rewrite(whole, "--outputs", border), rewrite(whole, "--inputs", border)
    assert len(first.graph.node) < len(whole.graph.node) > len(second.graph.node)
    feed = list(judge.feeds(whole))[1]
    found = run(second, feed | run(first, feed))
    for name, expected in run(whole, feed).items():
        assert judge.difference(expected, found[name]) is None


def test_an_added_output_outlives_the_rules(rewrite):
    model = parse("g (float[2] x) => (float[2] y) { a = Neg(x)  b = Neg(a)  y = Abs(b) }")
    after = rewrite(model, "--add-output", "a", "--add-output", "b", "--add-output", "y")
    x = random(2)
    assert names(after.graph.output) == ["y", "a", "b"]
    np.testing.assert_equal(run(after, {"x": x}), {"y": abs(x), "a": -x, "b": x})


def test_fixed_sizes_fold_the_arithmetic_on_shapes(rewrite):
    model = parse("""g (float[batch, 3, h, w] "x:0") => (float[batch, m] y) {
        n = Shape<end=1>("x:0")  rest = Constant<value_ints=[-1]>()
        to = Concat<axis=0>(n, rest)  y = Reshape("x:0", to) }""")
    after = rewrite(model, "--input-shape", "x:0:batch,3,8,width", "--dim", "batch=2")
    assert shapes(after.graph.input) == {"x:0": [2, 3, 8, "width"]}
    after = rewrite(model, "--dim", "batch=2", "--dim", "h=w", "--dim", "w=h")
    assert shapes(after.graph.input) == {"x:0": [2, 3, "w", "h"]}
    after = rewrite(model, "--input-shape", "x:0:2,3,4,5")
    assert (operators(after), shapes(after.graph.output)) == (["Reshape"], {"y": [2, 60]})
    assert shapes(rewrite(model, "--input-shape", "x:0:-1,3,?,5").graph.input) == {
        "x:0": [None, 3, None, 5]
    }


def test_the_inputs_of_a_cut_have_the_new_sizes(rewrite):
    model = parse("g (float[n, 4] x) => (float[m, 4] y) { a = Concat<axis=0>(x, x)  y = Sin(a) }")
    for options, size in (
        ([], "n * 2"),
        (["--dim", "n=3"], 6),
        (["--input-shape", "x:5,4"], 10),
        (["--input-shape", "a:7,4"], 7),
    ):
        assert shapes(rewrite(model, "--inputs", "a", *options).graph.input) == {"a": [size, 4]}


def test_an_input_value_decides_a_branch(rewrite):
    model = parse("""g (float[?, ?] x, int64 sr) => (float[?, ?] y) <int64 wide = {16000}> {
        is_wide = Equal(sr, wide)
        y = If(is_wide) <then_branch = t () => (float[?, ?] p) { p = Sin(x) },
                         else_branch = e () => (float[?, ?] q) { q = Cos(x) }> }""")
    for value, operator in (("16000", "Sin"), ("16000 // 2", "Cos")):
        after = rewrite(model, "--input-value", f"sr={value}", "--input-shape", "x:1,512")
        assert (operators(after), shapes(after.graph.input)) == ([operator], {"x": [1, 512]})
        assert shapes(after.graph.output) == {"y": [1, 512]}


def test_the_forms_of_an_input_value(rewrite, tmp_path):
    model = parse("g (float[2] x, float[1, 2] k) => (float[1, 2] y) { y = Add(x, k) }")
    np.save(tmp_path / "k.npy", np.array([[5, 6]]))
    for value, k in (("0.5", [0.5, 0.5]), ("[[1, 2.5]]", [1, 2.5]), (tmp_path / "k.npy", [5, 6])):
        found = run(rewrite(model, "--input-value", f"k={value}"), {"x": np.zeros(2, np.float32)})
        assert found["y"].tolist() == [k]


def test_initializers_are_frozen_or_given_other_values(rewrite):
    model = parse("""g (float[2] x, float[2] a, float[2] b) => (float[2] y)
        <float[2] a = {1, 2}, float[2] b = {3, 4}> { s = Mul(a, b)  y = Add(x, s) }""")
    assert names(rewrite(model).graph.input) == ["x", "a", "b"]
    after = rewrite(model, "--freeze-initializers", "--input-value", "b=[10, 10]")
    assert (names(after.graph.input), operators(after)) == (["x"], ["Add"])
    assert run(after, {"x": np.zeros(2, np.float32)})["y"].tolist() == [10, 20]


def test_a_check_leaves_inputs_at_their_defaults(rewrite):
    model = parse("""g (float[391] x, int64[2] to) => (float[17, 23] y) <int64[2] to = {17, 23}>
        { i = Identity(x)  y = Reshape(i, to) }""")
    assert operators(rewrite(model, "--check", "--rename", "to=shape")) == ["Reshape"]


def test_renaming_reaches_subgraphs_and_takes_names_from_inner_values(rewrite):
    model = parse("""g (float[2] x, float[2] k, bool c) => (float[2] y, float[2] k)
        <float[2] k = {1, 2}> { inner = Sub(x, k)
        y = If(c) <then_branch = t () => (float[2] p) { deep = Neg(inner)  p = Add(deep, x) },
                   else_branch = e () => (float[2] q) { q = Abs(k) }> }""")
    renames = ["x=deep", "y=inner", "k=c", "c=k"]
    after = rewrite(model, *(word for pair in renames for word in ("--rename", pair)), rules="")
    assert names(after.graph.input) == ["deep", "c", "k"]
    found = run(after, {"deep": np.array([5, 5], np.float32), "k": np.array(True)})
    np.testing.assert_equal(found, {"inner": [1, 2], "c": [1, 2]})


def test_the_options_use_the_names_of_the_input(rewrite):
    options = ["--rename", "hidden=h", "--rename", "c=out", "--input-value", "k=1"]
    options += ["--dim", "n=1", "--outputs", "c", "--inputs", "hidden"]
    old = parse(CHAIN)
    old.ir_version = 3
    old.opset_import[0].version = 8
    old.graph.input.extend(onnx.helper.make_tensor_value_info(name, 1, [4]) for name in "wv")
    for model in (parse(CHAIN), old):
        h = random(1, 4)
        np.testing.assert_equal(run(rewrite(model, *options), {"h": h}), {"out": h + 1})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--outputs hiden", "--outputs: the model has no value `hiden`: did you mean `hidden`?"),
        ("--inputs third", "`third` is a node: did you mean its output `c`?"),
        ("--input-shape hidden:1", "the model has no input `hidden`; it has `k` and `x`"),
        ("--input-shape x", "--input-shape takes NAME:1,3,h,w, not 'x'"),
        ("--input-shape x:1,,4", "a size is a whole number or a name, not ''"),
        ("--input-shape x:1x4", "takes a whole number from 0 up, not '1x4'"),
        ("--dim batch=1", "--dim: the model has no size `batch`; it has `n`"),
        ("--dim n=1 --dim n=2", "--dim: 'n' is given twice"),
        ("--rename hidden=h", "the model has no input or output `hidden`"),
        ("--rename x=y", "`y` and `x` would both be called `y`"),
    ],
)
def test_wrong_usage(refusal, options, message):
    assert message in refusal(parse(CHAIN), *options.split())


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("1.5", "u8 cannot hold 1.5"),
        ("[1, 300]", "u8 cannot hold 300"),
        ("[1, 2, 3]", "the value has the shape [3], and the input is u8[2]"),
        ("[[1], 2]", "its lists differ in length"),
        ("missing.npy", "missing.npy"),
        ("1 +", "expected"),
    ],
)
def test_a_value_that_does_not_fit(refusal, value, message):
    model = parse("g (uint8[2] x) => (uint8[2] y) { y = Abs(x) }")
    report = refusal(model, "--input-value", f"x={value}", status=1)
    assert "cannot give `x` its value" in report
    assert message in report


def test_a_shape_that_cannot_run_names_the_node(refusal):
    report = refusal(parse(CHAIN), "--input-shape", "k:n,5", status=1)
    assert "cannot run with these inputs: Add `third`" in report
    assert "`k` is f32[n, 5]" in report
    branching = parse("""g (float[n] x, bool c) => (float[4] y) <float[4] w = {1, 2, 3, 4}> {
        y = If(c) <then_branch = t () => (float[4] p) { [inner] p = Add(x, w) },
                   else_branch = e () => (float[4] q) { q = Neg(w) }> }""")
    assert "Add `inner" in refusal(branching, "--dim", "n=3", "--input-value", "c=true", status=1)


def test_provenance_tells_what_the_interface_removed(rewrite, graft, tmp_path):
    history = tmp_path / "why.json"
    rewrite(parse(CHAIN), "--inputs", "c", "--provenance", history)
    for name in ("third", "x"):
        why = subprocess.check_output([graft, "why", name, "--provenance", history], text=True)
        assert "interface" in why


def test_a_pack_restates_an_input_and_an_output(rewrite):
    model = parse("""g (float[n, 3, 2, 4] image) => (float[n, 3] scores, float[n, 3] scores) {
        scores = ReduceMean<keepdims=0>(image, axes)  axes = Constant<value_ints=[2, 3]>() }""")
    model.graph.node.reverse()
    rules = """
        input "image" as x =
            Transpose(Cast(new_input(u8["n", 2, 4, 3]), to=f32), perm=[0, 3, 1, 2]) / 255
        output "scores" as y = Cast(Softmax(y), to=f16)
        include std.cleanup"""
    after = rewrite(model, rules=rules)
    assert shapes([*after.graph.input, *after.graph.output]) == {
        "image": ["n", 2, 4, 3],
        "scores": ["n", 3],
    }
    image = np.arange(48, dtype=np.uint8).reshape(2, 2, 4, 3) * 5
    weights = np.exp(image.mean((1, 2)) / 255)
    found = run(after, {"image": image})["scores"]
    assert found.dtype == np.float16
    np.testing.assert_allclose(found, weights / weights.sum(1, keepdims=True), rtol=1e-3)


@pytest.mark.parametrize("ir_version", [3, 9])
def test_a_function_op_is_saved_as_a_local_function(rewrite, ir_version):
    model = parse("""g (float[2] a, float[2] b, double[2] c) => (float[2] y, double[2] z)
        { y = Max(a, b)  z = Max(c, c) }""")
    model.ir_version, model.opset_import[0].version = ir_version, 8 if ir_version == 3 else 18
    del model.opset_import[1:]
    rules = """function op my.Hypot(a, b) -> y = a + b
        define my.Hypot(a, b) = Sqrt(a * a + b * b) * 2
        rule hypot { match Max(a, b) rewrite my.Hypot(a, b) }"""
    after = rewrite(model, rules=rules)
    assert [function.name for function in after.functions] == operators(after)
    feed = {"a": random(2), "b": random(2) + 1, "c": np.ones(2)}
    inlined = rewrite(after)
    assert not inlined.functions
    for found in (run(after, feed), run(inlined, feed)):
        np.testing.assert_allclose(found["y"], 2 * np.hypot(feed["a"], feed["b"]), rtol=1e-6)
        np.testing.assert_allclose(found["z"], [2 * np.sqrt(2)] * 2)


def test_a_mobile_network_fits_the_manuals_target_in_one_command(rewrite, tmp_path):
    page = (ROOT / "docs/deploying.md").read_text(encoding="utf-8")
    target = tmp_path / "npu.rule"
    target.write_text(page.split("```graft\n")[1].split("```")[0], encoding="utf-8")
    model = parse("""g (float[n, 2, h, w] x) => (float[n, steps, 2] y)
        <float[2, 2, 1, 1] k = {1, -2, 3, 0.5}, float[2] gain = {2, 3}, int64[1] rest = {-1}> {
        c = Conv(x, k)  s = HardSwish(c)  p = GlobalAveragePool(s)  gate = HardSigmoid(p)
        m = Mul(s, gate)  lead = Shape<end=2>(m)  to = Concat<axis=0>(lead, rest)
        r = Reshape(m, to)  t = Transpose<perm=[0, 2, 1]>(r)
        l = LayerNormalization(t, gain)  y = Softmax(l) }""")
    after = rewrite(model, "--input-shape", "x:1,2,3,5", "--target", target, "--check")
    assert (after.opset_import[0].version, "HardSigmoid" in operators(after)) == (11, False)
    declared = shapes([*after.graph.value_info, *after.graph.output])
    for node in after.graph.node:
        assert all(isinstance(size, int) for size in declared[node.output[0]])
    feed = {"x": random(1, 2, 3, 5)}
    assert judge.difference(run(model, feed)["y"], run(after, feed)["y"]) is None


def test_restating_passes_over_a_default_and_an_input_that_is_an_output(rewrite, refusal, tmp_path):
    model = parse("""g (float[2] x, float[2] w, float[2] k) => (float[2] y, float[2] k)
        <float[2] w = {1, 2}> { y = Sum(x, w, k) }""")
    rules = """input "NAME" as x = Cast(new_input(f64[shape(x)]), to=f32)
        output "NAME" as y = Cast(y, to=f64)"""
    after = rewrite(model, rules=rules.replace("NAME", "*"))
    k = np.ones(2, np.float32)
    found = run(after, {"x": np.ones(2), "k": k})
    assert (found["y"].tolist(), found["y"].dtype, found["k"].dtype) == ([3, 4], "f8", "f4")
    for name, reason in (("w", "it has an initializer"), ("k", "both an input and an output")):
        (tmp_path / "one.rule").write_text(rules.replace("NAME", name), encoding="utf-8")
        assert reason in refusal(model, "-r", "one.rule", status=1)
