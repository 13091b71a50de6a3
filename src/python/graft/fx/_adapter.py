"""The host: it describes a module's graphs, and repeats in them what the rules did."""

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.fx.node import map_aggregate
from torch.fx.traceback import NodeSource, NodeSourceAction
from torch.utils._mode_utils import no_dispatch

from graft import host
from graft._native import Tensor
from graft.fx import _calls, _storage
from graft.fx._describe import CHECK, Description, Plain, Result
from graft.fx._kernels import Kernels
from graft.fx._program import Program
from graft.fx._schemas import DTYPES

aten = torch.ops.aten
_KEPT = ("stack_trace", "nn_module_stack", "torch_fn", "source_fn_stack", "custom")
_ACTIONS = [NodeSourceAction.CREATE, NodeSourceAction.REPLACE]


def _graphs(graph: Graph) -> Iterator[Graph]:
    """With the bodies of higher-order operators. Under autocast, types follow other rules."""
    yield graph
    for node in {user for each in graph.find_nodes(op="get_attr") for user in each.users}:
        if getattr(node.target, "__name__", "") != "wrap_with_autocast" or not node.args[2]:
            for body in _storage.bodies_of(node):
                yield from _graphs(body.graph)


@functools.lru_cache(maxsize=4096)
def _gives_several(target: Any) -> bool:
    if not isinstance(target, OpOverload):
        return False
    returned = target._schema.returns
    return len(returned) > 1 or str(returned[0].type).startswith("List")


def _is_static(value: Any) -> bool:
    is_dense = isinstance(value, torch.Tensor) and value.layout == torch.strided
    return is_dense and not value._has_symbolic_sizes_strides


def _layout(value: Any) -> tuple[Any, ...] | None:
    if not _is_static(value):
        return None
    return value.shape, value.stride(), value.dtype, getattr(value, "fake_device", None)


def _is_laid_out_alike(a: torch.Tensor, b: torch.Tensor) -> bool:
    if _is_static(a) and _is_static(b) and a.stride() == b.stride():
        return True
    return a.layout != torch.strided or all(
        statically_known_true(size <= 1) or statically_known_true(own == other)
        for size, own, other in zip(a.shape, a.stride(), b.stride(), strict=True)
    )


def _turns_before_a_copy(node: Node) -> list[Node] | None:
    """The transposes that lead from it to `contiguous`, if nothing else can see its strides."""
    turns = []
    for user in node.users:
        if (
            user.target in (aten.transpose.int, aten.permute.default)
            and (later := _turns_before_a_copy(user)) is not None
        ):
            turns += [user, *later]
        elif user.target is not aten.contiguous.default:
            return None
    return turns


