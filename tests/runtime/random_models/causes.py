"""Causes other than graft for which ONNX Runtime gives two models different results.

The runtime has faults of its own, so ONNX's reference evaluator is the arbiter. The runtime
overlooks the negative axes of a reduction of nothing, and skips a Cast before another Cast.
"""

import copy
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

import judge

ROUNDING = "f16 rounding"
ORIGINAL = "the runtime's error on the original"
RESULT = "the runtime's error on the result"
INVALID = "an empty input that the standard refuses"
CAUSES = (ROUNDING, ORIGINAL, RESULT, INVALID)


def reads(node: onnx.NodeProto) -> set[str]:
    inner = (reads(each) for attribute in node.attribute for each in attribute.g.node)
    return set(node.input).union(*inner)


def part_for(model: onnx.ModelProto, output: str) -> onnx.ModelProto:
    part, needed = copy.deepcopy(model), {output}
    for place, node in reversed(list(enumerate(model.graph.node))):
        if needed.isdisjoint(node.output):
            del part.graph.node[place]
        else:
            needed |= reads(node)
    return part


def evaluate(model: onnx.ModelProto, output: str, feed: dict[str, np.ndarray]) -> np.ndarray | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            (y,) = ReferenceEvaluator(model).run([output], feed)
    except Exception:  # the evaluator's exceptions share no narrower base
        return None
    return np.asarray(y)


def results(model: onnx.ModelProto, trials: Sequence[judge.Trial]) -> list[judge.Trial]:
    """The trials with the standard's results, for each output that the evaluator can compute."""
    found = [(feed, list(outputs)) for feed, outputs in trials]
    for place, output in enumerate(model.graph.output):
        part = part_for(model, output.name)
        for feed, outputs in found:
            if (y := evaluate(part, output.name, feed)) is not None:
                outputs[place] = y
    return found


def is_refused(model: onnx.ModelProto, usual: judge.Trial, trial: judge.Trial) -> bool:
    """Whether the standard rejects an empty feed that the runtime lets through."""
    parts = ((part_for(model, output.name), output.name) for output in model.graph.output)
    return any(x.size == 0 for x in trial[0].values()) and any(
        evaluate(*part, usual[0]) is not None and evaluate(*part, trial[0]) is None
        for part in parts
    )


def agree(ours: Sequence[judge.Trial], theirs: Sequence[judge.Trial]) -> bool:
    return not any(
        judge.difference(a, b)
        for (_, left), (_, right) in zip(ours, theirs, strict=True)
        for a, b in zip(left, right, strict=True)
    )


def other_cause(
    trials: list[judge.Trial], before: onnx.ModelProto, after: onnx.ModelProto
) -> str | None:
    """What explains all the differences in the results of `after`, if anything does."""
    # Motifs compute with terms of about 1.
    if not judge.fault_on(trials, before, after, f16_scale=1):
        return ROUNDING
    valid = [trial for trial in trials if not is_refused(before, trials[0], trial)]
    if not judge.fault_on(valid, before, after):
        return INVALID
    session = judge.start(after)
    got = [(feed, session.run(None, feed)) for feed, _ in trials]
    standard = results(before, trials)
    if agree(standard, got):
        return ORIGINAL
    return RESULT if agree(trials, results(after, got)) and agree(trials, standard) else None
