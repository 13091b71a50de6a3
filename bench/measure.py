"""Times processes, and compares the times."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Command = Sequence[str | Path]


class Unavailable(Exception):
    """A row cannot be measured here."""


class Failed(Exception):
    """A program failed, or gave a wrong result."""


@dataclass(frozen=True)
class Usage:
    milliseconds: float
    megabytes: float
    output: str


def run_once(command: Command) -> Usage:
    """A whole process, from before it is started until it has ended."""
    arguments = [str(argument) for argument in command]
    with tempfile.TemporaryFile("w+") as output:
        streams = [(os.POSIX_SPAWN_DUP2, output.fileno(), stream) for stream in (1, 2)]
        began = time.perf_counter()
        process = os.posix_spawnp(arguments[0], arguments, os.environ, file_actions=streams)
        _, status, resources = os.wait4(process, 0)
        seconds = time.perf_counter() - began
        output.seek(0)
        text = output.read()
    if status != 0:
        raise Failed(f"{subprocess.list2cmdline(arguments)}: {text.strip()[-400:]}")
    return Usage(seconds * 1e3, resources.ru_maxrss * 1024 / 1e6, text)


def median_usage(command: Command, runs: int, results: Path) -> Usage:
    """After one run that fills the caches. Each run finds the folder `results` empty."""
    found = []
    for _ in range(runs + 1):
        for file in results.iterdir():
            file.unlink()
        found.append(run_once(command))
    return Usage(
        statistics.median(usage.milliseconds for usage in found[1:]),
        statistics.median(usage.megabytes for usage in found[1:]),
        found[-1].output,
    )


@dataclass(frozen=True)
class Comparison:
    case: str
    graft: float
    baseline_name: str
    baseline: float | None  # None if the baseline failed
    # faster: baseline / graft, at least the target. ratio and extra: graft / baseline and
    # graft - baseline, at most the target.
    kind: Literal["faster", "ratio", "extra"]
    target: float | None = None
    unit: str = "ms"

    @property
    def figure(self) -> float | None:
        if self.baseline is None:
            return None
        if self.kind == "extra":
            return self.graft - self.baseline
        return self.baseline / self.graft if self.kind == "faster" else self.graft / self.baseline

    @property
    def met(self) -> bool | None:
        if self.figure is None or self.target is None:
            return None
        return self.figure >= self.target if self.kind == "faster" else self.figure <= self.target


MEAN = "geometric mean"


def geometric_mean(comparisons: Sequence[Comparison], target: float | None) -> Comparison:
    """Over the cases in which the baseline worked."""
    pairs = [(each.graft, each.baseline) for each in comparisons if each.baseline is not None]
    return Comparison(
        f"{MEAN} of {len(pairs)}",
        statistics.geometric_mean(graft for graft, _ in pairs) if pairs else 0,
        comparisons[0].baseline_name,
        statistics.geometric_mean(baseline for _, baseline in pairs) if pairs else None,
        comparisons[0].kind,
        target,
    )
