"""Weights, metadata, the kinds of module, and torch.compile."""

import copy
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import graft.fx
from fx_support import assert_same, calls, check, export, observe

X = torch.linspace(-2, 3, 6).reshape(2, 3)
IMAGE = torch.linspace(-1, 1, 100).reshape(1, 4, 5, 5)


class Gate(torch.nn.Module):
    def forward(self, x):
        return x * torch.sigmoid(x)


def normalized(layer):
    norm = torch.nn.BatchNorm2d(4)
    for each in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        each.data.uniform_(0.5, 2)
    return torch.nn.Sequential(layer, norm, torch.nn.ReLU(inplace=True)).eval()


@pytest.mark.parametrize("core", [False, True])
@pytest.mark.parametrize("options", [{}, {"bias": False, "groups": 2, "stride": 2, "padding": 1}])
def test_a_frozen_batch_norm_is_folded(options, core):
    model = normalized(torch.nn.Conv2d(4, 4, 3, **options))
    weights = copy.deepcopy(model.state_dict())
    program = check(model, IMAGE, frozen=True, core=core)
    assert len(calls(program)) == 2
    assert "1.running_var" not in program.state_dict
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)
    assert_same(observe(model, (IMAGE,)), program.run_decompositions().module(), (IMAGE,))


def test_weights_are_no_constants_unless_they_are_frozen():
    assert "batch_norm" in calls(check(normalized(torch.nn.Conv2d(4, 4, 3)), IMAGE))


@pytest.mark.parametrize("core", [False, True])
def test_a_transposed_convolution_keeps_its_results(core):
    check(normalized(torch.nn.ConvTranspose2d(4, 4, 3)), IMAGE, frozen=True, core=core)


def test_a_weight_that_equals_a_list_stays_a_tensor():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("order", torch.tensor([1, 0]))

        def forward(self, x):
            return x.permute(1, 0)[self.order]

    rules = """enable duplicates
      rule r { match aten.index(aten.permute(x, p), at: const)
               rewrite aten.permute(aten.index_select(x, 1, p), at) }"""
    assert "index_select" in calls(check(Model(), X[:, :2].clone(), rules=rules, frozen=True))


def test_a_graph_module():
    model = normalized(torch.nn.Conv2d(4, 4, 3)).append(Gate())
    module = graft.fx.apply(export(model, IMAGE).module(), frozen=True)
    module.graph.lint()
    assert calls(module) == ["conv2d", "relu_", "silu"]
    assert_same(observe(model, (IMAGE,)), module, (IMAGE,))
    traced = graft.fx.apply(make_fx(Gate())(X))
    assert calls(traced) == ["silu"] and "silu" in traced.code


def test_a_graph_without_operators_gets_a_warning():
    with pytest.warns(graft.RuleWarning, match="torch.export"):
        graft.fx.apply(torch.fx.symbolic_trace(Gate()))
    with pytest.raises(TypeError, match="expected a GraphModule or an ExportedProgram, not Gate"):
        graft.fx.apply(Gate())


def test_a_new_node_has_its_history():
    program = check(torch.nn.Sequential(Gate()), X)
    [silu] = [node for node in program.graph.nodes if node.op == "call_function"]
    assert "x * torch.sigmoid(x)" in silu.meta["stack_trace"]
    assert [path for path, _ in silu.meta["nn_module_stack"].values()] == ["", "0"]
    assert silu.meta["val"].shape == X.shape
    assert [(each.name, each.pass_name) for each in silu.meta["from_node"]] == [
        ("mul", "graft.fuse_silu"),
        ("sigmoid", "graft.fuse_silu"),
    ]


def test_only_a_replacement_shares_memory_with_the_views_of_the_old_value():
    def twice(x):
        return torch.sigmoid(torch.sigmoid(x)).view(6)

    module = make_fx(twice, tracing_mode="fake")(torch.randn(2, 3))
    rule = "rule halves { match aten.sigmoid(x) rewrite aten.tanh(x * 0.5) * 0.5 + 0.5 }"
    graft.fx.apply(module, graft.fx.pack(rule))
    *others, last, view = (
        node.meta["val"].untyped_storage()._cdata for node in list(module.graph.nodes)[:-1]
    )
    assert last == view
    assert len({*others, last}) == 9


def test_a_program_can_be_unflattened():
    model = torch.nn.Sequential(Gate(), Gate())
    program = torch.export.export(model, (X,), preserve_module_call_signature=("0",))
    assert calls(graft.fx.apply(program)) == ["silu", "silu"]
    torch.testing.assert_close(torch.export.unflatten(program)(X), model(X))


def test_find_explain_and_provenance():
    program = export(torch.nn.Sequential(Gate()), X)
    [match] = graft.fx.find("x * aten.sigmoid(x)", program)
    assert match.nodes == ["mul", "sigmoid"]
    assert graft.fx.find('y @ aten.sigmoid(_) where metadata(y, "module") == "0"', program)
    missed = graft.fx.explain("fuse_silu", export(lambda x: x * torch.sigmoid(-x), X))
    assert missed.missed == 1 and "<mark>" in missed._repr_html_()
    assert graft.fx.explain("fuse_silu", program).fired == ["mul"]
    assert "silu" not in calls(program)
    history = graft.fx.run(program, provenance=True).provenance
    assert "fuse_silu" in history.why("mul")


def test_a_notebook_gets_a_picture_of_the_matches():
    program = export(torch.nn.Sequential(Gate()), X)
    picture = ElementTree.fromstring(graft.fx.find("x * aten.sigmoid(x)", program)._repr_svg_())
    labels = " ".join(picture.itertext())
    assert "aten.sigmoid" in labels and "aten.mul" in labels
    assert graft.fx.find("aten.tanh(x)", program)._repr_svg_() is None


def test_a_pass_of_torch_compile():
    rules = "rule r { match aten.sin(x) rewrite aten.cos(x) * tensor([1, 2, 3], f32) }"
    custom = graft.fx.Pass([graft.fx.STANDARD, graft.fx.pack(rules)])
    options = {"post_grad_custom_post_pass": custom, "fx_graph_cache": False}
    compiled = torch.compile(lambda x: Gate()(x).sin(), options=options)
    torch.testing.assert_close(compiled(X), Gate()(X).cos() * torch.tensor([1, 2, 3]))
    texts = [rules, rules, rules.replace("3]", "4]")]
    first, same, other = (graft.fx.Pass(graft.fx.pack(text)).uuid() for text in texts)
    assert first == same != other


def test_the_manual_runs():
    page = (Path(__file__).parents[2] / "docs/fx.md").read_text()
    names = {"__name__": __name__}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert calls(names["program"]) == ["mish"]
