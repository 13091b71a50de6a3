"""A rule's call as a call of PyTorch: on fake tensors for its types, on real ones for its values,
or as a node of the graph."""

import contextlib
import ctypes
import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch._subclasses.fake_tensor import unset_fake_temporarily

from graft._native import Tensor
from graft.fx._schemas import DTYPE_NAMES, DTYPES, REQUIRED, Operator, Parameter, is_default
from graft.host import Constant

# Makes one call of a target, with these arguments and keywords.
Emit = Callable[[Any, Sequence[Any], dict[str, Any]], Any]

_SIZE_ARITHMETIC = {
    "aten.add": operator.add,
    "aten.sub": operator.sub,
    "aten.mul": operator.mul,
    "aten.floor_divide": operator.floordiv,
    "aten.div": operator.truediv,
    "aten.remainder": operator.mod,
    "aten.minimum": torch.sym_min,
    "aten.maximum": torch.sym_max,
}
PLAIN_DTYPES = ("f64", "i64", "bool")


def value_of(argument: Any) -> Any:
    """What a node of the graph holds, or else the argument itself."""
    return argument.meta.get("val") if isinstance(argument, torch.fx.Node) else argument


def is_plain(argument: Any) -> bool:
    """Whether it is a number, a symbolic size or a list, and no tensor."""
    if isinstance(argument, Tensor):
        return argument.dtype in PLAIN_DTYPES and len(argument.shape) == 0
    return not isinstance(value_of(argument), torch.Tensor | None)


@contextlib.contextmanager
def real_tensors() -> Iterator[None]:
    with unset_fake_temporarily(), torch.no_grad():
        yield


def to_constant(tensor: torch.Tensor) -> Constant:
    def elements() -> Any:
        with real_tensors():
            packed = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous()
        if packed.numel() == 0:
            return b""
        view: Any = (ctypes.c_char * packed.nbytes).from_address(packed.data_ptr())
        view.owner = packed
        return view

    return Constant(DTYPE_NAMES[tensor.dtype], tuple(tensor.shape), elements)


def to_torch(tensor: Tensor) -> torch.Tensor:
    with real_tensors():
        if 0 in tensor.shape:
            return torch.empty(tensor.shape, dtype=DTYPES[tensor.dtype])
        return torch.frombuffer(bytearray(tensor), dtype=DTYPES[tensor.dtype]).reshape(tensor.shape)


def _from_attribute(type_name: str, value: Any) -> Any:
    if type_name == "ScalarType":
        return DTYPES[value]
    if type_name == "Device":
        return torch.device(value)
    return getattr(torch, value) if type_name in ("Layout", "MemoryFormat") else value


class _Form(NamedTuple):
    """All that an argument has to do with the choice of an overload."""

    is_list: bool
    is_vector: bool
    is_plain: bool


def _form(argument: Any) -> _Form:
    is_vector = isinstance(argument, Tensor) and len(argument.shape) == 1
    return _Form(isinstance(argument, list), is_vector, is_plain(argument))


def _fits(kind: str, form: _Form, takes_numbers: bool) -> bool:
    if kind == "tensor":
        return not form.is_list and (takes_numbers or not form.is_plain)
    if kind == "numbers":
        return any(form)
    return kind != "number" or (form.is_plain and not form.is_list and not form.is_vector)


