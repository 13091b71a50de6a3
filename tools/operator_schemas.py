"""The operator schemas of onnx and onnxruntime, in one form."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import onnx
from onnxruntime.capi import _pybind_state as runtime


@dataclass(frozen=True)
class Port:
    """An input or output."""

    name: str
    optional: bool
    variadic: bool
    type_variable: str | None
    types: frozenset[str]


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str  # as in AttributeProto: "INTS"
    required: bool
    default: Any


@dataclass(frozen=True)
class Schema:
    domain: str
    name: str  # with the domain
    since: int
    deprecated: bool
    inputs: list[Port]
    attributes: list[Attribute]
    outputs: list[Port]


def read_port(port: Any) -> Port:
    from_onnx = hasattr(port, "type_str")
    variable = port.type_str if from_onnx else port.typeStr
    homogeneous = port.is_homogeneous if from_onnx else port.isHomogeneous
    return Port(
        name=port.name,
        optional=port.option.name == "Optional",
        variadic=port.option.name == "Variadic",
        type_variable=variable if homogeneous and variable.isidentifier() else None,
        types=frozenset(port.types),
    )


def read_attribute(attribute: Any) -> Attribute:
    proto = onnx.AttributeProto.FromString(attribute._default_value)
    default = onnx.helper.get_attribute_value(proto) if proto.type else None
    return Attribute(attribute.name, attribute.type.name, attribute.required, default)


def read_schema(schema: Any) -> Schema:
    return Schema(
        domain=schema.domain,
        name=f"{schema.domain}.{schema.name}" if schema.domain else schema.name,
        since=schema.since_version,
        deprecated=schema.deprecated,
        inputs=[read_port(port) for port in schema.inputs],
        attributes=[read_attribute(item) for _, item in sorted(schema.attributes.items())],
        outputs=[read_port(port) for port in schema.outputs],
    )


def onnx_schemas(domain: str) -> list[Schema]:
    return [read_schema(s) for s in onnx.defs.get_all_schemas_with_history() if s.domain == domain]


def runtime_schemas() -> list[Schema]:
    return [
        read_schema(schema)
        for schema in runtime.get_all_operator_schema()
        if schema.domain == "com.microsoft"
        or (schema.domain, schema.name) == ("", "SimplifiedLayerNormalization")
    ]