class Adapter(host.Host):
    def __init__(self, program: Program, dialect: host.Dialect, kernels: Kernels) -> None:
        self.dialect = dialect
        self.program = program
        self.has_operators = False
        self.kernels = kernels
        self.created: list[Node] = []
        self._tensors: dict[tuple[int, Graph], Node] = {}
        self._fakes: dict[Any, Any] = {}
        self._changed: set[Graph] = set()
        self._stale: list[Node] = []
        self._mutated: set[Node] = set()

    def describe(self) -> Iterator[host.Region]:
        for graph in dict.fromkeys(_graphs(self.program.graph)):
            frozen = self.program.frozen_tensors() if graph is self.program.graph else {}
            description = Description(graph, self.kernels, frozen)
            self.has_operators |= description.has_operators
            self._mutated |= description.mutated
            yield description.region

    def _owns_memory(self, target: Any) -> bool:
        op = self.kernels.operators.get(str(target).rpartition(".")[0])
        return op is not None and not op.aliases

    def _fake_result(self, target: Any, arguments: Any, keywords: Any, old: Any = None) -> Any:
        """Faking a call is slow, so a new tensor is made like the one that an equal call gave. If
        the value `old` that it replaces is like that too, it serves, and its views stay views."""
        values: list[Any] = []

        def layout_of(argument: Any) -> Any:
            if not isinstance(argument, Node):
                # The text tells 1 from 1.0 and True.
                return repr(argument)
            values.append(value := argument.meta.get("val"))
            return _layout(value) or argument

        key = (id(target), map_aggregate(arguments, layout_of), map_aggregate(keywords, layout_of))
        if any(value is None for value in values):
            return None
        if (known := self._fakes.get(key)) is not None:
            if (
                isinstance(old, Node)
                and _layout(old.meta.get("val")) == known
                and self._owns_memory(old.target)
            ):
                return old.meta["val"]
            shape, strides, dtype, device = known
            with no_dispatch():
                empty = torch.empty_strided(shape, strides, dtype=dtype, device="meta")
                return FakeTensor(self.kernels.mode, empty, device)
        with self.kernels.faking():
            arguments, keywords = torch.fx.map_arg((arguments, keywords), _calls.value_of)
            found = target(*arguments, **keywords)
        if isinstance(found, FakeTensor) and self._owns_memory(target):
            self._fakes[key] = _layout(found)
        return found

    def _emit(self, before: Node, meta: dict[str, Any], old: Any = None) -> _calls.Emit:
        def emit(target: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Node:
            try:
                value = self._fake_result(target, tuple(arguments), keywords, old)
            except (RuntimeError, ValueError):
                if target not in (aten.view.default, aten._unsafe_view.default):
                    raise
                # A rule cannot know the strides, which may allow no view.
                return emit(aten.reshape.default, arguments, keywords)
            with before.graph.inserting_before(before):
                node = before.graph.call_function(target, tuple(arguments), keywords)
            node.meta.update(meta)
            if value is not None:
                node.meta["val"] = value
            self.created.append(node)
            return node

        self._changed.add(before.graph)
        return emit

    def _spelled_out(self, tensor: torch.Tensor, graph: Graph) -> Node:
        """A body of an exported program cannot hold a tensor."""
        emit = self._emit(next(each for each in graph.nodes if each.op != "placeholder"), {})
        options = {"dtype": tensor.dtype, "device": tensor.device}
        with _calls.real_tensors():
            runs = [list(run) for _, run in itertools.groupby(tensor.flatten().tolist(), repr)]
        pieces = [emit(aten.full.default, ([len(run)], run[0]), options) for run in runs]
        joined = emit(
            aten.cat.default, (pieces or [emit(aten.empty.memory_format, ([0],), options)],), {}
        )
        return emit(aten.view.default, (joined, list(tensor.shape)), {})

    def _stored(self, key: Node | Plain | Tensor, graph: Graph, like: Any) -> Node:
        """The node for a constant that must be a tensor."""
        if isinstance(key, Node):
            return key
        if (id(key), graph) not in self._tensors:
            with _calls.real_tensors():
                real = (
                    torch.tensor(key.value, dtype=DTYPES[key.dtype])
                    if isinstance(key, Plain)
                    else _calls.to_torch(key)
                )
                real = real.to(getattr(like, "device", self.kernels.device))
            if self.program.exported and graph is not self.program.graph:
                made = self._spelled_out(real, graph)
            else:
                made = self.program.add_constant(real, graph, self.kernels.mode)
                self.created.append(made)
            self._tensors[id(key), graph] = made
        return self._tensors[id(key), graph]

    def _argument(self, key: Any) -> Any:
        if isinstance(key, Plain):
            return key.value
        if not isinstance(key, Result):
            return key
        if not key.readers:
            emit = self._emit(
                key.node.next,
                {name: key.node.meta[name] for name in _KEPT if name in key.node.meta},
            )
            key.readers.append(emit(operator.getitem, (key.node, key.position), {}))
        return key.readers[0]

    def create_constant(self, tensor: Tensor) -> Tensor:
        """Only its user can tell whether it is a number, a list or a tensor."""
        return tensor

    def create_node(self, node: host.NewNode) -> list[Any]:
        sources = [each for each in node.sources if isinstance(each, Node)]
        before = node.before.user if isinstance(node.before, Plain) else node.before
        meta = {
            name: each.meta[name]
            for each in reversed(sources)
            for name in _KEPT
            if name in each.meta
        }
        meta["from_node"] = [NodeSource(each, f"graft.{node.rule}", _ACTIONS) for each in sources]
        like = sources[0].meta.get("val") if sources else None
        # Equal constants are one value, so the key of one may be that of a list or of a weight.
        pairs = list(zip(node.operands, node.constants, strict=True))
        keys = {id(tensor): key for key, tensor in pairs}
        made = _calls.call(
            self.kernels.operators.get(node.op, node.op),
            [self._argument(key) if tensor is None else tensor for key, tensor in pairs],
            node.attributes,
            len(node.types),
            self._emit(before or node.region.output_node(), meta, *node.replaced[:1]),
            lambda tensor: self._stored(keys[id(tensor)], node.region, like),
        )
        if isinstance(made, Node) and _gives_several(made.target):
            return [Result(made, i) for i in range(len(node.types))]
        return [made if isinstance(made, Node) else Plain(made)]

    def _laid_out_like(self, old: Node, new: Node) -> Node:
        """A `view` further on, or the graph's caller, may depend on the old value's strides."""
        was, now = old.meta.get("val"), new.meta.get("val")
        if was is now or not isinstance(was, torch.Tensor) or not isinstance(now, torch.Tensor):
            return new
        is_written = old in self._mutated
        is_shifted = is_written and not statically_known_true(
            was.storage_offset() == now.storage_offset()
        )
        if was.device == now.device and not is_shifted:
            if _is_laid_out_alike(was, now):
                return new
            if not is_written and (turns := _turns_before_a_copy(old)) is not None:
                self._stale += turns
                return new
        # The writes will go to the copy, so all that read the new value must read the copy.
        readers = list(new.users) if is_written else []
        first = min([*old.users, *readers], default=old.graph.output_node())
        original = new
        emit = self._emit(first, {name: old.meta[name] for name in _KEPT if name in old.meta})
        if was.device != now.device:
            new = emit(aten._to_copy.default, (new,), {"device": was.device})
        order = list(was.dim_order())
        if order != sorted(order):
            new = emit(aten.permute.default, (new, order), {})
        new = emit(aten.clone.default, (new,), {"memory_format": torch.contiguous_format})
        if order != sorted(order):
            new = emit(aten.permute.default, (new, [order.index(i) for i in sorted(order)]), {})
        for reader in readers:
            reader.replace_input_with(original, new)
        return new

    def replace(self, old: Any, new: Any) -> None:
        # A number or a list is only ever replaced by an equal one.
        if isinstance(old, Plain):
            return
        for node in old.readers if isinstance(old, Result) else [old]:
            self._changed.add(node.graph)
            value = node.meta.get("val")
            made = self._argument(new)
            if isinstance(value, torch.Tensor) and not isinstance(made, Node):
                made = self._stored(new, node.graph, value)
            elif isinstance(made, Tensor):
                made = made.tolist()
            if isinstance(made, Node):
                made = self._laid_out_like(node, made)
                node.replace_all_uses_with(made)
                self.program.renamed[node.name] = made.name
                continue
            for user in list(node.users):
                user.args, user.kwargs = torch.fx.map_arg(
                    (user.args, user.kwargs),
                    lambda each: made if each is node else each,  # noqa: B023
                )

    def erase_node(self, node: Any) -> None:
        if isinstance(node, Plain):
            return
        for user in list(node.users):
            if user.target is CHECK or user.target is operator.getitem:
                self.erase_node(user)
        self._changed.add(node.graph)
        node.graph.erase_node(node)

    def discard(self) -> None:
        """Takes back the new nodes, after PyTorch has refused one of them."""
        for node in reversed(self.created):
            if not node.users and not node._erased:
                self.program.drop(node)

    def finish(self) -> None:
        for node in self._stale:
            if not node._erased:
                node.meta["val"] = self._fake_result(node.target, node.args, node.kwargs)
        for node in reversed(self.created):
            if (
                not node.users
                and not node._erased
                and isinstance(node.meta.get("val"), torch.SymInt)
            ):
                node.graph.erase_node(node)
        if self._changed:
            self.program.finish(self._changed)
