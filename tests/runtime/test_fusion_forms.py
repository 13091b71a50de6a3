"""Small models in many forms: each must be fused, and give the same values in ONNX Runtime."""

import itertools

import numpy as np
import onnx
import pytest

import judge
import runtimes

PACKS = {"std.fuse": ("--opset", "23"), "std.ort": ("--target", "ort-cpu")}
RUNTIMES = ("ort", "ort-newest")
LOWEST = {"float": np.finfo(np.float32).min, "float16": np.finfo(np.float16).min}


def model(signature, body, opset=18, **constants):
    parsed = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}]> g {signature} {{ {body} }}'
    )
    for name, value in constants.items():
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return parsed


def numbers(kind, **values):
    dtype = {"float": np.float32, "float16": np.float16}[kind]
    return {name: np.asarray(value, dtype) for name, value in values.items()}


def noise(*shape):
    return np.random.default_rng(len(shape) + sum(shape)).standard_normal(shape)


def operators_after(rewrite, before, pack):
    after = rewrite(before, "-r", pack, *PACKS[pack])
    for runtime in RUNTIMES:
        assert judge.fault(before, after, runtime) is None, runtime
    assert rewrite(after, "-r", pack, *PACKS[pack]) == after
    return {node.op_type for node in judge.all_nodes(after.graph)}


CAUSAL = """
    sizes = Shape(q)  length = Gather(sizes, two)  count = Range(zero, length, one)
    query_index = Unsqueeze(count, ones)  causal = LessOrEqual(count, query_index)
"""
MASKS = {
    "none": "masked = Identity(scores)",
    "added": "mask = Where(shown, nothing, fill)  masked = Add(scores, mask)",
    "filled": "masked = Where(shown, scores, fill)",
    "causal": CAUSAL + "masked = Where(causal, scores, fill)",
    "causal and padded": CAUSAL
    + "both = And(causal, shown)  mask = Where(both, nothing, fill)  masked = Add(mask, scores)",
}


def attention(kind, mask, fill, shown, kv_heads, size, capped=False):
    """Random flags hide every key from some queries. Only -inf needs the guard against NaN."""
    steps = [
        f"""{x}_once = Unsqueeze({x}, twos)  {x}_often = Expand({x}_once, groups)
            {x}_all = Reshape({x}_often, target)"""
        if kv_heads == 2
        else f"{x}_all = Identity({x})"
        for x in "kv"
    ]
    cap = "bent = Tanh(scaled)  scores = Mul(bent, cap)" if capped else "scores = Identity(scaled)"
    guard = "lost = IsNaN(soft)  weights = Where(lost, nothing, soft)"
    return model(
        f"""({kind}[b, 4, s, {size}] q, {kind}[b, {kv_heads}, s, {size}] k,
             {kind}[b, {kv_heads}, s, {size}] v, bool[{shown}] shown)
            => ({kind}[b, 4, s, {size}] y)""",
        f"""target = Shape(q)  {" ".join(steps)}
            turned = Transpose<perm = [0, 1, 3, 2]>(k_all)  dots = MatMul(q, turned)
            scaled = Mul(dots, scale)  {cap}  {MASKS[mask]}  soft = Softmax(masked)
            {guard if fill == -np.inf else "weights = Identity(soft)"}
            y = MatMul(weights, v_all)""",
        **numbers(kind, nothing=0, fill=fill, scale=0.25, cap=3),
        **{"zero": 0, "one": 1, "two": 2, "ones": [1], "twos": [2], "groups": [1, 1, 2, 1, 1]},
    )


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("kind", LOWEST)
def test_attention_with_each_kind_of_mask(rewrite, pack, kind, mask):
    layouts = [("b, 1, 1, s", 4, 5), ("b, 1, s, s", 2, 8), ("4, s, s", 1, 8), ("s", 2, 3)]
    for fill, layout in itertools.product([-np.inf, LOWEST[kind], -1e4], layouts):
        before = attention(kind, mask, fill, *layout)
        # A mild fill in place of some queries' scores cannot be written as a sum.
        differs_by_query = mask == "causal" or (mask == "filled" and "s, s" in layout[0])
        stays = fill == -1e4 and differs_by_query
        assert ("Softmax" in operators_after(rewrite, before, pack)) == stays, (fill, layout)


def assert_same_on(feed, before, after):
    for runtime in RUNTIMES:
        [[expected]], [[actual]] = (runtimes.run(m, [feed], runtime) for m in (before, after))
        assert not np.isnan(expected).any()
        assert judge.difference(expected, actual) is None, runtime


def allow_zeros(exported):
    for node in exported.graph.node:
        if node.op_type == "Reshape":
            node.attribute.append(onnx.helper.make_attribute("allowzero", 1))


