"""Runs one seed's graph through each pack, and compares the results in each runtime."""

import contextlib
import itertools
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import onnx
import onnxruntime as ort

import judge

from .causes import Original
from .generator import Case, generate

PACKS = ("std.cleanup", "std.fuse", "std.ort", "std.decompose")
# One more run of each graph first converts it to another opset.
CONVERTED = "--opset"
# And one decomposes what std.ort has made.
UNDONE = "undone"
RUNS = (*PACKS, CONVERTED, UNDONE)


@dataclass(frozen=True)
class Setup:
    graft: str
    topics: tuple[str, ...]
    # Where the models of a fault are saved.
    keep: Path | None = None


@dataclass
class Outcome:
    seed: int
    # Drafts that were invalid, or that the runtime could not run.
    discarded: int = 0
    empty_feeds: int = 0
    firings: dict[str, Counter[str]] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    # Of differences that are not graft's.
    causes: set[str] = field(default_factory=set)


def fits_declarations(model: onnx.ModelProto, trial: judge.Trial) -> bool:
    """A size of 0 in a computed Reshape target means something else, and can change a shape."""
    return all(
        len(dims := declared.type.tensor_type.shape.dim) == result.ndim
        and all(d.dim_value == n for d, n in zip(dims, result.shape, strict=True) if d.dim_value)
        for declared, result in zip(model.graph.output, trial[1], strict=True)
    )


def fits_inference(session: ort.InferenceSession, trial: judge.Trial) -> bool:
    """The runtime shares buffers by the shapes that it infers, and errs on Slices of nothing."""
    return all(
        d == n
        for inferred, result in zip(session.get_outputs(), trial[1], strict=True)
        for d, n in zip(inferred.shape, result.shape, strict=False)
        if isinstance(d, int)
    )


def trials_of(case: Case, with_empty: bool) -> tuple[list[judge.Trial], list[judge.Trial]]:
    """The original's results on the feeds that it accepts: the usual ones, and the empty ones."""
    usual, empty = list[judge.Trial](), list[judge.Trial]()
    feeds = [(usual, f) for f in case.feeds] + [(empty, f) for f in case.empty_feeds] * with_empty
    # The runtime's exceptions share no narrower base.
    with contextlib.suppress(Exception):
        onnx.checker.check_model(case.model, full_check=True)
        session = judge.start(case.model)
        for trials, feed in feeds:
            with contextlib.suppress(Exception):
                trial = (feed, session.run(None, feed))
                if fits_declarations(case.model, trial) and fits_inference(session, trial):
                    trials.append(trial)
    return usual, empty


def has_attention(model: onnx.ModelProto) -> bool:
    return any(node.op_type.endswith("Attention") for node in judge.all_nodes(model.graph))


def options_of(run: str, seed: int, model: onnx.ModelProto) -> list[str]:
    if run == "std.ort" and seed % 3:
        return ["-r", run, "--target", "ort-cpu"]
    if run != CONVERTED:
        return ["-r", "std.decompose" if run == UNDONE else run]
    newer = range(model.opset_import[0].version, 25)
    if seed % 4 == 3:
        return ["-r", "std.cleanup", "--opset", "13" if seed % 8 == 3 else "11"]
    if seed % 2:
        return ["-r", "std.fuse", "--opset", "24"]
    return ["-r", PACKS[seed // 2 % len(PACKS)], "--opset", str(newer[seed // 8 % len(newer)])]


class RunError(Exception):
    pass


def apply(graft: str, source: Path, target: Path, options: list[str]) -> Counter[str]:
    """How often each rule fired."""
    command = [graft, "apply", str(source), "-o", str(target), "--stats", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode or done.stderr:
        raise RunError(f"exit status {done.returncode}: {done.stderr}")
    table = done.stdout.partition("firings\n")[2].partition("\ntotal")[0]
    return Counter({rule: int(n) for rule, n in re.findall(r"(?m)^(?!total)(\w+) +(\d+)$", table)})


def check(setup: Setup, folder: Path, seed: int, first: int, with_empty: bool) -> Outcome:
    """Checks the first draft from `first` on that runs. The file `stage` tells how far it got."""
    for attempt in itertools.count(first):
        (folder / "stage").write_text(f"{attempt} original")
        case = generate(seed, attempt, setup.topics)
        # ONNX's inference would declare 0 for each size of an Attention that it cannot tell.
        if seed % 5 == 0 and not has_attention(case.model):
            case.model = onnx.shape_inference.infer_shapes(case.model)
        usual, empty = trials_of(case, with_empty)
        if usual:
            break
    outcome = Outcome(seed, attempt, len(empty))
    before = case.model
    original = Original(before, usual + empty)
    passed = {before.SerializeToString()}
    onnx.save(before, folder / "source.onnx")
    for run in RUNS:
        (folder / "stage").write_text(f"{attempt} {run}")
        source = folder / ("std.ort.onnx" if run == UNDONE else "source.onnx")
        once, twice = folder / f"{run.strip('-')}.onnx", folder / "twice.onnx"
        options = options_of(run, seed, before)
        once.unlink(missing_ok=True)
        is_fused = outcome.firings.get("std.ort") not in (None, outcome.firings.get("std.cleanup"))
        if run == UNDONE and not is_fused:
            continue
        try:
            outcome.firings[run] = apply(setup.graft, source, once, options)
            if (written := once.read_bytes()) in passed:
                continue
            if found := original.fault(onnx.load_from_string(written)):
                raise RunError(found)
            passed.add(written)
            if outcome.firings[run]:
                again = apply(setup.graft, once, twice, options)
                if twice.read_bytes() != written:
                    raise RunError(f"a second run changes the model: {', '.join(again)}")
        except RunError as error:
            is_lowered = run == CONVERTED and int(options[-1]) < before.opset_import[0].version
            if is_lowered and re.match(r"(?s)exit status 1: .*cannot be converted", str(error)):
                continue
            # The runtime's messages are mostly paths and C++ signatures.
            reason = re.sub(r"\[ONNX.*?running |/\S+:\d+ .*?\) ", "", " ".join(str(error).split()))
            outcome.faults.append(f"{run} ({' '.join(options)}): {reason[:400]}")
            keep(setup, folder, seed, run)
    outcome.causes = original.causes
    return outcome


def keep(setup: Setup, folder: Path, seed: int, run: str) -> None:
    for name in ("source.onnx", f"{run.strip('-')}.onnx"):
        if setup.keep and (folder / name).exists():
            shutil.copy(folder / name, setup.keep / f"{seed}.{name}")
