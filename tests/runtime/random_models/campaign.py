"""Checks many seeds in a child process, since ONNX Runtime can crash or hang, and sums them up."""

import faulthandler
import re
import signal
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path

from .causes import CAPS
from .check import RUNS, Outcome, Setup, check, keep

RULES = Path(__file__).resolve().parents[3] / "stdlib_rules"
# A busy machine may be slow, so only a long wait counts as a hang.
SECONDS_PER_SEED = 120


def check_in_time(setup: Setup, folder: Path, seed: int, first: int, with_empty: bool) -> Outcome:
    faulthandler.disable()  # pytest would print a stack for each crash
    signal.alarm(SECONDS_PER_SEED)
    outcome = check(setup, folder, seed, first, with_empty)
    signal.alarm(0)
    return outcome


def outcomes(setup: Setup, seeds: Iterable[int]) -> Iterator[Outcome]:
    child = ProcessPoolExecutor(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for seed in seeds:
            first, with_empty, outcome = 0, True, None
            while not outcome:
                try:
                    outcome = child.submit(
                        check_in_time, setup, folder, seed, first, with_empty
                    ).result()
                except BrokenProcessPool:
                    child = ProcessPoolExecutor(1)
                    attempt, stage = (folder / "stage").read_text().split()
                    if stage != "original":
                        outcome = Outcome(seed, faults=[f"{stage}: a crash or a hang"])
                        keep(setup, folder, seed, stage)
                    # The original is tried again without sizes of 0, and then given up.
                    first, with_empty = int(attempt) + (not with_empty), not with_empty
            yield outcome
    child.shutdown()


def rules_of(pack: str) -> set[str]:
    files = (RULES / pack.removeprefix("std.")).glob("*.rule")
    return {rule for f in files for rule in re.findall(r"(?m)^ *rule (\w+)", f.read_text("utf-8"))}


class Tally:
    def __init__(self) -> None:
        self.totals: Counter[str] = Counter()
        self.changed: Counter[str] = Counter()
        self.firings: dict[str, Counter[str]] = {run: Counter() for run in RUNS}

    def add(self, outcome: Outcome) -> None:
        self.totals.update(
            {
                "graphs": 1,
                "discarded drafts": outcome.discarded,
                "feeds with a size of 0": outcome.empty_feeds,
                **{f"differences from {c}": int(c in outcome.causes) for c in CAPS},
                "graphs with a fault": int(bool(outcome.faults)),
            }
        )
        for run, fired in outcome.firings.items():
            self.changed[run] += bool(fired)
            self.firings[run] += fired

    def past_their_caps(self) -> list[str]:
        """The causes that explain too many differences. A few may occur in any number of graphs."""
        allowed = {cause: 3 + share * self.totals["graphs"] for cause, share in CAPS.items()}
        return [c for c in CAPS if self.totals[f"differences from {c}"] > allowed[c]]

    def report(self) -> Iterator[str]:
        for run, fired in self.firings.items():
            yield f"{run}: rules fired in {self.changed[run]} graphs"
            everywhere = sum(self.firings.values(), Counter[str]())
            for rule in sorted(rules_of(run)):
                yield f"  {rule:36}{fired[rule]:7}{'' if everywhere[rule] else '  never'}"
        yield from (f"{what}: {count}" for what, count in self.totals.items())
        yield from (f"too many differences from {cause}" for cause in self.past_their_caps())