@functools.lru_cache(maxsize=4096)
def _resolve(
    op: Operator, names: tuple[str, ...], forms: tuple[_Form, ...], results: int
) -> tuple[Any, list[Parameter], bool]:
    """The simplest overload that takes these arguments; failing that, with numbers as tensors.
    With it come the parameters to pass, and whether it takes a number where it says Tensor."""
    given = dict(zip(names, forms, strict=True))
    takes_numbers = torch._C._should_allow_numbers_as_tensors(op.name.partition(".")[2])
    overloads = sorted(op.overloads, key=lambda each: (each.name != "Tensor", len(each.parameters)))
    for is_lenient, overload in itertools.product((False, True), overloads):
        own = overload.parameters
        if (
            given.keys() <= {each.name for each in own}
            and not 0 <= overload.results < results
            and all(
                _fits(each.kind, given[each.name], takes_numbers or is_lenient)
                if each.name in given
                else each.default is not REQUIRED
                for each in own
            )
        ):
            needed = [i for i, each in enumerate(own) if each.name in given or each.is_needed]
            last = max((i for i in needed if own[i].is_positional), default=-1)
            passed = [each for i, each in enumerate(own) if i < last or i in needed]
            return op.target(overload), passed, takes_numbers
    raise TypeError(f"no overload of {op.name} takes such arguments as {', '.join(given)}")


def _plain_call(name: str, operands: list[Any], emit: Emit) -> Any:
    operands = [each.tolist() if isinstance(each, Tensor) else each for each in operands]
    if name == "python.list":
        return [item for each in operands for item in (each if isinstance(each, list) else [each])]
    if name == "python.items":
        sizes, positions = operands
        return [sizes[i] for i in positions] if isinstance(positions, list) else sizes[positions]
    if name == "python.sizes":
        return [
            size
            if isinstance(size, int)
            else emit(torch.ops.aten.sym_size.int, (operands[0], i), {})
            for i, size in enumerate(value_of(operands[0]).shape)
        ]
    if isinstance(operands[0], list):
        return [_plain_call(name, list(pair), emit) for pair in zip(*operands, strict=True)]
    return emit(_SIZE_ARITHMETIC[name], operands, {})


def call(
    op: Operator | str,
    operands: list[Any],
    attributes: dict[str, Any],
    results: int,
    emit: Emit,
    as_tensor: Callable[[Tensor], Any],
) -> Any:
    """An operand is a constant of the engine's, which `as_tensor` converts where a tensor is
    needed, or whatever `emit` takes."""
    if isinstance(op, str):
        return _plain_call(op, operands, emit)
    if op.name in _SIZE_ARITHMETIC and len(operands) == 2:
        symbolic = [each for each in operands if not isinstance(each, Tensor)]
        if (
            symbolic
            and all(map(is_plain, symbolic))
            and all(is_plain(each) or isinstance(symbolic[0], list) for each in operands)
        ):
            return _plain_call(op.name, operands, emit)

    given = dict(attributes)
    for position, each in enumerate(op.inputs):
        if each.kind == "tensors" and position < len(operands):
            given[each.name] = operands[position:]
        elif position < len(operands) and operands[position] is not None:
            given[each.name] = operands[position]
    # A rule may pass on a default that it matched, to an overload that lacks the parameter.
    for each in (*op.inputs, *op.attributes):
        argument = given.get(each.name)
        if isinstance(argument, Tensor) and is_plain(argument):
            argument = argument.tolist()
        if each.default is not REQUIRED and argument is not None and is_default(argument, each):
            del given[each.name]

    forms = tuple(map(_form, given.values()))
    target, passed, takes_numbers = _resolve(op, tuple(given), forms, results)
    arguments, keywords = [], {}
    for each in passed:
        argument = given.get(each.name, each.default)
        if each.kind == "tensors":
            argument = [as_tensor(one) if isinstance(one, Tensor) else one for one in argument]
        elif isinstance(argument, Tensor):
            is_number = each.kind != "tensor" or (takes_numbers and is_plain(argument))
            argument = argument.tolist() if is_number else as_tensor(argument)
        elif each.name in given or isinstance(argument, str):
            argument = _from_attribute(each.type, argument)
        if each.kind == "numbers" and argument is not None:
            argument = list(argument) if isinstance(argument, list | tuple) else [argument]
        if each.is_positional:
            arguments.append(argument)
        else:
            keywords[each.name] = argument
    return emit(target, arguments, keywords)
