"""Exports a program, rewrites it, and holds the result against the original."""

import copy
import io

import torch
from torch.utils._pytree import tree_leaves

import graft.fx


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def export(model, *inputs, dynamic=None):
    if not isinstance(model, torch.nn.Module):
        model, dynamic = Function(model), dynamic and (dynamic,)
    return torch.export.export(model, copy.deepcopy(inputs), dynamic_shapes=dynamic)


def calls(program):
    return [
        str(node.target).removeprefix("aten.").removesuffix(".default")
        for node in program.graph.nodes
        if node.op == "call_function" and "_assert" not in str(node.target)
    ]


def observe(module, inputs):
    """The results, the inputs afterwards, and which of them share memory."""
    inputs = copy.deepcopy(inputs)
    torch.manual_seed(1)
    with torch.no_grad():
        values = tree_leaves((module(*inputs), inputs))
    tensors = [each for each in values if isinstance(each, torch.Tensor)]
    memories = [each.untyped_storage().data_ptr() for each in tensors]
    return values, [memories.index(each) for each in memories]


def assert_same(expected, module, inputs, **tolerance):
    values, sharing = observe(module, inputs)
    torch.testing.assert_close(values, expected[0], **tolerance)
    assert sharing == expected[1]


def reloaded(program):
    file = io.BytesIO()
    torch.export.save(program, file)
    return torch.export.load(file)


def check(model, *inputs, rules=None, dynamic=None, others=(), core=False, **options):
    """Gives the rewritten program. `others` are further inputs, of other sizes."""
    program = export(model, *inputs, dynamic=dynamic)
    if core:
        program = program.run_decompositions()
    feeds = [inputs, *others]
    expected = [observe(copy.deepcopy(program.module()), feed) for feed in feeds]
    result = graft.fx.run(program, graft.fx.pack(rules) if rules else graft.fx.STANDARD, **options)
    assert not result.warnings
    program.graph.lint()
    program.validate()
    for module in (program.module(), reloaded(program).module()):
        for wanted, feed in zip(expected, feeds, strict=True):
            assert_same(wanted, copy.deepcopy(module), feed)
    return program
