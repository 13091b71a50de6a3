"""A graph under construction, with the random choices that all motifs share."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .dims import SYMBOLS, Dim, Shape, UnfitError, broadcast, require
from .operators import BOOL, F16, F32, F64, FLOATS, I8, I32, I64, TYPES, U8, main_operand, signature

T = TypeVar("T")

# Operators whose result has no rounding error of its own.
EXACT = {
    *("Abs", "Cast", "CastLike", "Clip", "Max", "Min", "Neg", "Relu", "Where"),
    *("Concat", "Expand", "Gather", "Pad", "Slice", "Split", "Tile"),
    *("Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"),
}


@dataclass(eq=False)
class Value:
    graph: Builder = field(repr=False)
    name: str
    dtype: int
    shape: list[Dim]
    # No correct rewrite can change a bit of it, so it may be rounded, compared or widened.
    exact: bool = True

    @property
    def rank(self) -> int:
        return len(self.shape)

    def __add__(self, other: Value | float) -> Value:
        return self.graph.commuted("Add", self, other)

    def __mul__(self, other: Value | float) -> Value:
        return self.graph.commuted("Mul", self, other)

    def __sub__(self, other: Value | float) -> Value:
        return self.graph.binary("Sub", self, other)

    def __truediv__(self, other: Value | float) -> Value:
        return self.graph.binary("Div", self, other)

    def __rtruediv__(self, other: float) -> Value:
        return self.graph.binary("Div", self.graph.number(other, self), self)

    def __pow__(self, other: float) -> Value:
        return self.graph.binary("Pow", self, other)

    def __neg__(self) -> Value:
        return self.graph.op("Neg", self)


def random_data(numbers: np.random.Generator, dtype: int, shape: Sequence[int]) -> np.ndarray:
    data: np.ndarray
    if dtype in FLOATS:
        data = numbers.standard_normal(shape)
    elif dtype == BOOL:
        data = numbers.random(shape) < 0.6
    else:
        data = numbers.integers(0 if dtype == U8 else -9, 10, shape)
    return np.asarray(data).astype(helper.tensor_dtype_to_np_dtype(dtype))


class Builder:
    def __init__(self, seed: int, attempt: int) -> None:
        self.random = random.Random(f"{seed}.{attempt}")
        self.numbers = np.random.default_rng([seed, attempt])
        self.opset = self.pick(self.random.randint(7, 24), self.random.randint(13, 24), 23, 24)
        self.usual_type = self.pick(*[F32] * 12, F16, F16, F16, F64, I64, I32, I8, U8, BOOL)
        self.symbolic = self.pick(0.0, 0.3, 0.6)
        # How often a detail strays from what the rules expect.
        self.oddness = self.pick(0.0, 0.03, 0.1)
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.functions: list[onnx.FunctionProto] = []
        self.inputs: list[Value] = []
        self.overridable: list[Value] = []
        self.weights: list[tuple[object, Value]] = []
        # All that nodes compute, and among them the motifs' results, which are of moderate size.
        self.computed: list[Value] = []
        self.results: list[Value] = []
        self.names = 0
        # A result may hold NaN, so no further motif should read it.
        self.is_finished = False

    def pick(self, *options: T) -> T:
        require(options)
        return self.random.choice(options)

    def chance(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def near(self, usual: T, *misses: T) -> T:
        return self.pick(*misses) if self.chance(self.oddness) else usual

    def some(self, count: int, least: int = 1) -> list[int]:
        """Some of range(count), in any order."""
        require(count >= least)
        return self.random.sample(range(count), self.random.randint(least, count))

    def axis(self, axis: int, rank: int) -> int:
        """The axis, counted from either end."""
        return axis % rank - rank * (self.opset >= 11 and self.chance())

    def name(self) -> str:
        self.names += 1
        return f"v{self.names}"

    def unknown(self) -> Dim:
        return f"?{self.name()}"

    def dim(self, *sizes: int) -> Dim:
        if self.chance(self.symbolic):
            return self.pick(*SYMBOLS[:-1])
        return self.pick(*sizes) if sizes else self.near(self.pick(1, 2, 2, 3, 3, 4, 6), 0, 1)

    def input(self, dtype: int, shape: Shape) -> Value:
        require(all(isinstance(d, int) or d in SYMBOLS for d in shape))
        self.inputs.append(Value(self, self.name(), dtype, list(shape)))
        return self.inputs[-1]

    def constant(self, data: Any, dtype: int = I64) -> Value:
        array = np.asarray(data).astype(helper.tensor_dtype_to_np_dtype(dtype))
        value = Value(self, self.name(), dtype, list(array.shape))
        tensor = numpy_helper.from_array(array, value.name)
        if self.chance(0.7) or (self.opset < 9 and dtype not in FLOATS):
            self.initializers.append(tensor)
        elif self.opset >= 12 and dtype == I64 and array.ndim == 1 and array.size and self.chance():
            self.nodes.append(helper.make_node("Constant", [], [value.name], value_ints=array))
        else:
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=tensor))
        return value

    def weight(self, dtype: int, shape: Shape, gain: float = 1, positive: bool = False) -> Value:
        """A random constant. It may be shared, or a default that the caller can override."""
        require(all(isinstance(d, int) for d in shape))
        kind = (dtype, list(shape), gain, positive)
        if (same := [w for k, w in self.weights if k == kind]) and self.chance(0.2):
            return self.pick(*same)
        data = random_data(self.numbers, dtype, [int(d) for d in shape])
        if dtype in FLOATS:
            data = (np.abs(data) + 0.5 if positive else data) * gain
        elif positive:
            data = np.abs(data) + 1
        value = self.constant(data, dtype)
        is_stored = self.initializers and self.initializers[-1].name == value.name
        if is_stored and self.chance(self.oddness):
            self.overridable.append(value)
        self.weights.append((kind, value))
        return value

    def number(self, number: float, like: Value) -> Value:
        """A constant of one element, whose rank may exceed that of `like`."""
        rank = self.near(0, 1, like.rank, like.rank + 1)
        return self.constant(np.full([1] * rank, number), like.dtype)

    def tensor(self, dtype: int, shape: Shape) -> Value:
        """An earlier result, a new input or a constant."""
        same = [v for v in self.results if (v.dtype, v.shape) == (dtype, list(shape))]
        if same and self.chance(0.4):
            return self.pick(*same)
        if all(isinstance(d, int) for d in shape) and self.chance(0.15):
            return self.weight(dtype, shape)
        return self.input(dtype, shape)

    def narrowed(self, shape: Shape, only_fixed: bool = False) -> list[Dim]:
        """A shape that broadcasts to `shape`, or now and then enlarges it."""
        symbols = () if only_fixed else SYMBOLS
        dims = [
            d if (isinstance(d, int) or d in symbols) and self.chance(0.7) else 1 for d in shape
        ]
        dims = [self.near(1, 3) if d == 1 else kept for d, kept in zip(shape, dims, strict=True)]
        return self.near(dims[self.pick(0, self.random.randint(0, len(dims))) :], [1, *dims])

    def operand(self, x: Value, dtype: int | None = None) -> Value:
        return self.tensor(dtype or x.dtype, self.narrowed(x.shape))

    def take(
        self,
        types: Sequence[int] = TYPES,
        ranks: Sequence[int] = (0, 1, 2, 2, 3, 3, 4, 4, 5),
        sized: Sequence[int] = (),
        exact: bool = False,
    ) -> Value:
        """A motif's operand: the last result if it suits. Axes in `sized` are fixed and not 0."""
        earlier = self.results[-1:] if self.chance(0.85) else self.results[:-1]
        for x in earlier:
            suits = x.dtype in types and x.rank in ranks and (x.exact or not exact)
            if suits and all(isinstance(x.shape[a], int) and x.shape[a] for a in sized):
                return x
        shape = [self.dim() for _ in range(self.pick(*ranks))]
        for axis in sized:
            shape[axis] = self.pick(1, 2, 3, 4, 4, 6, 8)
        dtype = self.usual_type if self.usual_type in types else types[0]
        is_constant = all(isinstance(d, int) for d in shape) and self.chance(0.1)
        return self.weight(dtype, shape) if is_constant else self.input(dtype, shape)

    def node(
        self, op: str, operands: Sequence[Value | None], count: int, **named: Any
    ) -> list[str]:
        """Adds a node. Each of `named` becomes an input or an attribute, as the opset has it."""
        domain, _, op = op.rpartition(".")
        inputs = [x.name if x else "" for x in operands]
        attributes = {name: given for name, given in named.items() if given is not None}
        if not domain:
            if not (form := signature(op, self.opset)):
                raise UnfitError
            main = operands[main_operand(op)] if operands else None
            require(not main or not main.dtype or main.dtype in form.types)
            for name in [name for name in attributes if name not in form.attributes]:
                require(name in form.inputs)
                given, place = attributes.pop(name), form.inputs.index(name)
                inputs += [""] * (place + 1 - len(inputs))
                inputs[place] = (given if isinstance(given, Value) else self.constant(given)).name
        require(not any(isinstance(given, Value) or given == [] for given in attributes.values()))
        while inputs and not inputs[-1]:
            inputs.pop()
        outputs = [self.name() for _ in range(count)]
        self.nodes.append(helper.make_node(op, inputs, outputs, domain=domain, **attributes))
        return outputs

    def value(self, name: str, dtype: int, shape: Shape, exact: bool = False) -> Value:
        require(len(shape) <= 6)
        self.computed.append(Value(self, name, dtype, list(shape), exact or dtype not in FLOATS))
        return self.computed[-1]

    def op(
        self,
        op: str,
        *operands: Value | None,
        gives: Shape | None = None,
        typed: int | None = None,
        **named: Any,
    ) -> Value:
        """A node's only result, by default with the shape and type of its main operand."""
        (name,) = self.node(op, operands, 1, **named)
        given = [x for x in operands if x]
        main = given[main_operand(op)]
        exact = op in EXACT and all(x.exact for x in given)
        return self.value(name, typed or main.dtype, main.shape if gives is None else gives, exact)

    def with_more(self, y: Value, *more: tuple[int, Shape] | None) -> Value:
        """Now and then gives the newest node further results, which the graph then outputs."""
        if self.chance(0.2):
            for kind in more:
                name = self.name() if kind else ""
                self.nodes[-1].output.append(name)
                self.results[:0] = [self.value(name, *kind)] if kind else []
        return y

    def binary(self, op: str, a: Value, b: Value | float, typed: int | None = None) -> Value:
        b = b if isinstance(b, Value) else self.number(b, a)
        return self.op(op, a, b, gives=broadcast(a.shape, b.shape), typed=typed)

    def commuted(self, op: str, a: Value, b: Value | float) -> Value:
        b = b if isinstance(b, Value) else self.number(b, a)
        return self.binary(op, a, b) if self.chance(0.7) else self.binary(op, b, a)

    def where(self, condition: Value, a: Value, b: Value) -> Value:
        return self.op("Where", condition, a, b, gives=broadcast(condition.shape, a.shape, b.shape))

    def cast(self, x: Value, dtype: int) -> Value:
        return self.op("Cast", x, to=dtype, typed=dtype)
