"""A graph of torch.fx as a region for the engine."""

import operator
import struct
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch._ops import OpOverload
from torch.fx import Graph, Node

from graft import host
from graft.fx import _calls, _storage
from graft.fx._kernels import Kernels
from graft.fx._schemas import DTYPE_NAMES, REQUIRED, Operator, Parameter, is_default, to_attribute

# Export puts one before each cast. It is no reason to keep the value that it checks.
CHECK = torch.ops.aten._assert_tensor_metadata.default
_SIZES = (torch.SymInt, torch.SymBool, torch.SymFloat)


@dataclass(eq=False)
class Plain:
    """The key of a number or a list among the arguments of nodes. A list with symbolic sizes
    is a node to the engine, which stands just before its first `user`."""

    value: Any
    user: Node | None = None
    dtype: str = "i64"

    def __str__(self) -> str:
        return str(self.value)


@dataclass(eq=False)
class Result:
    """The key of one of a node's several results, with the `getitem` nodes that read it."""

    node: Node
    position: int
    readers: list[Node] = field(default_factory=list)


class _Layout(NamedTuple):
    """Where the arguments of one overload go."""

    op: Operator
    positional: list[str]
    # Each parameter of the overload, with the declared one and its place among the inputs or None.
    places: list[tuple[Parameter, Parameter, int | None]]
    # From this many positional arguments on, the defaults of the others mean nothing to a rule.
    essential: int
    writes: bool
    is_random: bool


class _OpaqueError(Exception):
    """The node has an argument that rules cannot see."""


def _layout(target: OpOverload, operators: dict[str, Operator]) -> _Layout | None:
    op = operators.get(target._schema.name.replace("::", "."))
    overloads = (
        [each for each in op.overloads if each.name == target._schema.overload_name] if op else []
    )
    if op is None or not overloads:
        return None
    positions = {each.name: i for i, each in enumerate(op.inputs)}
    declared = {each.name: each for each in (*op.inputs, *op.attributes)}
    own = overloads[0].parameters
    essential = [
        i + 1
        for i, each in enumerate(own)
        if not is_default(each.default, declared[each.name])
        and not (each.default is None and declared[each.name].default in (None, REQUIRED))
    ]
    return _Layout(
        op,
        [each.name for each in own],
        [(each, declared[each.name], positions.get(each.name)) for each in own],
        max(essential, default=0),
        overloads[0].writes or "running_mean" in declared or op.name in _storage.READS_STORAGE,
        overloads[0].is_random,
    )


def _draws(node: Node, layout: _Layout) -> bool:
    """Dropout and attention are tagged as random, but need not be."""
    given = dict(zip(layout.positional, node.args, strict=False), **node.kwargs)
    for each, _, _ in layout.places:
        if each.name in ("train", "dropout_p") and given.get(each.name, each.default) in (
            False,
            0.0,
        ):
            return False
    return True


