"""The types and the values of a rule's calls, which PyTorch itself gives."""

import contextlib
import logging
import operator
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from graft._native import Tensor
from graft.fx import _calls
from graft.fx._schemas import DTYPE_NAMES, DTYPES, Operator
from graft.host import Call, Constant, Size, Type

_FAKE_LOG = logging.getLogger(FakeTensorMode.__module__)
_OPERATIONS = {
    "+": operator.add,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": torch.sym_min,
    "max": torch.sym_max,
}


def _run(target: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    return target(*arguments, **keywords)


def _as_tensor(result: Any) -> torch.Tensor:
    """An operator gives a number if it is given only numbers."""
    return torch.as_tensor(result, dtype=torch.float64 if isinstance(result, float) else None)


def _size(expression: Any) -> Size:
    """The engine takes a name for a number from 0 up, so what may be negative is unknown to it."""
    if expression.is_Integer:
        return int(expression)
    if isinstance(expression, sympy.Add | sympy.Mul):
        first, rest = expression.as_two_terms()
        return "+" if expression.is_Add else "*", _size(first), _size(rest)
    if type(expression).__name__ == "FloorDiv":
        return "//", _size(expression.args[0]), _size(expression.args[1])
    return str(expression) if expression.is_nonnegative else None


class Kernels:
    """For one graph, whose symbolic sizes it remembers."""

    def __init__(self, operators: dict[str, Operator], mode: FakeTensorMode | None = None) -> None:
        self.operators = operators
        self.mode = mode or FakeTensorMode()
        self.device = torch.device("cpu")
        self._symbols: dict[Size, Any] = {}
        self._types: dict[Any, Type] = {}
        self._inferred: dict[Any, list[Type | None] | str | None] = {}

    def size_of(self, size: Any) -> Size:
        if isinstance(size, int):
            return size
        converted = _size(size.node.expr)
        self._symbols[converted] = size
        return converted

    def type_of(self, value: Any) -> Type | None:
        if isinstance(value, torch.Tensor):
            sizes = value.shape
            shape = tuple(map(self.size_of, sizes)) if value._has_symbolic_sizes_strides else sizes
            key = (value.dtype, shape)
            if key not in self._types:
                self._types[key] = Type(
                    DTYPE_NAMES.get(value.dtype, str(value.dtype)), tuple(shape)
                )
            return self._types[key]
        if isinstance(value, int | torch.SymInt):
            return Type("i64", (), (self.size_of(value),))
        if isinstance(value, list) and all(isinstance(each, int | torch.SymInt) for each in value):
            return Type("i64", (len(value),), tuple(map(self.size_of, value)))
        return Type("f64", ()) if isinstance(value, float | torch.SymFloat) else None

    @contextlib.contextmanager
    def faking(self) -> Any:
        """A draft that is thrown away must not leave a guard on the program's sizes."""
        shapes = self.mode.shape_env
        with self.mode, torch.no_grad(), contextlib.ExitStack() as stack:
            # PyTorch would log each call that fails, and the engine reports those itself.
            stack.callback(setattr, _FAKE_LOG, "disabled", _FAKE_LOG.disabled)
            _FAKE_LOG.disabled = True
            if shapes is not None:
                stack.enter_context(shapes.suppress_guards())
                stack.enter_context(shapes.ignore_fresh_unbacked_symbols())
            yield

    def _symbolic(self, size: Size) -> Any:
        """Raises KeyError for a size that the program has no name for."""
        if isinstance(size, int):
            return size
        if isinstance(size, tuple) and size not in self._symbols:
            return _OPERATIONS[size[0]](self._symbolic(size[1]), self._symbolic(size[2]))
        return self._symbols[size or ""]

    def _fake(self, kind: Type | Tensor) -> Any:
        if kind.shape is None:
            raise KeyError
        if isinstance(kind, Type) and kind.elements is not None:
            sizes = list(map(self._symbolic, kind.elements))
            return sizes if kind.shape else sizes[0]
        sizes = list(map(self._symbolic, kind.shape))
        return torch.empty(sizes, dtype=DTYPES[kind.dtype or ""], device=self.device)

    def _results(self, call: Call, operands: list[Any], as_tensor: Any) -> list[Any]:
        op = self.operators.get(call.op, call.op)
        found = _calls.call(op, operands, call.attributes, call.result_count, _run, as_tensor)
        is_several = isinstance(found, list | tuple) and isinstance(
            next(iter(found), 0), torch.Tensor
        )
        return list(found) if is_several else [found]

    def _fake_results(self, call: Call) -> list[Any]:
        with self.faking():
            operands = [
                constant if constant is not None or kind is None else self._fake(kind)
                for kind, constant in zip(call.types, call.constants, strict=True)
            ]
            return self._results(call, operands, self._fake)

    def infer(self, call: Call) -> list[Type | None] | str | None:
        # A number or a list can decide a shape, and a weight cannot.
        numbers = tuple(
            each and len(each.shape) <= 1 and each.dtype in _calls.PLAIN_DTYPES and bytes(each)
            for each in call.constants
        )
        key = (call.op, call.types, numbers, tuple(call.attributes.items()), call.result_count)
        if key not in self._inferred:
            try:
                self._inferred[key] = list(map(self.type_of, self._fake_results(call)))
            except (KeyError, NotImplementedError):
                self._inferred[key] = None
            except (RuntimeError, TypeError, ValueError, IndexError, AssertionError) as error:
                # A fake tensor lacks the elements, or the kernel, that would tell.
                is_unknown = type(error).__module__.startswith("torch.")
                reason = str(error).partition("\n")[0]
                self._inferred[key] = None if is_unknown else f"{call.op}: {reason}"
        return self._inferred[key]

    def compute(self, call: Call, byte_limit: int, is_folding: bool) -> list[Constant] | None:
        op = self.operators.get(call.op)
        if op is None:
            return None
        is_random = op.is_random
        # A test draws the same numbers before and after, and a program must draw its own.
        if (is_folding and is_random) or any(each.writes for each in op.overloads):
            return None
        try:
            if (
                is_folding
                and sum(_as_tensor(each).nbytes for each in self._fake_results(call)) > byte_limit
            ):
                return None
            with _calls.real_tensors(), torch.random.fork_rng(devices=[], enabled=is_random):
                if is_random:
                    torch.random.default_generator.manual_seed(0)
                found = self._results(call, list(call.constants), _calls.to_torch)
                return [_calls.to_constant(_as_tensor(each)) for each in found]
        except (RuntimeError, TypeError, ValueError, IndexError, KeyError, AssertionError):
            return None
