"""No rewrite can be told apart through a write, a view, a stride or a random number."""

import pytest
import torch

import graft.fx
from fx_support import calls, check, export

X = torch.linspace(-2, 3, 6).reshape(2, 3)
CANCEL = "rule cancel { match aten.neg(aten.neg(x)) rewrite x }"
UNCOPY = "rule uncopy { match aten.clone(x) | x * 1 rewrite x }"


def write_between(x):
    view = x.view(-1)
    gate = torch.sigmoid(x)
    view.add_(1)
    return x * gate


def write_after(x):
    view = x.view(-1)
    y = x * torch.sigmoid(x)
    view.add_(1)
    return y


def write_to_the_result(x):
    y = x * torch.sigmoid(x)
    y[0].mul_(2)
    return y + x


def twins_around_a_write(x):
    view = x[0]
    first = x.exp()
    view.zero_()
    return first + x.exp()


def one_twin_is_written(x):
    first, second = x.exp(), x.exp()
    second.add_(1)
    return first * second


def write_through_an_idle_view(x):
    y = x + 1
    y.view(2, 3).add_(1)
    return y * 2


def write_through_an_idle_cast(x):
    y = x + 1
    torch.nn.functional.dropout(y.to(torch.float32), 0.5, False).add_(1)
    return y * 2


def write_through_a_piece(x):
    first = x.exp()
    x.split(1)[1].add_(1)
    return first + x.exp()


def write_to_a_list(x):
    first = x.exp()
    torch._foreach_add_([x], 1)
    return first + x.exp()


def write_without_gradients(x):
    first = x.exp()
    with torch.no_grad():
        x.add_(1)
    return first + x.exp()


@pytest.mark.parametrize("core", [False, True])
@pytest.mark.parametrize(
    ("function", "fuses"),
    [
        (write_between, False),
        (write_after, True),
        (write_to_the_result, True),
        (twins_around_a_write, False),
        (one_twin_is_written, False),
        (write_through_an_idle_view, False),
        (write_through_an_idle_cast, False),
        (write_through_a_piece, False),
        (write_to_a_list, False),
        (write_without_gradients, False),
    ],
)
def test_writes_in_place(function, fuses, core):
    assert ("silu" in calls(check(function, X, core=core))) == fuses


def test_an_operand_is_not_read_after_it_is_written():
    def function(x):
        y = -x
        x.add_(1)
        return (-y).exp()

    assert calls(check(function, X, rules=CANCEL)).count("neg") == 2
    reaching = "rule r { match -y where producer(y) == aten.neg rewrite operands(y)[0] }"
    check(function, X, rules=reaching)
    assert calls(check(lambda x: torch.neg(-x).exp(), X, rules=reaching)) == ["exp"]
    report = graft.fx.explain("cancel", export(function, X), graft.fx.pack(CANCEL))
    assert "add_" in str(report)


def test_an_operand_that_is_written_later_is_copied():
    def function(x):
        y = torch.neg(-x)
        x.add_(1)
        return y * x

    assert calls(check(function, X, rules=CANCEL))[0] == "clone"


def test_a_copy_that_is_written_stays_a_copy():
    def function(x):
        y = x * 1
        y.add_(1)
        return y * x

    assert calls(check(function, X, rules=UNCOPY))[0] == "clone"


def test_two_roots_that_become_one_value_keep_their_own_memory():
    def function(x):
        first, second = x.relu(), x.clamp_min(0)
        first.add_(1)
        return first * second

    rules = """rule r { match aten.relu(x), aten.clamp_min(x, 0)
                        let y = aten.threshold(x, 0, 0) rewrite y, y }"""
    assert calls(check(function, X, rules=rules))[:2] == ["threshold", "clone"]


