"""What ONNX and ONNX Runtime offer at each opset."""

from dataclasses import dataclass
from functools import cache

import onnx
from onnx import TensorProto
from onnxruntime.capi import _pybind_state as runtime

F16, F32, F64 = TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE
I8, U8, I32, I64 = TensorProto.INT8, TensorProto.UINT8, TensorProto.INT32, TensorProto.INT64
BOOL = TensorProto.BOOL
FLOATS = (F32, F16, F64)
SIGNED = (*FLOATS, I32, I64, I8)
NUMBERS = (*SIGNED, U8)
TYPES = (*NUMBERS, BOOL)


@dataclass(frozen=True)
class Signature:
    inputs: list[str]
    attributes: set[str]
    # The element types of the main operand that are both valid and implemented.
    types: set[int]


@cache
def kernels() -> dict[str, list[tuple[range, set[str]]]]:
    found: dict[str, list[tuple[range, set[str]]]] = {}
    for kernel in runtime.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider" and not kernel.domain:
            first, last = kernel.version_range
            types = {name for names in kernel.type_constraints.values() for name in names}
            found.setdefault(kernel.op_name, []).append((range(first, last + 1), types))
    return found


def main_operand(op: str) -> int:
    return int(op == "Where")


@cache
def signature(op: str, opset: int) -> Signature | None:
    if not onnx.defs.has(op, opset):
        return None
    schema = onnx.defs.get_schema(op, opset)
    valid = set(schema.inputs[main_operand(op)].types) if schema.inputs else set()
    versions = [types for span, types in kernels().get(op, []) if schema.since_version in span]
    is_function = schema.has_function or schema.has_context_dependent_function  # type: ignore[attr-defined]
    if not versions and not is_function:
        return None
    # The runtime expands a function, and computes f16 in f32.
    implemented = set().union(*versions) if versions else valid - {"tensor(double)"}
    if "tensor(float)" in implemented:
        implemented.add("tensor(float16)")
    names = {t: f"tensor({TensorProto.DataType.Name(t).lower()})" for t in TYPES}
    types: set[int] = {t for t in TYPES if names[t] in valid & implemented}
    return Signature([given.name for given in schema.inputs], set(schema.attributes), types)
