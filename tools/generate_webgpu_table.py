#!/usr/bin/env python3
"""Writes kernel_tables/webgpu.txt by asking ONNX Runtime, which publishes no table for WebGPU.

It loads a model of one node for each version and type of each operator, and reads from the log
whether the provider took the node. Run it with scripts/python-env.
"""

from __future__ import annotations

import json
import subprocess
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

from onnx import TensorProto, helper

from generate_operators import DTYPES, TYPE_ORDER
from operator_kernels import OLDEST_OPSET, TABLES, data_port, element_types, loadable_versions
from operator_schemas import Port, Schema

# In the order in which they are chosen for the inputs other than the data.
TYPES = ["f32", "i64", "i32", "bool", "u8", "i8", "u32", "f16", "u4", "i4"]
CODES = {name: code for code, name in enumerate(DTYPES.values(), start=1)}
ATTRIBUTES: dict[str, Any] = {
    "INT": 1,
    "FLOAT": 1.0,
    "INTS": [1, 1],
    "FLOATS": [1.0],
    "STRINGS": ["a"],
    "direction": "LEFT",
    "equation": "i",
    "block_size": 32,
}
LOADER = """
const ort = require("onnxruntime-node");
const options = { executionProviders: ["webgpu"], graphOptimizationLevel: "disabled",
                  logSeverityLevel: 1, intraOpNumThreads: 1 };
(async () => {
  const sessions = [];  // one stays open, or each would set up the device again
  for (const model of JSON.parse(require("fs").readFileSync(0))) {
    require("fs").writeSync(2, "next model\\n");
    await ort.InferenceSession.create(Buffer.from(model, "hex"), options)
      .then((session) => sessions.length ? session.release() : sessions.push(session), () => {});
  }
  console.log(ort.env.versions.node);
})();
"""


def one_node(schema: Schema, data_type: str) -> bytes:
    def type_of(port: Port) -> int:
        data, allowed = data_port(schema), element_types(port.types)
        is_tied = port is data or (port.type_variable and port.type_variable == data.type_variable)
        is_alike = data_type in allowed and data_type in ("f16", "f32")
        choices = [data_type] if is_tied or is_alike else [t for t in TYPES if t in allowed]
        return CODES[choices[0]] if choices else TensorProto.STRING

    ports = [port for port in schema.inputs if not port.optional or port.name == "scales"]
    inputs = [helper.make_tensor_value_info(port.name, type_of(port), None) for port in ports]
    names = [port.name if port in ports else "" for port in schema.inputs]
    count = max(1, sum(not port.optional for port in schema.outputs))
    outputs = [f"result{i}" for i in range(count)]
    attributes = {
        item.name: ATTRIBUTES.get(item.name, ATTRIBUTES.get(item.kind, "a"))
        for item in schema.attributes
        if item.required or item.name == "num_outputs"
    }
    if schema.name == "ConstantOfShape":
        attributes["value"] = helper.make_tensor("", CODES[data_type], [1], [0])
    op_type = schema.name.rpartition(".")[2]
    node = helper.make_node(op_type, names, outputs, "probe", domain=schema.domain, **attributes)
    graph = helper.make_graph(
        [node], "g", inputs, [helper.make_empty_tensor_value_info(outputs[0])]
    )
    opsets = {
        "": 18,
        schema.domain: schema.since if schema.domain else max(schema.since, OLDEST_OPSET),
    }
    imports = [helper.make_opsetid(*item) for item in opsets.items()]
    return bytes(helper.make_model(graph, opset_imports=imports, ir_version=10).SerializeToString())


def main() -> None:
    probes = [
        (schema, name)
        for schema, _ in loadable_versions()
        if schema.domain != "ai.onnx.ml" and schema.name != "Constant"
        if not any(item.kind == "GRAPH" and item.required for item in schema.attributes)
        for name in TYPES
        if name in element_types(data_port(schema).types)
    ]
    environment = Path(__file__).resolve().parents[1] / "scripts/python-env"
    done = subprocess.run(
        [environment, "--runtimes", "node", "-e", LOADER],
        input=json.dumps([one_node(*probe).hex() for probe in probes]),
        capture_output=True,
        text=True,
        check=True,
    )
    taken: dict[tuple[str, str, int], list[str]] = defaultdict(list)
    for (schema, name), log in zip(probes, done.stderr.split("next model\n")[1:], strict=True):
        # The first line comes just before the nodes are handed to the providers.
        if "InlineFunctionsAOT" in log and "node name: probe" not in log:
            taken[schema.domain, schema.name.rpartition(".")[2], schema.since].append(name)
    rows: dict[tuple[str, int, str], list[str]] = defaultdict(list)
    for (domain, op_type, since), types in taken.items():
        rows[domain, since, " ".join(sorted(types, key=TYPE_ORDER.index))].append(op_type)

    release = done.stdout.split()[-1]
    lines = [
        f"# The kernels of the WebGPU provider in ONNX Runtime {release}.",
        "# Written by tools/generate_webgpu_table.py; tools/operator_kernels.py has the format.",
        "",
    ]
    for (domain, since, kinds), operators in sorted(rows.items()):
        if domain and f"domain {domain}" not in lines:
            lines += ["", f"domain {domain}"]
        head = f"{since}+ {kinds}: "
        lines += textwrap.wrap(
            " ".join(operators), 100, initial_indent=head, subsequent_indent=head
        )
    (TABLES / "webgpu.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
