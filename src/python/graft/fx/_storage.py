"""Which values of a graph are written in place after they are made."""

from typing import Any

import torch
from torch._ops import HigherOrderOperator, OpOverload
from torch.fx import Graph, GraphModule, Node

from graft.fx._schemas import Operator

# These can read all of their operand's memory, so they count as writes, which keep it as it is.
READS_STORAGE = (
    "aten.as_strided",
    "aten.as_strided_copy",
    "aten.as_strided_scatter",
    "aten._reshape_alias",
)


def arguments_of(node: Node) -> list[tuple[Any, Any]]:
    """Each argument that an operator's node gives, with its entry in the schema."""
    schema = node.target._schema.arguments
    named = [(each, node.kwargs[each.name]) for each in schema if each.name in node.kwargs]
    return [*zip(schema, node.args, strict=False), *named]


def bodies_of(node: Node) -> list[GraphModule]:
    owner = node.graph.owning_module
    named = [each for each in node.all_input_nodes if each.op == "get_attr" and owner is not None]
    found = [getattr(owner, each.target, None) for each in named]
    return [each for each in found if isinstance(each, GraphModule)]


def _nodes_in(argument: Any) -> list[Node]:
    found: list[Node] = []
    torch.fx.map_arg(argument, found.append)
    return found


def written_by(node: Node) -> list[Node]:
    """A call without a schema may write anything that it is given."""
    target = node.target
    if isinstance(target, OpOverload):
        if target._schema.name.replace("::", ".") in READS_STORAGE:
            return _nodes_in(node.args[:1])
        # In training, a batch norm updates its statistics, though its schema does not say so.
        is_norm = "_norm" in target.__name__ and "running_mean" in str(target._schema)
        if not target._schema.is_mutable and not is_norm:
            return []
        given = arguments_of(node)
        trains = any(
            each.name in ("training", "use_input_stats") and value for each, value in given
        )
        return [
            written
            for each, value in given
            if (each.alias_info and each.alias_info.is_write)
            or (trains and "running_" in each.name)
            for written in _nodes_in(value)
        ]
    if isinstance(target, HigherOrderOperator) and (bodies := bodies_of(node)):
        writes = any(written_by(inner) for body in bodies for inner in body.graph.nodes)
        return node.all_input_nodes if writes else []
    is_size = isinstance(node.meta.get("val"), torch.SymInt | torch.SymBool | torch.SymFloat)
    is_call = node.op.startswith("call") and getattr(target, "__name__", "") != "getitem"
    return node.all_input_nodes if is_call and not is_size else []


def _viewed_by(node: Node, operators: dict[str, Operator]) -> list[Node]:
    if not isinstance(node.target, OpOverload):
        return node.all_input_nodes if node.op != "output" else []
    op = operators.get(node.target._schema.name.replace("::", "."))
    if op is None or node.target._schema.is_mutable:
        return node.all_input_nodes if op is None else written_by(node)
    return _nodes_in(node.args[: 2 if op.name == "aten.einsum" else 1]) if op.aliases else []


def mutated_nodes(graph: Graph, operators: dict[str, Operator], writers: list[Node]) -> set[Node]:
    """`writers` holds each node that may write, and may hold others."""
    written = {node: targets for node in writers if (targets := written_by(node))}
    if not written:
        return set()
    parents: dict[Any, Any] = {}

    def memory(item: Any) -> Any:
        while (parent := parents.setdefault(item, item)) != item:
            parents[item] = item = parents.setdefault(parent, parent)
        return item

    for node in graph.nodes:
        shared: list[Any] = _viewed_by(node, operators)
        if node.op == "get_attr":
            shared = [node.target]
        if (
            isinstance(value := node.meta.get("val"), torch.Tensor)
            and value.layout == torch.strided
        ):
            shared = [*shared, value.untyped_storage()._cdata]
        for other in shared:
            parents[memory(other)] = memory(node)

    mutated: set[Node] = set()
    written_later: set[Any] = set()
    for node in reversed(graph.nodes):
        if memory(node) in written_later:
            mutated.add(node)
        written_later.update(map(memory, written.get(node, ())))
    return mutated