def assert_same_without_tokens(before, after):
    for zeros in ("b", "s", "bs"):
        feed = {
            x.name: np.ones(
                [d.dim_value or 2 * (d.dim_param not in zeros) for d in tensor.shape.dim],
                onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type),
            )
            for x in before.graph.input
            for tensor in [x.type.tensor_type]
        }
        for runtime in (*RUNTIMES, "ort-optimized"):
            [expected], [actual] = (runtimes.run(m, [feed], runtime) for m in (before, after))
            assert not any(map(judge.difference, expected, actual)), (zeros, runtime)


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize(("kind", "fill"), [("float", -np.inf), *LOWEST.items()])
@pytest.mark.parametrize("kv_heads", [2, 4])
def test_attention_runs_on_an_empty_batch_or_sequence(rewrite, pack, mask, kind, fill, kv_heads):
    before = attention(kind, mask, fill, "b, 1, 1, s", kv_heads, 8)
    allow_zeros(before)
    assert "Softmax" not in operators_after(rewrite, before, pack)
    assert_same_without_tokens(before, rewrite(before, "-r", pack, *PACKS[pack]))


@pytest.mark.parametrize("pack", PACKS)
def test_a_step_without_tokens_keeps_the_cache(rewrite, pack):
    before = model(
        """(float[b, s, 8] x, float[b, 2, p, 4] past_k, float[b, 2, p, 4] past_v)
           => (float[b, 2, s, 4] y, float[b, 2, ?, 4] k, float[b, 2, ?, 4] v)""",
        """cut = Reshape(x, target)  q = Transpose<perm = [0, 2, 1, 3]>(cut)
           k = Concat<axis = 2>(past_k, q)  v = Concat<axis = 2>(past_v, q)
           turned = Transpose<perm = [0, 1, 3, 2]>(k)  dots = MatMul(q, turned)
           weights = Softmax(dots)  y = MatMul(weights, v)""",
        target=[0, 0, 2, 4],
    )
    after = rewrite(before, "-r", pack, *PACKS[pack])
    assert [list(node.output[1:]) for node in after.graph.node if node.op_type == "If"] == [
        ["k", "v"]
    ]
    assert_same_without_tokens(before, after)


def heads_feed(kv_heads, size, shown):
    """Two items of three tokens. The first has positive scores, and the second negative ones."""
    q, k, v = (np.float32(noise(2, heads, 3, size)) for heads in (4, kv_heads, kv_heads))
    signs = np.float32([1, -1]).reshape(2, 1, 1, 1)
    return {"q": abs(q) * signs, "k": abs(k), "v": v, "shown": np.array(shown, bool)}


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("fill", [-1e4, -1e9, LOWEST["float"]])
def test_scores_beyond_a_mild_fill_keep_their_rank(rewrite, pack, mask, fill):
    before = attention("float", mask, fill, "b, 1, 1, s", 4, 8)
    feed = heads_feed(4, 8, [[[[1, 0, 1]]], [[[1, 1, 0]]]])
    feed["q"] *= 1e5
    assert_same_on(feed, before, rewrite(before, "-r", pack, *PACKS[pack]))


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("mask", ["none", "added", "causal", "causal and padded"])
@pytest.mark.parametrize("spoiled", "qk")
def test_a_guard_still_turns_nan_into_zero(rewrite, pack, mask, spoiled):
    before = attention("float", mask, -np.inf, "b, 1, 1, s", 2, 8)
    feed = heads_feed(2, 8, [[[[1, 0, 1]]], [[[0, 1, 1]]]])
    feed[spoiled][0, 1, 0, 2] = np.nan
    assert_same_on(feed, before, rewrite(before, "-r", pack, *PACKS[pack]))


@pytest.mark.parametrize("fill", [-np.inf, LOWEST["float"]])
@pytest.mark.parametrize("mask", ["causal", "causal and padded"])
def test_a_soft_cap_before_a_mask_is_fused_only_where_it_stays_before(rewrite, mask, fill):
    before = attention("float", mask, fill, "b, 1, 1, s", 2, 8, capped=True)
    assert "GroupQueryAttention" in operators_after(rewrite, before, "std.ort")
    assert "Softmax" in operators_after(rewrite, before, "std.fuse")


@pytest.mark.parametrize("pack", PACKS)
def test_attention_is_fused_behind_a_thousand_steps(rewrite, pack):
    steps = " ".join(f"s{i + 1} = Add(s{i}, bias)" for i in range(1000))
    before = model(
        "(float[1, 2, 3, 4] q, float[1, 2, 4, 3] k, float[3, 1] bias) => (float[1, 2, 3, 4] y)",
        f"s0 = MatMul(q, k)  {steps}  p = Softmax(s1000)  y = MatMul(p, q)",
    )
    after = rewrite(before, "-r", pack, *PACKS[pack])
    assert "Softmax" not in {node.op_type for node in judge.all_nodes(after.graph)}
    assert judge.fault(before, after, tolerance=0.02) is None


