"""Compares two models in each runtime, and tells graft's faults from differences with other causes.

The runtimes have faults of their own, so ONNX's reference evaluator is the arbiter. Where a runtime
computes the original correctly, it must compute the result correctly too.
"""

import copy
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

import judge
from runtimes import RUNTIMES, Feed, Outputs, Result, names_read

ROUNDING = "f16 rounding"
ORIGINAL = "the runtime's error on the original"
REPAIRED = "the optimizer's error on the original alone"
INVALID = "an empty input that the standard refuses"
UNRUNNABLE = "a runtime that refuses the original"
# The share of the graphs in which each may occur. More would be a way to hide faults.
CAPS = {
    ROUNDING: 0.01,
    ORIGINAL: 0.02,
    REPAIRED: 0.05,
    INVALID: 0.002,
    UNRUNNABLE: 0.04,
}
PLAIN, NEWEST = "ort", "ort-newest"
CHECKED = (PLAIN, "ort-optimized", NEWEST)


def part_for(model: onnx.ModelProto, output: str) -> onnx.ModelProto:
    part, needed = copy.deepcopy(model), {output}
    for place, node in reversed(list(enumerate(model.graph.node))):
        if needed.isdisjoint(node.output):
            del part.graph.node[place]
        else:
            needed |= names_read(node)
    return part


def evaluate(model: onnx.ModelProto, output: str, feed: Feed) -> np.ndarray | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            (y,) = ReferenceEvaluator(model).run([output], feed)
    except Exception:  # the evaluator's exceptions share no narrower base
        return None
    return np.asarray(y)


def is_refused(model: onnx.ModelProto, usual: Feed, feed: Feed) -> bool:
    """Whether the standard rejects an empty feed that the runtime lets through."""
    parts = ((part_for(model, output.name), output.name) for output in model.graph.output)
    return any(x.size == 0 for x in feed.values()) and any(
        evaluate(*part, usual) is not None and evaluate(*part, feed) is None for part in parts
    )


def mismatch(wanted: Sequence[np.ndarray | None], got: Result, f16_scale: float = 0) -> str | None:
    if isinstance(got, str):
        return f"does not run: {got}"
    for place, (expected, actual) in enumerate(zip(wanted, got, strict=True)):
        # The optimizer can lose an output, which the runtime then returns as None.
        if expected is None:
            continue
        if actual is None:
            return f"output {place} is missing"
        # Where the original gives NaN, any value will do.
        if expected.dtype.kind == "f" and (expected.dtype, expected.shape) == (
            actual.dtype,
            actual.shape,
        ):
            actual = np.where(np.isnan(expected), expected, actual)
        if found := judge.difference(expected, actual, f16_scale):
            return f"output {place}: {found}"
    return None


class Original:
    """A model, and what each runtime makes of its feeds. The first feed has no size of 0."""

    def __init__(self, model: onnx.ModelProto, trials: Sequence[judge.Trial]) -> None:
        self.model = model
        self.feeds = [feed for feed, _ in trials]
        self.results = {name: RUNTIMES[name](model, self.feeds) for name in CHECKED[1:]}
        self.results[PLAIN] = [outputs for _, outputs in trials]
        is_refused_whole = (all(isinstance(r, str) for r in each) for each in self.results.values())
        self.causes = {UNRUNNABLE} if any(is_refused_whole) else set()

    def standard(self, place: int, witnesses: Sequence[Outputs]) -> Outputs:
        """By the evaluator, and for an output that it cannot compute, by the newest runtime."""
        runs = (self.results[name][place] for name in (NEWEST, PLAIN))
        outputs = list(next(each for each in runs if not isinstance(each, str)))
        for i, name in enumerate(output.name for output in self.model.graph.output):
            y = evaluate(part_for(self.model, name), name, self.feeds[place])
            # It slices backwards as Python does, and can so give a shape that no run has.
            if y is not None and any(np.shape(each[i]) == y.shape for each in witnesses):
                outputs[i] = y
        return outputs

    def other_cause(self, place: int, wanted: Outputs, got: Result) -> str | None:
        # Motifs compute with terms of about 1.
        if not mismatch(wanted, got, f16_scale=1):
            return ROUNDING
        # The optimizer has changed the original, if the other two runs agree with the result.
        plain, newest = (self.results[name][place] for name in (PLAIN, NEWEST))
        if all(not isinstance(run, str) and not mismatch(run, got) for run in (plain, newest)):
            return REPAIRED
        # The evaluator has faults too, so some runtime must bear it out.
        witnesses = [got, *(results[place] for results in self.results.values())]
        outputs = [each for each in witnesses if not isinstance(each, str)]
        standard = self.standard(place, outputs)
        wrong = [i for i, y in enumerate(standard) if mismatch([y], [wanted[i]])]
        borne_out = {i for i in wrong for w in outputs if not mismatch([standard[i]], [w[i]], 1)}
        excused = [None if i in borne_out else y for i, y in enumerate(wanted)]
        if borne_out and (isinstance(got, str) or not mismatch(excused, got, 1)):
            return ORIGINAL
        return INVALID if is_refused(self.model, self.feeds[0], self.feeds[place]) else None

    def fault(self, after: onnx.ModelProto) -> str | None:
        """What is wrong with `after`, or None."""
        if found := judge.invalidity(self.model, after):
            return found
        for name in CHECKED:
            ran = {p: r for p, r in enumerate(self.results[name]) if not isinstance(r, str)}
            results = RUNTIMES[name](after, [self.feeds[place] for place in ran]) if ran else []
            for (place, wanted), got in zip(ran.items(), results, strict=True):
                if found := mismatch(wanted, got):
                    if not (cause := self.other_cause(place, wanted, got)):
                        shapes = {key: list(x.shape) for key, x in self.feeds[place].items()}
                        return f"in {name}, {found}, with inputs {shapes}"
                    self.causes.add(cause)
        return None
