"""Moves the nodes of a motif into a function, or into the body of an If or a Loop."""

from collections.abc import Sequence

import onnx
from onnx import helper

from .builder import Builder, Value
from .dims import require
from .operators import BOOL, I64
from .spellings import size, squeeze

DOMAIN = "local"


def declared(x: Value) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(x.name, x.dtype, None)


def free_names(nodes: Sequence[onnx.NodeProto]) -> list[str]:
    defined = {"", *(name for node in nodes for name in node.output)}
    return list(dict.fromkeys(n for node in nodes for n in node.input if n not in defined))


def as_function(g: Builder, body: list[onnx.NodeProto], y: Value) -> Value:
    """Some attributes are handed in by the call, or are the function's defaults."""
    name, parameters = g.name(), free_names(body)
    call = helper.make_node(name, parameters, [g.name()], domain=DOMAIN)
    opsets = [helper.make_opsetid("", g.opset), helper.make_opsetid("com.microsoft", 1)]
    handed, defaults = [], []
    for attribute in [a for node in body for a in node.attribute if g.chance(0.3)]:
        outer = onnx.AttributeProto()
        outer.CopyFrom(attribute)
        outer.name = g.name()
        reference = onnx.AttributeProto(
            name=attribute.name, type=outer.type, ref_attr_name=outer.name
        )
        attribute.CopyFrom(reference)
        if g.chance(0.7):
            call.attribute.append(outer)
            handed.append(outer.name)
        else:
            defaults.append(outer)
    g.functions.append(
        helper.make_function(DOMAIN, name, parameters, [y.name], body, opsets, handed, defaults)
    )
    g.nodes.append(call)
    return g.value(call.output[0], y.dtype, y.shape, y.exact)


def condition(g: Builder, y: Value) -> Value:
    if y.shape and g.chance(0.3):
        return g.binary("Greater", squeeze(g, size(g, g.pick(*y.shape)), [0]), g.constant(1), BOOL)
    return g.constant(g.chance(), BOOL) if g.chance() else g.input(BOOL, [])


def as_branches(g: Builder, body: list[onnx.NodeProto], y: Value) -> Value:
    """Both branches use the same names, and the second goes on to change its result."""
    start = len(g.nodes)
    changed = g.op("Not", y) if y.dtype == BOOL else g.op("Add", y, y)
    g.computed.pop()
    longer = helper.make_graph(body + g.nodes[start:], "longer", [], [declared(changed)])
    del g.nodes[start:]
    plain = helper.make_graph(body, "plain", [], [declared(y)])
    (name,) = g.node("If", [condition(g, y)], 1, then_branch=plain, else_branch=longer)
    return g.value(name, y.dtype, y.shape)


def as_loop(g: Builder, body: list[onnx.NodeProto], y: Value) -> Value:
    """The body carries the motif's operand if its result can take that place."""
    read = free_names(body)
    alike = [x for x in g.inputs if x.name in read and (x.dtype, x.shape) == (y.dtype, y.shape)]
    # A second trip would round or compare what is no longer exact.
    trips = g.pick(1, 2) if y.exact else 1
    first, carried = g.pick(*alike), Value(g, g.name(), y.dtype, y.shape)
    for node in body:
        node.input[:] = [carried.name if name == first.name else name for name in node.input]
    count, going, still = g.name(), g.name(), g.name()
    scalars = [helper.make_tensor_value_info(n, t, []) for n, t in [(count, I64), (going, BOOL)]]
    graph = helper.make_graph(
        [*body, helper.make_node("Identity", [going], [still])],
        "body",
        [*scalars, helper.make_tensor_value_info(carried.name, y.dtype, [None] * y.rank)],
        [helper.make_tensor_value_info(still, BOOL, []), declared(y)],
    )
    (name,) = g.node("Loop", [g.constant(trips), g.constant(True, BOOL), first], 1, body=graph)
    return g.value(name, y.dtype, y.shape, y.exact)


def nested(g: Builder, start: int, y: Value) -> Value:
    """y, computed by the nodes from `start` on, which move out of the main graph."""
    body = g.nodes[start:]
    hidden = {name for node in body for name in node.output}
    require(y.name in hidden)
    del g.nodes[start:]
    g.computed = [x for x in g.computed if x.name not in hidden]
    g.results = [x for x in g.results if x.name not in hidden]
    g.weights = [(kind, x) for kind, x in g.weights if x.name not in hidden]
    return g.pick(as_function, as_branches, as_branches, as_loop)(g, body, y)
