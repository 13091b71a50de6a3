#!/usr/bin/env python3
"""Writes the operator declarations of stdlib_rules/onnx/ from the onnx and onnxruntime packages."""

from __future__ import annotations

import argparse
import itertools
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

import operator_history as history
from operator_schemas import Attribute, Port, Schema, onnx_schemas, runtime_schemas

NEWEST_OPSET = 27

HEADER = "# {}\n# Written by tools/generate_operators.py: change that, not this file.\n"

# In the order of TensorProto.DataType, which starts at 1.
ONNX_TYPES = (
    "float uint8 int8 uint16 int16 int32 int64 string bool float16 double uint32 uint64 complex64 "
    "complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 "
    "float4e2m1 float8e8m0 uint2 int2"
)
RULE_TYPES = (
    "f32 u8 i8 u16 i16 i32 i64 string bool f16 f64 u32 u64 c64 c128 bf16 f8e4m3fn f8e4m3fnuz "
    "f8e5m2 f8e5m2fnuz u4 i4 f4e2m1 f8e8m0 u2 i2"
)
DTYPES = dict(zip(ONNX_TYPES.split(), RULE_TYPES.split(), strict=True))
READING_ORDER = "bool i2 i4 i8 i16 i32 i64 u2 u4 u8 u16 u32 u64 f16 bf16 f32 f64"
TYPE_ORDER = list(dict.fromkeys([*READING_ORDER.split(), *DTYPES.values()]))
ATTRIBUTE_KINDS = history.names("INT FLOAT STRING TENSOR GRAPH INTS FLOATS STRINGS")


def type_set(types: Iterable[str]) -> str:
    found = set()
    for text in types:
        if match := re.fullmatch(r"tensor\((\w+)\)", text):
            found.add(DTYPES[match[1]])
        elif match := re.fullmatch(r"seq\(tensor\((\w+)\)\)", text):
            found.add(f"seq({DTYPES[match[1]]})")
        else:
            found.add("other")
    order = [*TYPE_ORDER, *(f"seq({name})" for name in TYPE_ORDER), "other"]
    return f"[{', '.join(name for name in order if name in found)}]"


def literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, bytes):
        return json.dumps(value.decode())
    if isinstance(value, float):
        # The fewest digits that give the same f32.
        return repr(float(str(np.float32(value))))
    return str(value)


