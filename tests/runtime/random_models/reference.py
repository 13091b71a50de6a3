"""ONNX's reference evaluator, as the arbiter where ONNX Runtime gives two models different results.

The runtime has faults of its own. It overlooks the negative axes of a reduction of nothing, skips a
Cast before another Cast, and rounds to f16 only between some nodes.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

import judge


def results(model: onnx.ModelProto, trials: Sequence[judge.Trial]) -> list[judge.Trial] | None:
    """What the standard makes of the trials' inputs, if the evaluator can run the model."""
    try:
        with warnings.catch_warnings(action="ignore"):
            run = ReferenceEvaluator(model).run
            return [(feed, [np.asarray(y) for y in run(None, feed)]) for feed, _ in trials]
    except Exception:  # the evaluator's exceptions share no narrower base
        return None


def agree(ours: Sequence[judge.Trial], theirs: Sequence[judge.Trial]) -> bool:
    return not any(
        judge.difference(a, b)
        for (_, left), (_, right) in zip(ours, theirs, strict=True)
        for a, b in zip(left, right, strict=True)
    )


def miscomputed(
    trials: list[judge.Trial], before: onnx.ModelProto, after: onnx.ModelProto
) -> str | None:
    """Which model the runtime gets wrong, if that is all that is wrong with `after`."""
    if not (standard := results(before, trials)):
        return None
    if not agree(standard, trials):
        return None if judge.fault_on(standard, before, after) else "original"
    rewritten = results(after, trials)
    return "result" if rewritten and agree(standard, rewritten) else None
