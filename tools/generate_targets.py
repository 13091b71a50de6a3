#!/usr/bin/env python3
"""Writes stdlib_rules/targets/ from the kernels that the providers of ONNX Runtime have.

The forms that a kernel refuses or gets wrong are in kernel_tables/*.clauses, and are copied in.
"""

from __future__ import annotations

import itertools
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from generate_operators import TYPE_ORDER, write_or_check
from operator_history import RENAMED, names
from operator_kernels import (
    OLDEST_OPSET,
    TABLES,
    Kernel,
    cpu_kernels,
    data_port,
    element_types,
    listed_kernels,
    loadable_versions,
)
from operator_schemas import Port, Schema

NEWEST_OPSET = 25
# These need no kernel of a provider: the runtime itself stores a constant and runs a body.
ALWAYS_RUN = names("Constant If Loop Scan")
# The CPU runs these by the functions that define them. Others are better written out by graft.
RUN_AS_FUNCTIONS = names("GroupNormalization HardSwish Mish SequenceMap Swish")
# Sizes, indices and masks. The runtime keeps their arithmetic on the CPU by design.
INDEX_TYPES = frozenset({"bool", "i32", "i64"})

Types = frozenset[str]
# The types that a version's kernels take, by where a pattern finds them. None if it has no kernel.
Support = dict[str, Types] | None


@dataclass(frozen=True)
class Provider:
    name: str
    title: str
    oldest_release: str


PROVIDERS = [
    Provider("cpu", "the CPU", "1.24"),
    Provider("cuda", "CUDA", "1.31"),
    Provider("webgpu", "WebGPU", "1.31"),
]


def places(schema: Schema, newest: Schema) -> Iterator[tuple[str, Port]]:
    """For each type that may vary, a pattern with a `{}` for the operator that binds it to x."""
    positions = {port.name: position for position, port in enumerate(newest.inputs)}
    seen: set[str | None] = {None}
    for port in [*(port for port in schema.inputs if not port.optional), schema.outputs[0]]:
        if port.type_variable in seen and port is not data_port(schema):
            continue
        seen.add(port.type_variable)
        if port is schema.outputs[0]:
            yield "x @ {}(*_, **_)", port
        else:
            position = positions.get(RENAMED.get((schema.name, port.name), port.name), 0)
            yield f"{{}}({'_?, ' * position}x, *_, **_)", port


def support(
    provider: Provider, kernels: dict[str, list[Kernel]], schema: Schema, newest: Schema
) -> Support:
    on_cpu = [kernel for kernel in kernels["cpu"] if kernel.serves(schema) and not schema.domain]
    own = [kernel for kernel in kernels[provider.name] if kernel.serves(schema)]
    is_cpu = provider.name == "cpu"
    if schema.name in ALWAYS_RUN or (is_cpu and schema.name in RUN_AS_FUNCTIONS):
        return {}
    if not own and not any(
        kernel.takes(schema, data_port(schema)) & INDEX_TYPES for kernel in on_cpu
    ):
        return None
    found = {}
    for pattern, port in places(schema, newest):
        types = {name for kernel in own for name in kernel.takes(schema, port)}
        types |= {name for kernel in on_cpu for name in kernel.takes(schema, port) & INDEX_TYPES}
        # Where the CPU has only f32, the runtime casts f16 to that and back.
        if is_cpu and "f32" in types:
            types.add("f16")
        if element_types(port.types) - types and (own or port is data_port(schema)):
            found[pattern] = frozenset(types)
    return found


def in_opsets(schema: Schema, first: int, last: int, is_oldest: bool, is_newest: bool) -> list[str]:
    opset = f'opset("{schema.domain}")' if schema.domain else "opset()"
    if is_oldest:
        return [] if is_newest else [f"{opset} <= {last}"]
    return [f"{opset} >= {first}" if is_newest else f"{first} <= {opset} <= {last}"]


def denials(versions: list[tuple[Schema, int, Support]]) -> Iterator[tuple[str, str]]:
    """A pattern and the rest of its clause, for each run of versions that lack the same."""
    patterns = dict.fromkeys(pattern for *_, found in versions for pattern in found or {})
    for pattern in ["", *patterns]:
        keys = [
            found is None if not pattern else (found or {}).get(pattern) for *_, found in versions
        ]
        for lack, group in itertools.groupby(range(len(versions)), key=keys.__getitem__):
            run = list(group)
            if lack is None or lack is False:
                continue
            schema, last = versions[run[0]][0], versions[run[-1]][1]
            conditions = in_opsets(
                schema, schema.since, last, run[0] == 0, run[-1] == len(keys) - 1
            )
            if lack is True:
                reason = "the provider has a kernel for it only in " + (
                    f"opsets before {schema.since}" if run[0] else f"opsets after {last}"
                )
            else:
                conditions.append(
                    f"dtype(x) not in [{', '.join(sorted(lack, key=TYPE_ORDER.index))}]"
                )
                reason = "no kernel takes this type"
            rest = f"where {' and '.join(conditions)} else {json.dumps(reason)}"
            yield (pattern or "{}(*_, **_)").format(schema.name), rest


def target(provider: Provider, kernels: dict[str, list[Kernel]]) -> str:
    allowed: list[str] = []
    denied: dict[str, list[str]] = defaultdict(list)
    for name, group in itertools.groupby(loadable_versions(), key=lambda version: version[0].name):
        history = list(group)
        versions = [
            (schema, last, support(provider, kernels, schema, history[-1][0]))
            for schema, last in history
            if schema.since <= NEWEST_OPSET
        ]
        if any(found is not None for *_, found in versions):
            allowed.append(name)
            for pattern, rest in denials(versions):
                denied[rest].append(pattern)
    lines = [
        f"# What ONNX Runtime {provider.oldest_release} and later run on {provider.title}.",
        "# Written by tools/generate_targets.py: change that or its tables, not this file.",
        "",
        f'target "ort-{provider.name}" {{',
        f"  opsets {list(range(OLDEST_OPSET, NEWEST_OPSET + 1))}",
        "",
        f"allow {', '.join(allowed)}",
        "",
        (TABLES / f"{provider.name}.clauses").read_text(encoding="utf-8"),
        "  # The versions and types that have no kernel.",
        *(f"deny {', '.join(patterns)} {rest}" for rest, patterns in denied.items()),
        "}",
    ]
    return "\n".join(lines) + "\n"


def main() -> int:
    kernels = {"cpu": cpu_kernels(), **{name: listed_kernels(name) for name in ("cuda", "webgpu")}}
    files = {f"targets/ort_{item.name}.rule": target(item, kernels) for item in PROVIDERS}
    return write_or_check(__doc__, files)


if __name__ == "__main__":
    sys.exit(main())
