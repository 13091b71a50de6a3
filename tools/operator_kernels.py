"""Which versions and types of each operator the providers of ONNX Runtime have kernels for.

The installed runtime lists those of the CPU. The others are in kernel_tables/, where a line is

    7-12 f16 f32: Add Sub     kernels for these versions, and these types of the operator's data
    14+ f32: Add              a kernel for the version of opset 14, and not for a later one
    floats = f16 f32 f64      a name for several types
    domain com.microsoft      the domain of the operators below
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from onnxruntime.capi import _pybind_state as runtime

from generate_operators import DTYPES, NEWEST_OPSET
from operator_schemas import Port, Schema, onnx_schemas, runtime_schemas

TABLES = Path(__file__).resolve().parent / "kernel_tables"
# The runtime guarantees nothing for older ones.
OLDEST_OPSET = 7
# The key of the types of an operator's data, whatever its schema calls them.
DATA = "the data"


@dataclass(frozen=True)
class Kernel:
    operator: str  # with the domain
    first: int
    last: int | None
    types: dict[str, frozenset[str]]  # by type variable

    def serves(self, schema: Schema) -> bool:
        """The runtime does not take an open range to cover a later version."""
        last = self.first if self.last is None else self.last
        return self.operator == schema.name and self.first <= schema.since <= last

    def takes(self, schema: Schema, port: Port) -> frozenset[str]:
        key = DATA if DATA in self.types and port is data_port(schema) else port.type_variable
        return self.types.get(key or "", element_types(port.types))


def element_types(types: Iterable[str]) -> frozenset[str]:
    found = (re.fullmatch(r"(?:seq\()?tensor\((\w+)\)\)?", text) for text in types)
    return frozenset(DTYPES[match[1]] for match in found if match)


def data_port(schema: Schema) -> Port:
    """The input, or else the result, whose type a kernel is chosen by."""
    if schema.name in ("ConstantOfShape", "If", "Loop") or not schema.inputs:
        return schema.outputs[0]
    return schema.inputs[{"Where": 1, "OneHot": 2}.get(schema.name, 0)]


def loadable_versions() -> Iterator[tuple[Schema, int]]:
    """Each version that a model can have, with the last opset of its domain that has it."""
    schemas = onnx_schemas("") + onnx_schemas("ai.onnx.ml") + runtime_schemas()
    schemas.sort(key=lambda schema: (schema.domain, schema.name, schema.since))
    for schema, later in itertools.zip_longest(schemas, schemas[1:]):
        last = later.since - 1 if later and later.name == schema.name else NEWEST_OPSET
        if not schema.deprecated and (schema.domain or last >= OLDEST_OPSET):
            yield schema, last


def cpu_kernels() -> list[Kernel]:
    open_end = 2**31 - 1
    return [
        Kernel(
            f"{kernel.domain}.{kernel.op_name}" if kernel.domain else kernel.op_name,
            kernel.version_range[0],
            None if kernel.version_range[1] == open_end else kernel.version_range[1],
            {name: element_types(types) for name, types in kernel.type_constraints.items()},
        )
        for kernel in runtime.get_all_opkernel_def()
        if kernel.provider == "CPUExecutionProvider"
    ]


def listed_kernels(table: str) -> list[Kernel]:
    kernels: list[Kernel] = []
    groups: dict[str, list[str]] = {}
    prefix = ""

    def spelled_out(words: Iterable[str]) -> list[str]:
        return [name for word in words for name in groups.get(word, [word])]

    for line in (TABLES / f"{table}.txt").read_text(encoding="utf-8").splitlines():
        head, _, operators = line.partition("#")[0].partition(":")
        match head.split():
            case ["domain", domain]:
                prefix = f"{domain}."
            case [name, "=", *types]:
                groups[name] = spelled_out(types)
            case [versions, *types]:
                first, _, last = versions.rstrip("+").partition("-")
                taken = {DATA: frozenset(spelled_out(types))}
                kernels += [
                    Kernel(prefix + name, int(first), int(last) if last else None, taken)
                    for name in operators.split()
                ]
    return kernels
