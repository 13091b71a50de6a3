"""Arguments, results, sizes and bodies, as rules see and build them."""

import pytest
import torch

import graft.fx
from fx_support import calls, check, export

X = torch.linspace(-2, 3, 6).reshape(2, 3)
Y = torch.linspace(4, 1, 6).reshape(2, 3)
BATCH = {0: torch.export.Dim("batch", min=2)}
F = torch.nn.functional


def test_the_standard_pack_passes_its_tests():
    outcomes = graft.fx.test()
    assert outcomes and [each for each in outcomes if not each.passed] == []


def test_a_wrong_rule_fails_its_test():
    rules = """rule wrong { match x * aten.sigmoid(x) rewrite aten.gelu(x) }
    test "gate" { given x: f32[4] input x * aten.sigmoid(x) }"""
    [outcome] = graft.fx.test(graft.fx.pack(rules))
    assert not outcome.passed and "other values" in str(outcome.diagnostics[0])


@pytest.mark.parametrize(
    ("pattern", "message", "column"),
    [
        ("aten.sigmod(x)", "did you mean 'aten.sigmoid'", 16),
        ("aten.gelu(x, aproximate=_)", "did you mean 'approximate'", 29),
    ],
)
def test_a_misspelling_gets_a_suggestion(pattern, message, column):
    with pytest.raises(graft.Error, match=message) as raised:
        graft.fx.pack(f"rule r {{ match {pattern} rewrite x }}")
    assert raised.value.diagnostics[0].location.column == column


def test_alpha_belongs_to_the_second_operand():
    def function(x, y):
        return torch.add(x, -y, alpha=2) * torch.add(-y, x, alpha=2) * (-y + x)

    plain = "rule r { match a + -b rewrite a - b }"
    assert calls(check(function, X, Y, rules=plain)).count("sub.Tensor") == 1
    scaled = "rule r { match aten.add(a, -b, k) rewrite aten.sub(a, b, k) }"
    assert calls(check(function, X, Y, rules=scaled)).count("sub.Tensor") == 1
    check(lambda x, y: torch.add(x, y, alpha=2) * torch.add(y, x, alpha=2), X, Y)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.int32])
def test_numbers_stay_numbers(dtype):
    rules = "rule r { match x * scalar(a) * scalar(b) rewrite x * (a * b) }"
    x = (X * 100).to(dtype) if dtype == torch.int32 else (X / 1024).to(dtype)
    program = check(lambda x: x * 512.0 * 256, x, rules=rules)
    assert [node.args[1] for node in program.graph.nodes if node.op == "call_function"] == [2.0**17]


def test_the_type_of_a_number_matters():
    def function(x):
        whole = x.long()
        return whole * 1, whole * 1.0, torch.arange(0, 3, 1) + 1, torch.arange(0, 3, 1.0) + 1

    check(function, X)
    check(lambda x: (1 / (x * 0.0)).sign() - (1 / (x * -0.0)).sign(), Y)


def test_keywords_and_lists():
    rules = """
      rule outward { match aten.cat(*aten.relu(xs), dim=d) rewrite aten.relu(aten.cat(*xs, dim=d)) }
      rule mean { match aten.sum(x, [d], keep) / scalar(n) where n == shape(x)[d]
                  rewrite aten.mean(x, [d], keep) }
      rule floor { match aten.div(x, y, rounding_mode="floor") rewrite aten.floor(x / y) }
    """

    def function(x, y):
        mean = torch.cat([x.relu(), y.relu()], dim=1).sum(dim=[1], keepdim=True) / 6
        return mean + torch.div(x, y, rounding_mode="floor") + x.div(y, rounding_mode="trunc")

    expected = ["cat", "relu", "mean.dim", "div.Tensor", "floor", "add.Tensor", "div.Tensor_mode"]
    assert calls(check(function, X, Y, rules=rules))[:-1] == expected


def test_a_list_with_gaps():
    rules = "rule r { match aten.index(-x, *at) rewrite -aten.index(x, *at) }"
    program = check(lambda x, at: (-x)[:, at], X, torch.tensor([2, 0]), rules=rules)
    assert calls(program)[-2:] == ["index.Tensor", "neg"]


