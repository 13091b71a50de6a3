"""The runtimes in which a rewritten model must still be right."""

import atexit
import base64
import copy
import json
import os
import re
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

from workers.tensors import decode, encode

HERE = Path(__file__).resolve().parent

Feed = dict[str, np.ndarray]
Outputs = list[np.ndarray]
# The outputs for one feed, or the runtime's error message.
Result = Outputs | str
CRASHED = "the runtime crashed"


def start(model: onnx.ModelProto, optimized: bool = False) -> ort.InferenceSession:
    options = ort.SessionOptions()
    if not optimized:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    providers = ["CPUExecutionProvider"]
    return ort.InferenceSession(model.SerializeToString(), options, providers, enable_fallback=0)


def each_feed(run_feed: Callable[[Feed], Outputs], feeds: Sequence[Feed]) -> list[Result]:
    results: list[Result] = []
    for feed in feeds:
        try:
            results.append(run_feed(feed))
        except Exception as error:  # the runtime's exceptions share no narrower base
            results.append(str(error))
    return results


def in_session(
    model: onnx.ModelProto, feeds: Sequence[Feed], optimized: bool = False
) -> list[Result]:
    try:
        session = start(model, optimized)
    except Exception as error:
        return [str(error)] * len(feeds)
    return each_feed(partial(session.run, None), feeds)


def names_read(node: onnx.NodeProto) -> set[str]:
    """The node's inputs, and every name that its subgraphs read."""
    inner = (names_read(each) for attribute in node.attribute for each in attribute.g.node)
    return set(node.input).union(*inner)


def node_by_node(model: onnx.ModelProto, feeds: Sequence[Feed]) -> list[Result]:
    """Rounds each f16 value as a GPU would. One CPU session keeps f32 between such nodes."""
    constants = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
    sessions: dict[int, ort.InferenceSession] = {}

    # The element types of sequences, which an empty one does not show.
    types: dict[str, int] = {}

    def declared(name: str, x: np.ndarray | list[np.ndarray]) -> onnx.ValueInfoProto:
        if isinstance(x, list):
            return helper.make_tensor_sequence_value_info(name, types[name], None)
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), None)

    def alone(node: onnx.NodeProto, read: Feed) -> onnx.ModelProto:
        inputs = [declared(name, x) for name, x in read.items()]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        return helper.make_model(
            helper.make_graph([node], "step", inputs, outputs),
            opset_imports=model.opset_import,
            ir_version=model.ir_version,
            functions=model.functions,
        )

    def run_feed(feed: Feed) -> Outputs:
        values = constants | feed
        for place, node in enumerate(model.graph.node):
            read = {name: values[name] for name in names_read(node) if name in values}
            if place not in sessions:
                sessions[place] = start(alone(node, read))
                for output in sessions[place].get_outputs():
                    if found := re.fullmatch(r"seq\(tensor\((\w+)\)\)", output.type):
                        types[output.name] = onnx.TensorProto.DataType.Value(found[1].upper())
            written = filter(None, node.output)
            values.update(zip(written, sessions[place].run(None, read), strict=True))
        return [values[output.name] for output in model.graph.output]

    return each_feed(run_feed, feeds)


def without_fed_defaults(
    model: onnx.ModelProto, feeds: Sequence[Feed]
) -> tuple[onnx.ModelProto, Sequence[Feed]]:
    """ONNX Runtime for Node.js ignores what is fed to an input that has an initializer."""
    fed = [each for each in model.graph.initializer if any(each.name in feed for feed in feeds)]
    if not fed:
        return model, feeds
    defaults = {each.name: onnx.numpy_helper.to_array(each) for each in fed}
    plain = copy.deepcopy(model)
    for each in fed:
        plain.graph.initializer.remove(each)
    return plain, [defaults | feed for feed in feeds]


class Worker:
    """A runtime in a process of its own, which is started on first use and after a crash.

    It reads a line of JSON, {model, outputs, feeds}, and answers with a line that has, for each
    feed, a list of tensors or an error message.
    """

    def __init__(self, *command: str) -> None:
        self.command = [str(HERE.parents[1] / "scripts/python-env"), "--runtimes", *command]
        self.process: subprocess.Popen[bytes] | None = None
        atexit.register(self.stop)
        os.register_at_fork(after_in_child=self.forget)

    def forget(self) -> None:
        self.process = None

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
        self.forget()

    def ask(self, request: bytes) -> bytes:
        if not self.process:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=HERE,
                env=os.environ | {"OPENCV_LOG_LEVEL": "SILENT"},
            )
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(request + b"\n")
        self.process.stdin.flush()
        return self.process.stdout.readline()

    def __call__(self, model: onnx.ModelProto, feeds: Sequence[Feed]) -> list[Result]:
        model, feeds = without_fed_defaults(model, feeds)
        job = {
            "model": base64.b64encode(model.SerializeToString()).decode(),
            "outputs": [output.name for output in model.graph.output],
            "feeds": [{name: encode(array) for name, array in feed.items()} for feed in feeds],
        }
        if answer := self.ask(json.dumps(job).encode()):
            return [r if isinstance(r, str) else list(map(decode, r)) for r in json.loads(answer)]
        assert self.process
        status = self.process.wait()
        self.stop()
        # Only a signal is the model's doing. A runtime that cannot start must not pass for one
        # that refuses every model.
        if status >= 0:
            raise RuntimeError(f"{' '.join(self.command)} exited with status {status}")
        return [CRASHED] * len(feeds)


RUNTIMES: dict[str, Callable[[onnx.ModelProto, Sequence[Feed]], list[Result]]] = {
    "ort": in_session,
    "ort-optimized": partial(in_session, optimized=True),
    "ort-stepwise": node_by_node,
    "ort-newest": Worker("node", "workers/ort_newest.js", "cpu"),
    "ort-webgpu": Worker("node", "workers/ort_newest.js", "webgpu"),
    "opencv": Worker("python", "-m", "workers.opencv"),
}


def run(model: onnx.ModelProto, feeds: Sequence[Feed], runtime: str = "ort") -> list[Outputs]:
    """The outputs for each feed. Raises RuntimeError if the runtime refuses one."""
    outputs = []
    for result in RUNTIMES[runtime](model, feeds):
        if isinstance(result, str):
            raise RuntimeError(f"{runtime}: {result}")
        outputs.append(result)
    return outputs