def test_a_new_value_with_other_strides_is_read_where_it_is_written():
    def function(x):
        y = x.t().contiguous().t().exp()
        view = y[0]
        view.add_(1)
        return y.sin()

    rules = """
      rule a { match aten.exp(aten.t(aten.contiguous(aten.t(x)))) rewrite aten.exp(x) }
      rule b { match aten.sin(x) rewrite aten.cos(x - 1.57079632679) }
    """
    assert {"cos", "clone"} <= set(calls(check(function, X, rules=rules)))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.clone(),
        lambda x: (x * 1).view(-1),
        lambda x: x.t() * 1,
        lambda x: (y := x.exp(), y * 1),
        lambda x: ((y := x.exp()).view(-1), (y * 1).t()),
        lambda x: (x.exp(), x.exp()),
        lambda x: (x.exp()[0], x.exp()[1]),
        lambda x: x.double().float(),
        lambda x: x.view(2, 3),
    ],
)
def test_outputs_share_memory_as_they_did(function):
    casts = "rule casts { match aten.to(aten.to(x: T, dtype=f64), dtype=T) rewrite x }"
    check(function, X, rules=f"{UNCOPY} {casts} enable duplicates")


def test_a_copy_goes_where_nothing_can_tell():
    assert calls(check(lambda x: x.clone().exp().clone(), X, rules=UNCOPY)) == ["exp"]


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("count", torch.ones(3))
        self.register_buffer("step", torch.full((3,), 2.0))

    def forward(self, x):
        y = x + self.count * 2 + self.step * 2
        self.count.add_(self.step)
        return y


@pytest.mark.parametrize("core", [False, True])
def test_a_buffer_that_is_written_is_no_constant(core):
    rules = "rule fold { match w: const * scalar(k) rewrite w * k }"
    program = check(Counter(), X, rules=rules, frozen=True, core=core)
    assert calls(program).count("mul.Tensor") == 1
    module, original = program.module(), Counter()
    for _ in range(3):
        torch.testing.assert_close(module(X), original(X))


def test_a_batch_norm_in_training_keeps_its_statistics():
    class Twice(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = torch.nn.BatchNorm1d(3)

        def forward(self, x):
            self.norm(x)
            return self.norm(x) + self.norm.running_mean

    assert calls(check(Twice(), X, frozen=True)).count("batch_norm") == 2


def test_random_operators_are_neither_merged_nor_dropped():
    def function(x):
        torch.rand(3)
        dropped = [torch.nn.functional.dropout(x, 0.5) for _ in range(2)]
        return torch.rand_like(x) - torch.rand_like(x) + dropped[0] - dropped[1]

    assert calls(check(function, X)) == calls(export(function, X))


def test_a_rule_can_drop_and_build_random_operators():
    rules = """
      enable duplicates
      rule no_dropout { match aten.dropout(x, _, true) rewrite x }
      rule noise { match aten.relu(x) rewrite x + aten.rand([3]) - aten.rand([3]) }
    """
    program = export(lambda x: torch.nn.functional.dropout(x, 0.5).relu(), X)
    graft.fx.apply(program, graft.fx.pack(rules))
    assert sorted(calls(program)) == ["add.Tensor", "rand", "rand", "sub.Tensor"]


def test_a_view_still_finds_its_strides():
    rules = "rule loosen { match aten.contiguous(x) rewrite x }"
    check(lambda x: x.t().contiguous().view(-1) + 1, X, rules=rules)
    rules += " rule flat { match aten.view(x, s) + k rewrite aten.view(x + k, s) }"
    check(lambda x: x.t().contiguous().view(-1) + 1, X, rules=rules)


def test_strides_that_nothing_sees_cost_no_copy():
    rules = """rule turn { match aten.exp(x)
                           rewrite aten.t(aten.exp2(aten.contiguous(aten.t(x / 0.69314718)))) }"""
    program = check(lambda x: x.exp().transpose(0, 1).contiguous().view(-1), X, rules=rules)
    assert "exp2" in calls(program) and "clone" not in calls(program)


def test_an_output_keeps_its_strides():
    x = torch.randn(1, 3, 2, 2).contiguous(memory_format=torch.channels_last)
    rules = "rule dense { match aten.relu(x) rewrite aten.clamp_min(aten.contiguous(x), 0) }"
    assert check(torch.relu, x, rules=rules).module()(x).stride() == x.stride()


def test_as_strided_reads_the_same_memory():
    check(lambda x: (x[1] * 1).as_strided([2], [1], 1) + 1, X, rules=UNCOPY)
