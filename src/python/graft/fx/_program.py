"""What lies around a graph: a module's weights, and an exported program's signature."""

import itertools
import operator
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, InputSpec, TensorArgument
from torch.fx import Graph, GraphModule, Node

_WEIGHTS = (InputKind.PARAMETER, InputKind.BUFFER, InputKind.CONSTANT_TENSOR)


class Program:
    def __init__(self, given: Any, frozen: bool) -> None:
        if not isinstance(given, ExportedProgram | GraphModule | Graph):
            raise TypeError(
                f"expected a GraphModule or an ExportedProgram, not {type(given).__name__}"
            )
        self.exported = given if isinstance(given, ExportedProgram) else None
        self.graph: Graph = given if isinstance(given, Graph) else given.graph
        self._recompiles = not isinstance(given, Graph)
        self._frozen = frozen
        self._constants: list[Node] = []
        self._numbers = itertools.count()
        self.renamed: dict[str, str] = {}
        specs = self.exported.graph_signature.input_specs if self.exported else []
        self._specs = {spec.arg.name: spec for spec in specs}

    def frozen_tensors(self) -> dict[Node, torch.Tensor]:
        if not self._frozen:
            return {}
        found = {}
        if self.exported:
            stored, specs = {**self.exported.state_dict, **self.exported.constants}, self._specs
            # A functional program gives a buffer's next value as an output.
            changing = {spec.target for spec in self.exported.graph_signature.output_specs}
            for node in self.graph.find_nodes(op="placeholder"):
                if specs[node.name].kind in _WEIGHTS and specs[node.name].target not in changing:
                    found[node] = stored[specs[node.name].target]
        for node in self.graph.find_nodes(op="get_attr"):
            found[node] = operator.attrgetter(node.target)(self.graph.owning_module)
        tensors = {
            node: tensor
            for node, tensor in found.items()
            if node.users
            and type(tensor) in (torch.Tensor, torch.nn.Parameter)
            and tensor.layout == torch.strided
            and not tensor.is_meta
        }
        self._constants = list(tensors)
        return tensors

    def add_constant(self, tensor: torch.Tensor, graph: Graph, mode: FakeTensorMode) -> Node:
        module, specs = graph.owning_module, self._specs
        taken = {spec.target for spec in specs.values()}
        names = (f"graft_constant_{number}" for number in self._numbers)
        name = next(each for each in names if each not in taken and not hasattr(module, each))
        inputs = graph.find_nodes(op="placeholder")
        if self.exported and graph is self.graph:
            # The signature lists the weights before the caller's inputs.
            position = sum(spec.kind != InputKind.USER_INPUT for spec in specs.values())
            with graph.inserting_before(
                inputs[position]
                if position < len(inputs)
                else next(each for each in graph.nodes if each.op != "placeholder")
            ):
                node = graph.placeholder(f"c_{name}")
            node.target = node.name
            spec = InputSpec(InputKind.CONSTANT_TENSOR, TensorArgument(node.name), name)
            self.exported.graph_signature.input_specs.insert(position, spec)
            self.exported.constants[name] = tensor
            specs[node.name] = spec
        else:
            module.register_buffer(name, tensor, persistent=False)
            with graph.inserting_before(
                next(each for each in graph.nodes if each.op != "placeholder")
            ):
                node = graph.get_attr(name)
        node.meta["val"] = mode.from_tensor(tensor, static_shapes=True)
        return node

    def drop(self, node: Node) -> None:
        spec = self._specs.pop(node.name, None) if node.graph is self.graph else None
        if self.exported and spec:
            self.exported.graph_signature.input_specs.remove(spec)
            self.exported.state_dict.pop(spec.target, None)
            self.exported.constants.pop(spec.target, None)
        node.graph.erase_node(node)

    def finish(self, changed: set[Graph]) -> None:
        for node in self._constants:
            if not node.users:
                self.drop(node)
        if self.exported:
            outputs = self.graph.output_node().args[0]
            for spec, output in zip(
                self.exported.graph_signature.output_specs, outputs, strict=True
            ):
                if isinstance(output, Node):
                    spec.arg = type(spec.arg)(output.name)
            for call in self.exported.module_call_graph:
                for each in (
                    (*call.signature.inputs, *call.signature.outputs) if call.signature else ()
                ):
                    each.name = self.renamed.get(each.name, each.name)
        for graph in changed:
            if graph.owning_module is not None and (self._recompiles or graph is not self.graph):
                graph.owning_module.recompile()
