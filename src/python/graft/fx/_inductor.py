"""Inductor decomposes its graph before a custom pass, and takes no larger operator afterwards."""

from typing import Any

from torch._inductor.lowering import lowerings
from torch._inductor.pattern_matcher import fwd_only
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx import Node, map_arg


def decompose(node: Node, mode: FakeTensorMode) -> None:
    """Writes a new node with the operators that Inductor would have used for it."""
    if getattr(node.target, "namespace", None) != "aten" or node.target in lowerings:
        return
    graph, inputs = node.graph, node.all_input_nodes

    def call(*values: Any) -> Any:
        given = dict(zip(inputs, values, strict=True))
        arguments, keywords = map_arg((node.args, node.kwargs), given.get)
        return node.target(*arguments, **keywords)

    with mode:
        traced = fwd_only(call, [each.meta["val"] for each in inputs]).graph
    for each in traced.nodes:
        each.meta = node.meta | {"val": each.meta.get("val")}
    copies = dict(zip(traced.find_nodes(op="placeholder"), inputs, strict=True))
    with graph.inserting_before(node):
        made = graph.graph_copy(traced, copies)
    if isinstance(made, Node):
        node.replace_all_uses_with(made)
    for reader in list(node.users):
        reader.replace_all_uses_with(made[reader.args[1]])
        graph.erase_node(reader)
    graph.erase_node(node)