def test_getitem_is_a_result():
    rules = """
      rule largest { match (y, _) @ aten.max(x, dim=d) rewrite aten.amax(x, [d]) }
      rule pieces { match (*ys) @ aten.split(-x, n, d)
                    rewrite [-y for y in aten.split(x, n, d, outputs=len(ys))] }
    """

    def function(x):
        a, _, c = (-x).split(1, 1)
        return x.max(dim=1)[0], x.max(dim=0)[1], a * c

    found = calls(check(function, X, rules=rules))
    assert [found.count(name) for name in ("amax", "max.dim", "neg")] == [1, 1, 2]


def test_dynamic_sizes():
    rules = """
      rule flat { match aten.flatten(x: _[n, m]) rewrite aten.reshape(x, [n * m]) }
      rule twice { match aten.view(aten.view(x, _), s) rewrite aten.reshape(x, s) }
      rule mean { match aten.mean(x: _[n, _], [0]) rewrite aten.sum(x, [0]) / n }
      rule zeros { match x - x rewrite aten.new_zeros(x, shape(x)) }
    """

    def function(x):
        n = x.shape[0]
        return x.exp().flatten(), x.sin().view(n, 1, 3).view(n * 3, 1), x.mean([0]), x - x

    program = check(function, X, rules=rules, dynamic=(BATCH,), others=[(torch.randn(5, 3),)])
    assert not {"flatten.using_ints", "view", "mean.dim", "sub.Tensor"} & set(calls(program))
    [(sizes,)] = [node.args for node in program.graph.nodes if node.op == "output"]
    assert isinstance(sizes[0].meta["val"].shape[0], torch.SymInt)


def test_a_size_that_may_differ_is_not_assumed():
    def function(x):
        return x[:2].exp() + x.view(x.shape[0], 3).sum()

    dynamic = ({0: torch.export.Dim.AUTO},)
    program = check(function, torch.randn(4, 3), dynamic=dynamic, others=[(torch.randn(5, 3),)])
    assert "slice.Tensor" in calls(program) and "view" not in calls(program)


def test_sizes_that_depend_on_data():
    def function(x):
        kept = x[x > 0]
        return kept * torch.sigmoid(kept), x.nonzero() + 1, x.nonzero() + 2

    assert "silu" in calls(check(function, X, others=[(Y,)]))


def test_the_bodies_of_a_cond():
    def function(x):
        return torch.cond(x.sum() > 0, lambda x: x * x.sigmoid(), lambda x: -x, (x,))

    program = check(function, X, others=[(-X,)])
    assert calls(program.graph_module.true_graph_0) == ["silu"]
    rules = "rule r { match -x rewrite x * tensor([-1, -1, -1], f32) }"
    program = check(function, X, rules=rules, others=[(-X,)])
    assert "neg" not in calls(program.graph_module.false_graph_0)


def test_custom_operators():
    @torch.library.custom_op("graft_test::scaled", mutates_args=())
    def scaled(x: torch.Tensor, factor: float = 2.0, mode: str = "plain") -> torch.Tensor:
        return x.relu() * factor

    @torch.library.custom_op("graft_test::bump", mutates_args=["x"])
    def bump(x: torch.Tensor) -> None:
        x.add_(1)

    scaled.register_fake(lambda x, factor=2.0, mode="plain": torch.empty_like(x))
    rules = """
      enable duplicates, dead_nodes
      rule r { match aten.relu(x) * scalar(k) rewrite graft_test.scaled(x, k, mode="fast") }
      test "t" { given x: f32[3] input aten.relu(x) * 3.0 }
    """

    def function(x):
        first = x.relu() * 3.0
        bump(x)
        return first + x.relu() * 3.0

    assert calls(check(function, X, rules=rules)).count("graft_test.scaled") == 2
    assert graft.fx.test(graft.fx.pack(rules))[0].passed


def test_an_operator_on_numbers_alone():
    rules = "rule r { match x * a * b rewrite x * aten.mul(a, b) }"
    assert calls(check(lambda x: x * 2 * 0.1, X, rules=rules)) == ["mul.Tensor"]


def test_an_invalid_replacement_is_refused():
    program = export(torch.relu, X)
    rules = graft.fx.pack("rule r { match aten.relu(x) rewrite aten.mm(x, x) }")
    with pytest.warns(graft.RuleWarning, match="'r' is not applied"):
        graft.fx.apply(program, rules)
    assert calls(program) == ["relu"]


