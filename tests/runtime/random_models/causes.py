"""Causes other than graft for which ONNX Runtime gives two models different results.

The runtime has faults of its own, so ONNX's reference evaluator is the arbiter. The runtime
overlooks the negative axes of a reduction of nothing, and skips a Cast before another Cast.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

import judge

ROUNDING = "f16 rounding"
ORIGINAL = "the runtime's error on the original"
RESULT = "the runtime's error on the result"
CAUSES = (ROUNDING, ORIGINAL, RESULT)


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


def other_cause(
    trials: list[judge.Trial], before: onnx.ModelProto, after: onnx.ModelProto
) -> str | None:
    """What explains all the differences in the results of `after`, if anything does."""
    # Motifs compute with terms of about 1.
    if not judge.fault_on(trials, before, after, f16_scale=1):
        return ROUNDING
    if not (standard := results(before, trials)):
        return None
    if not agree(standard, trials):
        return None if judge.fault_on(standard, before, after) else ORIGINAL
    rewritten = results(after, trials)
    return RESULT if rewritten and agree(standard, rewritten) else None