@pytest.mark.parametrize("pack", PACKS)
def test_a_large_constant_causal_mask_becomes_an_attribute(rewrite, pack):
    before = model(
        "(float[b, 2, 300, 4] q, float[b, 2, 4, 300] k, float[b, 2, 300, 4] v)"
        " => (float[b, 2, 300, 4] y)",
        "dots = MatMul(q, k)  masked = Add(dots, mask)  p = Softmax(masked)  y = MatMul(p, v)",
        opset=13,
        **numbers("float", mask=np.triu(np.full((300, 300), -np.inf), 1)),
    )
    assert "Softmax" not in operators_after(rewrite, before, pack)
    assert rewrite(before, "-r", pack, *PACKS[pack]).ByteSize() < 10_000


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("kind", LOWEST)
@pytest.mark.parametrize("table", ["1, 1, s, 2", "b, 1, s, 2", "s, 2", "b, 2, 1, 2"])
def test_rotary_embedding_with_each_shape_of_table(rewrite, pack, kind, table):
    before = model(
        f"({kind}[b, 2, s, 4] x, {kind}[{table}] cos, {kind}[{table}] sin)"
        f" => ({kind}[b, 2, s, 4] y)",
        """a, b = Split<axis = -1, num_outputs = 2>(x)
           ac = Mul(a, cos)  bs = Mul(b, sin)  bc = Mul(b, cos)  as = Mul(a, sin)
           front = Sub(ac, bs)  back = Add(as, bc)  y = Concat<axis = 3>(front, back)""",
    )
    assert "RotaryEmbedding" in operators_after(rewrite, before, pack)
    assert_same_without_tokens(before, rewrite(before, "-r", pack, *PACKS[pack]))


@pytest.mark.parametrize("kind", LOWEST)
@pytest.mark.parametrize("skip", [(3, 8), (1, 3, 8), (2, 3, 8)])
@pytest.mark.parametrize("norm", ["LayerNormalization", "RMSNormalization"])
def test_a_norm_takes_in_a_constant_summand(rewrite, kind, skip, norm):
    before = model(
        f"({kind}[2, 3, 8] x) => ({kind}[2, 3, 8] y, {kind}[2, 3, 8] sum)",
        f"biased = Add(x, bias)  sum = Add(skip, biased)  y = {norm}(sum, scale)",
        opset=23,
        **numbers(kind, skip=noise(*skip), bias=noise(8), scale=noise(8) + 1),
    )
    assert "Add" not in operators_after(rewrite, before, "std.ort")


@pytest.mark.parametrize("axes", [1, 2, 3, 4])
@pytest.mark.parametrize("group", [1, 4])
def test_a_convolution_takes_in_each_activation(rewrite, axes, group):
    plain = ["Relu", "Sigmoid", "Tanh", "LeakyRelu<alpha = 0.3>", "HardSigmoid<beta = 0.25>"]
    for activation in [f"{name}(z)" for name in plain] + ["Clip(z, low, high)"]:
        before = model(
            f"(float[b, 4{', 3' * axes}] x) => (float[b, 4{', 2' * axes}] y)",
            f"z = Conv<group = {group}>(x, w, bias)  y = {activation}",
            **numbers("float", w=noise(4, 4 // group, *[2] * axes), bias=noise(4), low=-1, high=2),
        )
        assert operators_after(rewrite, before, "std.ort") == {"FusedConv"}


@pytest.mark.parametrize("left", ["4, 3", "2, 4, 3", "b, 1, 4, 3"])
@pytest.mark.parametrize("right", ["5, 4", "2, 5, 4", "1, 2, 5, 4"])
def test_a_product_takes_in_transposes_at_each_rank(rewrite, left, right):
    def flipped(sizes):
        rank = sizes.count(",") + 1
        return f"Transpose<perm = {[*range(rank - 2), rank - 1, rank - 2]}>"

    result = ", ".join("?" * (max(left.count(","), right.count(",")) + 1))
    before = model(
        f"(float[{left}] p, float[{right}] q) => (float[{result}] y)",
        f"pt = {flipped(left)}(p)  qt = {flipped(right)}(q)  z = MatMul(pt, qt)  y = Mul(z, scale)",
        **numbers("float", scale=-0.5),
    )
    # The fused operator refuses an empty batch against a single matrix.
    stays = (left, right) == ("b, 1, 4, 3", "5, 4")
    assert ("MatMul" in operators_after(rewrite, before, "std.ort")) == stays