def test_a_failing_rule_leaves_the_program_as_it_was():
    program = export(lambda x: (-x).relu(), X)
    before = str(program)
    rules = """fn fail(x) { assert false, "no" return x }
    rule first { match -x rewrite x * -1 } rule second { match aten.relu(x) rewrite fail(x) }"""
    with pytest.raises(graft.Error, match="no"):
        graft.fx.apply(program, graft.fx.pack(rules))
    assert str(program) == before


def test_scales_decide_a_shape():
    rules = """rule r { match aten.upsample_nearest2d(-x, scale_factors=s)
                        rewrite -aten.upsample_nearest2d(x, scale_factors=s) }"""

    def function(x):
        return [F.interpolate(-x, scale_factor=scale) for scale in (2.0, 3.0)]

    assert calls(check(function, X[None, None], rules=rules))[1::2] == ["neg", "neg"]


REBUILT = [
    lambda x: x.sum(),
    lambda x: x.sum(1, dtype=torch.float64),
    lambda x: x.std(1, unbiased=False),
    lambda x: x.var(dim=[0], correction=0, keepdim=True),
    lambda x: x.max(),
    lambda x: torch.max(x, Y),
    lambda x: x.argmax(),
    lambda x: x.sort(dim=0, descending=True, stable=True)[1],
    lambda x: x.topk(2)[0],
    lambda x: x.clamp(max=1),
    lambda x: x.clamp(Y - 3, Y),
    lambda x: x.round(decimals=1),
    lambda x: 2**x,
    lambda x: x**2,
    lambda x: 1 - x,
    lambda x: x // 2,
    lambda x: x % 2,
    lambda x: x > 0,
    lambda x: x.masked_fill(Y > 2, -torch.inf),
    lambda x: x.lerp(Y, 0.25),
    lambda x: x.addcmul(Y, Y, value=2),
    lambda x: x[:, 1::2],
    lambda x: x[None].squeeze(),
    lambda x: x.unsqueeze(-1),
    lambda x: x.expand(2, -1, -1),
    lambda x: x.view(torch.int32),
    lambda x: x.to(torch.int8),
    lambda x: x.flatten(),
    lambda x: x.flip(0),
    lambda x: x.roll(1),
    lambda x: x.repeat_interleave(2, dim=1),
    lambda x: x.chunk(2, 1)[1],
    lambda x: x.split([1, 2], 1)[1],
    lambda x: x.unbind()[1],
    lambda x: x.tensor_split(2, 1)[0],
    lambda x: x.tensor_split([2], 1)[0],
    lambda x: x.cumsum(1),
    lambda x: x.triu(1),
    lambda x: x.norm(p=1, dim=0),
    lambda x: x.new_full((2,), 3),
    lambda x: torch.full_like(x, 2, dtype=torch.int32),
    lambda x: torch.stack([x, Y], 2),
    lambda x: torch.einsum("ij,kj->ik", x, Y),
    lambda x: torch.nan_to_num(x, posinf=1.0),
    lambda x: F.pad(x, (1, 2), value=0.5),
    lambda x: F.layer_norm(x, [3], eps=0.1),
    lambda x: F.elu(x, 2),
    lambda x: F.gelu(x, approximate="tanh"),
    lambda x: F.linear(x, Y),
    lambda x: F.mse_loss(x, Y, reduction="sum"),
    lambda x: F.max_pool1d(x, 2),
    lambda x: F.avg_pool1d(x, 2, 1, 1, count_include_pad=False),
]


@pytest.mark.parametrize("core", [False, True])
def test_a_node_that_is_built_again_means_the_same(core):
    rules = """rule again { match (*ys) @ $op(aten.neg(aten.neg(x)), *rest, **attrs)
                            rewrite $op(x, *rest, **attrs) }"""
    program = check(lambda x: [each(torch.neg(-x)) for each in REBUILT], X, rules=rules, core=core)
    left = [
        user for node in program.graph.nodes if node.name.startswith("neg") for user in node.users
    ]
    assert core or {str(node.target) for node in left} == {"aten.neg.default", "aten.pow.Scalar"}
