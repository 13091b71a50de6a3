"""Rules over an IR that is written in Python.

A `Host` describes its graph once, the engine rewrites its own copy, and the host is then told the
difference. If a rule fails, it is told nothing. Values, nodes and regions are known by keys, which
are any hashable objects of the host's.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from graft import _native
from graft._host import DType
from graft._native import Tensor

__all__ = ["Call", "Constant", "DType", "Dialect", "Host", "NewNode", "Node", "Region", "Type"]

Key = Any
# A number, a name, None if it is unknown, or two sizes with one of + * // % min max.
Size = int | str | tuple[str, "Size", "Size"] | None


class Type(NamedTuple):
    """What is unknown is None. A `dtype` that is no element type is one of the host's own."""

    dtype: str | None = None
    shape: tuple[Size, ...] | None = None
    elements: tuple[Size, ...] | None = None


class Constant(NamedTuple):
    """`data` is a buffer of packed elements, or a function that gives one when it is needed."""

    dtype: str
    shape: Sequence[int]
    data: Any


class Node(NamedTuple):
    """An absent operand is None. `reads` and `writes` add to what its declaration says."""

    key: Key
    op: str
    operands: Sequence[Key]
    results: Sequence[Hashable]
    types: Sequence[Type | None] = ()
    attributes: Mapping[str, Any] = {}
    name: str = ""
    metadata: Mapping[str, str] = {}
    reads: bool = False
    writes: bool = False


class Region(NamedTuple):
    """A function, or as an attribute the body of a node. Its nodes are in the order in which they
    run. `mutated` lists the values whose memory is written after they are made."""

    key: Key
    inputs: Mapping[Key, Type | None]
    constants: Mapping[Key, Constant | Tensor]
    nodes: Sequence[Node]
    outputs: Sequence[Key]
    mutated: Iterable[Key] = ()


class NewNode(NamedTuple):
    """It belongs just before the described node `before`, or with None at its region's end.
    `constants` has the value of each operand that is one. `sources` are the described nodes that it
    replaces, and `replaced` the described values whose uses its results will get."""

    op: str
    operands: list[Key]
    constants: list[Tensor | None]
    attributes: dict[str, Any]
    types: list[Type]
    region: Key
    before: Key
    rule: str
    sources: list[Key]
    replaced: list[Key]


class Call(NamedTuple):
    """For each operand, its type or None if it is absent, and its value if it is a constant."""

    op: str
    types: tuple[Type | None, ...]
    constants: tuple[Tensor | None, ...]
    attributes: dict[str, Any]
    result_count: int


class Dialect:
    """Operators, from the text of their declarations. A `define` can use ONNX's, as in `onnx.Add`.

    `infer(call)` gives the types of a new node's results, None, or a string that says why the call
    cannot run. `compute(call, byte_limit, is_folding)` gives the results of a call on constants, or
    None to decline.
    """

    def __init__(
        self,
        declarations: str,
        name: str = "<dialect>",
        *,
        infer: Callable[[Call], Sequence[Type | None] | str | None] | None = None,
        compute: Callable[[Call, int, bool], Sequence[Constant | Tensor] | None] | None = None,
    ) -> None:
        self._compiled = _native.compile_dialect(os.fsencode(name), declarations)
        self._infer = infer
        self._compute = compute


class Host(ABC):
    """An adapter for one graph. The edits come in the order of these methods."""

    dialect: Dialect

    @abstractmethod
    def describe(self) -> Iterable[Region]:
        """The graph as it is now."""

    @abstractmethod
    def create_constant(self, tensor: Tensor) -> Key:
        """Gives the key of a new constant."""

    @abstractmethod
    def create_node(self, node: NewNode) -> Sequence[Key]:
        """Gives the keys of a new node's results. Its operands have been made before it."""

    @abstractmethod
    def replace(self, old: Key, new: Key) -> None:
        """Turns each use of the described value `old` into one of `new`."""

    @abstractmethod
    def erase_node(self, node: Key) -> None:
        """Removes a described node, whose users are gone."""

    def finish(self) -> None:  # noqa: B027
        """Follows the last edit."""

    def _create_node(self, *fields: Any) -> Sequence[Key]:
        return self.create_node(NewNode(*fields))