def identifier(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_")


class Declaration:
    """One version of an operator, in the terms of its newest."""

    def __init__(self, schema: Schema, newest: Schema, until: int | None) -> None:
        self.schema, self.newest, self.until = schema, newest, until
        self.name = schema.name
        ports = [*schema.inputs, *schema.outputs]
        uses = Counter(port.type_variable for port in ports)
        # A variable is worth naming only where it ties several values together.
        self.variables = {
            port.type_variable: port.types
            for port in ports
            if port.type_variable and (uses[port.type_variable] > 1 or port.variadic)
        }
        self.check_history()

    def parameter_name(self, name: str) -> str:
        return history.RENAMED.get((self.name, name), identifier(name))

    def newest_input(self, name: str) -> Port | None:
        return next((port for port in self.newest.inputs if identifier(port.name) == name), None)

    def check_history(self) -> None:
        """Refuses a change between versions that operator_history does not account for."""
        known = {identifier(port.name) for port in self.newest.inputs}
        if any(self.parameter_name(port.name) not in known for port in self.schema.inputs):
            raise ValueError(f"{self.name}-{self.schema.since} has an input that was dropped")
        known |= {identifier(attribute.name) for attribute in self.newest.attributes}
        dropped = {self.parameter_name(item.name) for item in self.schema.attributes} - known
        if dropped and not self.condition():
            raise ValueError(f"{self.name}-{self.schema.since} needs a condition for {dropped}")

    def properties(self) -> list[str]:
        name, since = self.name, self.schema.since
        holds = {
            "commutative": name in history.COMMUTATIVE,
            "broadcasting": since >= history.BROADCASTING_SINCE.get(name, NEWEST_OPSET + 1),
            "random": name in history.RANDOM,
            "constant": name == "Constant",
            "expanding": name in history.EXPANDING,
            "front_axes": since < history.NEGATIVE_AXES_SINCE.get(name, 0),
        }
        return [word for word, true in holds.items() if true]

    def constraint(self, port: Port) -> str:
        if port.type_variable in self.variables:
            return f" in {port.type_variable}"
        return f" in {type_set(port.types)}" if port.types else ""

    def port(self, port: Port, name: str, value: str | None, optional: bool) -> str:
        text = f"{'*' if port.variadic else ''}{name}{'?' if optional else ''}"
        return text + self.constraint(port) + (f" = {value}" if value else "")

    def input(self, port: Port) -> str:
        name = self.parameter_name(port.name)
        default = history.DEFAULTS.get(self.name, {}).get(name) if port.optional else None
        return self.port(port, name, default, port.optional and not default)

    def result(self, port: Port) -> str:
        name = history.RENAMED_RESULTS.get((self.name, port.name), identifier(port.name))
        first = port is self.schema.outputs[0]
        value = history.FIRST_RESULT.get(self.name) if first else None
        return self.port(port, name, value, port.optional)

    def attribute_default(self, attribute: Attribute, name: str, kind: str) -> str | None:
        if attribute.required or (self.name, name) in history.ABSENT_BY_DEFAULT:
            return None
        if attribute.default is None:
            return history.DEFAULTS.get(self.name, {}).get(name)
        if kind == "dtype":
            return list(DTYPES.values())[attribute.default - 1] if attribute.default else None
        return literal(attribute.default)

    def attribute(self, attribute: Attribute) -> str:
        name = self.parameter_name(attribute.name)
        if any(identifier(port.name) == name for port in self.schema.inputs):
            name += "_attribute"
        kind = attribute.kind.lower() if attribute.kind in ATTRIBUTE_KINDS else "any"
        if kind == "int" and name in history.DTYPE_ATTRIBUTES:
            kind = "dtype"
        default = self.attribute_default(attribute, name, kind)
        text = f"{name}{'' if default or attribute.required else '?'}: {kind}"
        if kind == "string" and (choices := history.choices(self.name, self.schema.since, name)):
            text += f" in {json.dumps(choices)}"
        if port := self.newest_input(name):
            if kind.startswith("int"):
                text += " in [i64]"
            elif port.type_variable == self.newest.inputs[0].type_variable:
                text += self.constraint(self.schema.inputs[0])
            else:
                text += " in [f32]"
        if default:
            text += f" = {default}"
        if (self.name, name) in history.WRITTEN:
            text += " written"
        return text if name == attribute.name else f"{text} was {json.dumps(attribute.name)}"

    def condition(self) -> str:
        if self.schema is self.newest:
            return ""
        parts = [
            history.LEGACY_ATTRIBUTES[attribute.name]
            for attribute in self.schema.attributes
            if attribute.name in history.LEGACY_ATTRIBUTES
        ]
        if self.schema.since >= history.CONDITION_SINCE.get(self.name, 1):
            changes = history.AGREES_BEFORE.get(self.name, [])
            parts += [condition for opset, condition in changes if self.schema.since < opset]
        if "false" in parts:
            return "false"
        return re.sub(r"^\((.*)\)$", r"\1", parts[0]) if len(parts) == 1 else " and ".join(parts)

    def text(self) -> str:
        parameters = [
            *map(self.input, self.schema.inputs),
            *map(self.attribute, self.schema.attributes),
        ]
        results = ", ".join(map(self.result, self.schema.outputs))
        pieces = [
            *self.properties(),
            f"op {self.name}({', '.join(parameters)})",
            f"-> {results}" if len(self.schema.outputs) == 1 else f"-> ({results})",
            f"since {self.schema.since}" + (f" until {self.until}" if self.until else ""),
        ]
        if self.variables:
            sets = [f"{name} in {type_set(types)}" for name, types in self.variables.items()]
            pieces.append(f"for {', '.join(sets)}")
        if condition := self.condition():
            pieces.append(f"where {condition}")
        return " ".join(pieces) + "\n"


def declare(versions: list[Schema]) -> str:
    oldest = history.OLDEST_DECLARED.get(versions[0].name, 1)
    versions = [schema for schema in versions if oldest <= schema.since <= NEWEST_OPSET]
    until = versions.pop().since if versions and versions[-1].deprecated else None
    return "".join(
        Declaration(schema, versions[-1], until if schema is versions[-1] else None).text()
        for schema in versions
    )


def declare_all(title: str, schemas: list[Schema]) -> str:
    schemas = sorted(schemas, key=lambda schema: (schema.name, schema.since))
    groups = itertools.groupby(schemas, key=lambda schema: schema.name)
    return "\n".join([HEADER.format(title), *(declare(list(group)) for _, group in groups)])


def write_or_check(description: str | None, files: dict[str, str]) -> int:
    """The command line of a script that writes these files of stdlib_rules/."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--check", action="store_true", help="only say if a file is out of date")
    check = parser.parse_args().check
    root = Path(__file__).resolve().parent.parent
    folder, formatter = root / "stdlib_rules", [str(root / "build/graft"), "fmt", "-"]
    for name, draft in files.items():
        text = subprocess.check_output(formatter, input=draft, encoding="utf-8")
        if not check:
            (folder / name).write_text(text, encoding="utf-8")
        elif (folder / name).read_text(encoding="utf-8") != text:
            print(f"{folder / name} is out of date", file=sys.stderr)
            return 1
    return 0


def main() -> int:
    standard = onnx_schemas("") + onnx_schemas("ai.onnx.preview")
    files = {
        "operators": declare_all("ONNX's operators, and those on trial for it.", standard),
        "operators_ml": declare_all("ONNX's classical models.", onnx_schemas("ai.onnx.ml")),
        "operators_ort": declare_all("ONNX Runtime's own operators.", runtime_schemas()),
    }
    return write_or_check(__doc__, {f"onnx/{name}.rule": text for name, text in files.items()})


if __name__ == "__main__":
    sys.exit(main())
