"""PyTorch's operators as declarations. One name stands for all the overloads of an operator."""

import functools
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

DTYPES = {
    "bool": torch.bool,
    **{f"i{bits}": getattr(torch, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": getattr(torch, f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": getattr(torch, f"float{bits}") for bits in (16, 32, 64)},
    "bf16": torch.bfloat16,
    "c64": torch.complex64,
    "c128": torch.complex128,
    "f8e4m3fn": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}

# How a rule writes an argument of each type. Numbers are inputs, so that they can go by position.
_KINDS = {
    "Tensor": "tensor",
    "List[Tensor]": "tensors",
    "List[Optional[Tensor]]": "tensors",
    **dict.fromkeys(["number", "float", "int", "bool", "SymBool"], "number"),
    **dict.fromkeys(["List[int]", "List[float]", "List[bool]", "List[number]"], "numbers"),
    "ScalarType": "dtype",
    **dict.fromkeys(["str", "Device", "Layout", "MemoryFormat"], "string"),
}
_INPUTS = ("tensor", "number", "numbers")
_ATTRIBUTE_TYPES = {"int": "int", "bool": "bool", "float": "double", "List[int]": "ints"}


def _aten(names: str) -> set[str]:
    return {f"aten.{name}" for name in names.split()}


# These may return their operand, though their schemas do not say so.
_ALIASING = _aten("""
    dropout feature_dropout alpha_dropout feature_alpha_dropout _unsafe_view type_as unsafe_split
    unsafe_chunk unsafe_split_with_sizes broadcast_tensors meshgrid atleast_1d atleast_2d atleast_3d
    einsum conj_physical sum_to_size lift_fresh to_dense cartesian_prod
""")
# Here `dim` counts the axes of the first operand, so -1 also matches the last.
_AXES = _aten("""
    softmax _softmax _safe_softmax log_softmax _log_softmax mean sum amax amin var transpose select
    slice cat
""")
_BROADCASTING = _aten("add sub mul div pow maximum minimum where")
_COMMUTATIVE = _aten("add mul maximum minimum")

_LITERALS = (int, float, str, list, torch.dtype)

REQUIRED = object()


class Parameter(NamedTuple):
    name: str
    type: str
    kind: str
    default: Any
    is_positional: bool
    is_needed: bool  # The schema has no default, though it may take None.


class Overload(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    results: int  # -1 for a list
    aliases: bool
    writes: bool
    is_random: bool


@dataclass(eq=False)
class Operator:
    name: str
    overloads: list[Overload] = field(default_factory=list)
    # These are in the order of the declaration. A default is None where the overloads disagree.
    inputs: list[Parameter] = field(default_factory=list)
    attributes: list[Parameter] = field(default_factory=list)

    def target(self, overload: Overload) -> Any:
        namespace, name = self.name.split(".")
        return getattr(getattr(getattr(torch.ops, namespace), name), overload.name or "default")

    @functools.cached_property
    def aliases(self) -> bool:
        return self.name in _ALIASING or any(each.aliases for each in self.overloads)

    @functools.cached_property
    def is_random(self) -> bool:
        return any(each.is_random for each in self.overloads)


def to_attribute(value: Any) -> Any:
    """An argument as a rule sees it."""
    if isinstance(value, torch.device | torch.layout | torch.memory_format):
        return str(value).removeprefix("torch.")
    return value


def is_default(argument: Any, parameter: Parameter) -> bool:
    """Where any number is taken, its type can decide the result's, so 1.0 is not 1 there."""
    argument = to_attribute(argument)
    is_alike = parameter.type != "number" or type(argument) is type(parameter.default)
    return is_alike and isinstance(argument, _LITERALS) and argument == parameter.default


def _parameter(argument: Any) -> Parameter | None:
    type_name = re.sub(r"^Optional\[(.*)\]$", r"\1", str(argument.real_type))
    if type_name not in _KINDS and type_name != "Generator":
        return None
    default = argument.default_value if argument.has_default_value() else REQUIRED
    if default is REQUIRED and str(argument.real_type).startswith("Optional"):
        default = None
    # A schema holds these as numbers.
    if type_name == "MemoryFormat" and isinstance(default, int):
        default = ["contiguous_format", "preserve_format"][default]
    if type_name == "ScalarType" and isinstance(default, int):
        default = torch.int64
    kind = _KINDS.get(type_name, "string")
    is_needed = not argument.has_default_value()
    return Parameter(argument.name, type_name, kind, default, not argument.kwarg_only, is_needed)


def _overload(schema: Any) -> Overload | None:
    """None for what only TorchScript calls, and for what a rule has no way to write."""
    arguments, returned = schema.arguments, [str(each.type) for each in schema.returns]
    if not returned or not all(each in ("Tensor", "List[Tensor]") for each in returned):
        return None
    parameters = [_parameter(each) for each in arguments if not each.is_out]
    known = tuple(each for each in parameters if each is not None)
    is_list = returned == ["List[Tensor]"]
    if len(known) < len(arguments) or sum(each.kind == "tensors" for each in known) > 1:
        return None
    if "List[Tensor]" in returned and not is_list:
        return None
    aliases = any(each.alias_info is not None for each in schema.returns)
    count = -1 if is_list else len(returned)
    tags = torch._C._get_operation_overload(schema.name, schema.overload_name)[2]
    is_random = torch.Tag.nondeterministic_seeded in tags
    return Overload(schema.overload_name, known, count, aliases, schema.is_mutable, is_random)


def _with_self(overload: Overload) -> Overload:
    names = [each.name for each in overload.parameters]
    if names[:1] != ["input"] or "self" in names:
        return overload
    first, *rest = overload.parameters
    return overload._replace(parameters=(first._replace(name="self"), *rest))


def _merge(name: str, overloads: list[Overload]) -> Operator:
    """The overload with the most parameters gives their order."""
    operator = Operator(name)
    merged: dict[str, Parameter] = {}
    # Some operators call their first operand `self` in one overload, and `input` in another.
    if any(each.name == "self" for overload in overloads for each in overload.parameters[:1]):
        overloads = list(map(_with_self, overloads))

    def generality(overload: Overload) -> tuple[int, int]:
        kinds = [each.kind for each in overload.parameters]
        return len(kinds) - kinds.count("string"), kinds.count("tensor")

    for overload in sorted(overloads, key=generality, reverse=True):
        clashes = [
            each
            for each in overload.parameters
            if (first := merged.get(each.name))
            and first.kind != each.kind
            and not (first.kind in _INPUTS and each.kind in _INPUTS)
        ]
        lists = {
            each.name for each in (*merged.values(), *overload.parameters) if each.kind == "tensors"
        }
        if clashes or len(lists) > 1:
            continue
        operator.overloads.append(overload)
        for each in overload.parameters:
            if merged.setdefault(each.name, each).default != each.default:
                merged[each.name] = merged[each.name]._replace(default=None)
    operator.overloads.reverse()

    # A list of tensors is a run of inputs, which must come last.
    run: list[Parameter] = []
    for each in merged.values():
        if any(all(own.name != each.name for own in one.parameters) for one in operator.overloads):
            each = each._replace(default=None) if each.default is REQUIRED else each
        if each.kind == "tensors":
            run = [each]
        elif each.kind not in _INPUTS or (run and each.type in _ATTRIBUTE_TYPES):
            operator.attributes.append(each)
        else:
            operator.inputs.append(each)
    operator.inputs += run
    return operator


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return DTYPE_NAMES.get(value) or repr(value).lower()


def _declaration(operator: Operator) -> str:
    def declared(each: Parameter, type_name: str = "") -> str:
        if each.kind == "tensors":
            return f"*{each.name}?"
        text = each.name + ("?" if each.default is None else "") + (type_name and f": {type_name}")
        if each.default is not None and each.default is not REQUIRED:
            text += f" = {_literal(each.default)}"
        is_axis = operator.name in _AXES and each.name in ("dim", "dim0", "dim1")
        return text + (" axis" if is_axis else "")

    parameters = [declared(each) for each in operator.inputs] + [
        declared(each, _ATTRIBUTE_TYPES.get(each.type, each.kind)) for each in operator.attributes
    ]
    counts = [each.results for each in operator.overloads]
    results = [f"y{i}" + ("?" if i >= min(counts) else "") for i in range(max(counts))]
    modifiers = [
        "commutative " if operator.name in _COMMUTATIVE else "",
        "broadcasting " if operator.name in _BROADCASTING else "",
        "writes " if all(each.writes for each in operator.overloads) else "",
    ]
    returned = "*ys" if min(counts) < 0 else ", ".join(results)
    return f"{''.join(modifiers)}op {operator.name}({', '.join(parameters)}) -> ({returned})\n"


def operator_names() -> frozenset[str]:
    """It changes when a custom operator is registered."""
    return frozenset(torch._C._dispatch_get_all_op_names())


def read_operators(names: frozenset[str]) -> dict[str, Operator]:
    overloads = defaultdict(list)
    for schema in torch._C._jit_get_all_schemas():
        full_name = schema.name + (f".{schema.overload_name}" if schema.overload_name else "")
        if full_name in names and (overload := _overload(schema)):
            overloads[schema.name.replace("::", ".")].append(overload)
    # A rule's operator has at most 64 parameters.
    merged = (_merge(name, each) for name, each in overloads.items())
    return {each.name: each for each in merged if len(each.inputs + each.attributes) <= 64}


def declarations(operators: dict[str, Operator]) -> str:
    aliasing = [name for name, each in operators.items() if each.aliases]
    random = [name for name, each in operators.items() if each.is_random]
    return (
        "".join(map(_declaration, operators.values()))
        + f"trait distinct = {', '.join(random)}\n"
        + f"trait promoting = {', '.join(operators)}\n"
        + f"trait aliasing = {', '.join(aliasing)}\n"
    )
