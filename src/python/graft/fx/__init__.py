"""Rules over torch.fx.

    program = torch.export.export(model, inputs)
    graft.fx.apply(program)                 # the standard pack
    graft.fx.apply(program, "my.rule")

A module is a GraphModule, an ExportedProgram or a Graph, whose nodes call ATen or custom operators.
With `frozen=True`, its parameters and buffers are constants. Other keywords are those of `graft`'s
functions of the same names.
"""

import copy
import functools
import hashlib
import warnings
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch._guards import detect_fake_mode
from torch._inductor.custom_graph_pass import CustomGraphPass

import graft
from graft import host
from graft.fx import _schemas
from graft.fx._adapter import Adapter
from graft.fx._kernels import Kernels
from graft.fx._program import Program

__all__ = ["STANDARD", "Pass", "apply", "dialect", "explain", "find", "pack", "run", "test"]

STANDARD = Path(__file__).with_name("standard.rule")
_Module = TypeVar("_Module")


@functools.lru_cache(maxsize=1)
def _declared(names: frozenset[str]) -> tuple[dict[str, _schemas.Operator], host.Dialect]:
    operators = _schemas.read_operators(names)
    text = _schemas.declarations(operators) + STANDARD.with_name("dialect.rule").read_text()
    return operators, host.Dialect(text, "<torch>")


def _dialect(mode: Any = None) -> tuple[host.Dialect, Kernels]:
    operators, declared = _declared(_schemas.operator_names())
    kernels, own = Kernels(operators, mode), copy.copy(declared)
    own._infer, own._compute = kernels.infer, kernels.compute
    return own, kernels


def dialect() -> host.Dialect:
    """The operators that PyTorch has now, custom ones included."""
    return _dialect()[0]


def _adapter(module: Any, frozen: bool) -> Adapter:
    program = Program(module, frozen)
    inputs = [*program.graph.find_nodes(op="placeholder"), *program.graph.find_nodes(op="get_attr")]
    tensors = [value for node in inputs if isinstance(value := node.meta.get("val"), torch.Tensor)]
    own, kernels = _dialect(detect_fake_mode(tensors[:1]))
    kernels.device = tensors[0].device if tensors else kernels.device
    return Adapter(program, own, kernels)


def pack(text: str, name: str = "<string>", **options: Any) -> graft.Pack:
    """Compiles rule text."""
    return graft.Pack(text, name, dialect=dialect(), **options)


def run(
    module: Any, rules: Any = STANDARD, *, frozen: bool = False, **options: Any
) -> graft.Result:
    """As `apply`, with counts, warnings and provenance."""
    adapter = _adapter(module, frozen)
    try:
        result = graft.run(adapter, rules, **options)
    except BaseException:
        adapter.discard()
        raise
    if not adapter.has_operators and any(
        node.op.startswith("call") for node in adapter.program.graph.nodes
    ):
        message = (
            "the graph calls no operator that rules can see; trace it with torch.export or make_fx"
        )
        warnings.warn(message, graft.RuleWarning, stacklevel=2)
    return graft.Result(**{**vars(result), "model": module})


def apply(module: _Module, rules: Any = STANDARD, **options: Any) -> _Module:
    """Rewrites the module in place, and returns it. If a rule fails, it is left as it was."""
    graft._warn(run(module, rules, **options).warnings)
    return module


def find(
    pattern: str, module: Any, rules: Any = (), *, frozen: bool = False, **options: Any
) -> graft.Matches:
    return graft.find(pattern, _adapter(module, frozen), rules, **options)


def explain(
    rule: str, module: Any, rules: Any = STANDARD, *, frozen: bool = False, **options: Any
) -> graft.Explanation:
    return graft.explain(rule, _adapter(module, frozen), rules, **options)


def test(rules: Any = STANDARD, **options: Any) -> list[graft.Outcome]:
    """Runs the packs' tests, with PyTorch's own kernels."""
    return graft.test(rules, dialect=dialect(), **options)


class Pass(CustomGraphPass):
    """For `torch.compile(model, options={"post_grad_custom_post_pass": Pass("my.rule")})`."""

    def __init__(self, rules: Any = STANDARD, **options: Any) -> None:
        self._packs = [
            each
            if isinstance(each, graft.Pack)
            else graft.Pack.load(each, dialect=dialect(), **options)
            for each in graft._several(rules)
        ]

    def __call__(self, graph: torch.fx.Graph) -> None:
        # This imports much of Inductor, which only its own passes should wait for.
        from graft.fx._inductor import decompose

        adapter = _adapter(graph, frozen=False)
        graft.apply(adapter, self._packs)
        for node in adapter.created:
            if not node._erased:
                decompose(node, adapter.kernels.mode)

    def __deepcopy__(self, memo: Any) -> "Pass":
        return self

    def uuid(self) -> str | None:
        """Inductor caches its results under this. An extern function may answer otherwise later."""
        sources = [each._compiled.identity for each in self._packs]
        if None in sources:
            return None
        return hashlib.sha256(repr((graft.__version__, sources)).encode()).hexdigest()
