"""The operator cases that ship with the onnx package, rewritten and then run in ONNX Runtime."""

import subprocess
from functools import cache

import numpy as np
import onnx
from onnx import numpy_helper

import conformance
import judge
from runtimes import RUNTIMES

# Their results are random.
RANDOM = ("test_bernoulli", "test_training_dropout")
CASES = [
    case
    for case in sorted(conformance.CASES.glob("test_*"))
    if "_expanded" not in case.name and not case.name.startswith(RANDOM)
]


def read(case, kind, values):
    found = []
    for i, value in enumerate(values):
        data = (case / f"test_data_set_0/{kind}_{i}.pb").read_bytes()
        if value.type.HasField("tensor_type"):
            found.append(numpy_helper.to_array(onnx.TensorProto.FromString(data)))
        elif value.type.HasField("sequence_type"):
            found.append(numpy_helper.to_list(onnx.SequenceProto.FromString(data)))
        else:
            found.append(numpy_helper.to_optional(onnx.OptionalProto.FromString(data)))
    return found


@cache
def load(case):
    """The model, its inputs and its outputs. Axes, sizes and scales are made constants, as they are
    in real models."""
    model = onnx.load(case / "model.onnx")
    graph = model.graph
    feed = dict(zip((v.name for v in graph.input), read(case, "input", graph.input), strict=True))
    for value in list(graph.input[1:]) if model.ir_version >= 4 else []:
        if value.name in ("axes", "axis", "pads", "scales", "split"):
            graph.initializer.append(numpy_helper.from_array(feed.pop(value.name), value.name))
            graph.input.remove(value)
    return model, feed, read(case, "output", graph.output)


def difference(wanted, got):
    if isinstance(got, str):
        return f"does not run: {got}"
    if isinstance(wanted, list):
        if len(wanted) != len(got):
            return "the lengths differ"
        return next(filter(None, map(difference, wanted, got)), None)
    if wanted is None or got is None:
        return None if wanted is got else "an optional differs"
    return judge.difference(np.asarray(wanted), np.asarray(got), tolerance=1e-3)


def rewritten(graft, folder, model, *options):
    """The model after `graft apply` with these options and no others, or the text of a refusal."""
    onnx.save(model, folder / "in.onnx")
    (folder / "empty.rule").touch()
    command = [graft, "apply", "in.onnx", "-o", "out.onnx", "-r", "empty.rule", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=10)
    if done.returncode == 1 and ("cannot convert" in done.stderr or "the target" in done.stderr):
        return done.stderr
    assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr
    return onnx.load(folder / "out.onnx")


def fault(case, after, runtime="ort"):
    """What is wrong with a rewritten case. It may fail to run only if the original does too, and
    may give other values than the published ones only if they are those of the original."""
    before, feed, published = load(case)
    if (found := judge.invalidity(before, after)) and not judge.invalidity(before, before):
        return found
    (got,) = RUNTIMES[runtime](after, [feed])
    if not (found := difference(published, got)):
        return None
    (original,) = RUNTIMES[runtime](before, [feed])
    if isinstance(original, str):
        return None if isinstance(got, str) else found
    return difference(original, got) and found