class Description:
    def __init__(self, graph: Graph, kernels: Kernels, frozen: dict[Node, torch.Tensor]) -> None:
        self.kernels = kernels
        self.has_operators = False
        self._inputs: dict[Any, host.Type | None] = {}
        self._constants: dict[Any, Any] = {}
        self._nodes: list[host.Node] = []
        self._results: dict[Node, Result] = {}
        self._literals: dict[str, Plain] = {}
        self._layouts: dict[int, _Layout | None] = {}
        self._writers: list[Node] = []

        outputs = []
        for node in graph.nodes:
            self._current = node
            if node.op == "output":
                outputs = self._keys(node)
            elif node.op in ("placeholder", "get_attr"):
                self._inputs[node] = kernels.type_of(node.meta.get("val"))
            elif node not in self._results and node.target is not CHECK:
                self._add(node)

        self.mutated = mutated = _storage.mutated_nodes(graph, kernels.operators, self._writers)
        for node, tensor in frozen.items():
            # A constant of these types would be taken for a number.
            is_number = tensor.dim() == 0 and tensor.dtype in (
                torch.float64,
                torch.int64,
                torch.bool,
            )
            if node not in mutated and tensor.dtype in DTYPE_NAMES and not is_number:
                del self._inputs[node]
                self._constants[node] = _calls.to_constant(tensor)
        values = (
            [*self._inputs, *(each for node in self._nodes for each in node.results)]
            if mutated
            else []
        )
        written = [each for each in values if getattr(each, "node", each) in mutated]
        self.region = host.Region(
            graph, self._inputs, self._constants, self._nodes, outputs, written
        )

    def _keys(self, node: Node) -> list[Any]:
        return [self._results.get(each, each) for each in node.all_input_nodes]

    def _operand(self, argument: Any) -> Any:
        if isinstance(argument, Node):
            return self._results.get(argument, argument)
        if argument is None:
            return None
        is_list = isinstance(argument, list | tuple)
        items = argument if is_list else [argument]
        # The text tells 1 from 1.0 and True, and 0.0 from -0.0.
        text = repr(list(items) if is_list else argument)
        if text in self._literals:
            return self._literals[text]
        if is_list and any(isinstance(each, Node) for each in items):
            key = self._literals[text] = Plain(list(items), self._current)
            kind = self.kernels.type_of(list(map(_calls.value_of, items)))
            self._nodes.append(
                host.Node(key, "python.list", list(map(self._operand, items)), (key,), (kind,))
            )
            return key
        kinds = set(map(type, items))
        dtype, code = (
            ("f64", "d") if float in kinds else ("bool", "?") if kinds == {bool} else ("i64", "q")
        )
        try:
            data = struct.pack(f"={len(items)}{code}", *items)
        except struct.error as error:
            raise _OpaqueError from error
        key = self._literals[text] = Plain(list(items) if is_list else argument, dtype=dtype)
        self._constants[key] = host.Constant(dtype, (len(items),) if is_list else (), data)
        return key

    def _arguments(self, layout: _Layout, node: Node) -> tuple[list[Any], dict[str, Any]]:
        operands: list[Any] = []
        attributes = {}
        positional, keywords = node.args, node.kwargs
        places = layout.places
        if not keywords:
            places = places[: max(len(positional), layout.essential)]
        for i, (each, declared, position) in enumerate(places):
            is_given = i < len(positional)
            argument = positional[i] if is_given else keywords.get(each.name, each.default)
            if type(argument) is Node and each.kind == "tensors":
                raise _OpaqueError
            if type(argument) is Node and position == len(operands):
                operands.append(self._results.get(argument, argument))
                continue
            # To a rule, an absent argument stands for its default.
            if argument is REQUIRED or (
                argument is None and declared.default not in (None, REQUIRED)
            ):
                raise _OpaqueError
            if argument is None or is_default(argument, declared):
                continue
            if position is not None:
                keys = (
                    list(map(self._operand, argument))
                    if each.kind == "tensors"
                    else [self._operand(argument)]
                )
                operands += [None] * (position + len(keys) - len(operands))
                operands[position : position + len(keys)] = keys
            elif isinstance(argument, torch.dtype) and argument in DTYPE_NAMES:
                attributes[each.name] = host.DType(DTYPE_NAMES[argument])
            else:
                attributes[each.name] = argument = to_attribute(argument)
                items = argument if isinstance(argument, list | tuple) else [argument]
                if not all(isinstance(item, int | float | str) for item in items):
                    raise _OpaqueError
        return operands, attributes

    def _several_results(self, node: Node, count: int) -> list[Result]:
        results = [Result(node, i) for i in range(count)]
        if not all(
            user.target is operator.getitem and isinstance(user.args[1], int) for user in node.users
        ):
            raise _OpaqueError
        for user in node.users:
            results[user.args[1]].readers.append(user)
            self._results[user] = results[user.args[1]]
        return results

    def _add_operator(self, node: Node, layout: _Layout) -> None:
        operands, attributes = self._arguments(layout, node)
        value = node.meta.get("val")
        results: list[Any] = [node]
        values = [value]
        if isinstance(value, (list, tuple)):
            results, values = self._several_results(node, len(value)), list(value)
        elif value is None and any(user.target is operator.getitem for user in node.users):
            raise _OpaqueError
        writes = layout.writes and bool(_storage.written_by(node))
        if writes:
            self._writers.append(node)
        metadata = {}
        if trace := node.meta.get("stack_trace"):
            metadata["stack_trace"] = trace
        if stack := node.meta.get("nn_module_stack"):
            metadata["module"] = str(next(reversed(stack.values()))[0])
        # Drawing a random number writes the generator's state.
        writes = writes or (layout.is_random and _draws(node, layout))
        # A node that gives a size its name must stay for as long as the name is used.
        writes = writes or bool(node.meta.get("unbacked_bindings"))
        types = list(map(self.kernels.type_of, values))
        self._nodes.append(
            host.Node(
                node,
                layout.op.name,
                operands,
                results,
                types,
                attributes,
                node.name,
                metadata,
                False,
                writes,
            )
        )
        self.has_operators = True

    def _add(self, node: Node) -> None:
        target = node.target
        if isinstance(target, OpOverload):
            # An overload's own hash is computed in Python.
            if id(target) not in self._layouts:
                self._layouts[id(target)] = _layout(target, self.kernels.operators)
            if layout := self._layouts[id(target)]:
                try:
                    return self._add_operator(node, layout)
                except _OpaqueError:
                    pass
        self._writers.append(node)
        value = node.meta.get("val")
        types = (self.kernels.type_of(value),)
        if isinstance(value, _SIZES) and (
            not isinstance(target, OpOverload) or target.__name__.startswith("sym_")
        ):
            op, attributes = "python.size", {"expression": str(value)}
        else:
            # The engine takes an operator that nothing declares to have any effect.
            op, attributes = (
                "opaque." + getattr(target, "__name__", str(target)).replace(".", "_"),
                {},
            )
        self._nodes.append(
            host.Node(node, op, self._keys(node), (node,), types, attributes, node.name)
        )
