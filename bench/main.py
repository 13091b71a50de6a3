"""Run graft and its peers side by side, and print median times and their ratios.

graft is timed as a whole process; the peers without their start-up. Exits with 1 if a row fails or
a target is missed.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import sys
import tempfile
from pathlib import Path

import chart
from measure import Comparison, Failed, Unavailable
from rows import ROWS
from setting import HERE, Setting

PEERS = ["ort", "onnxslim", "onnxscript", "ort-extended", "onnxscript-ort"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    add = parser.add_argument
    add("models", nargs="?", type=Path, default=HERE.parent / "examples", help="a folder of models")
    add("--rows", nargs="+", choices=ROWS, default=list(ROWS), help="default: all")
    add("--peers", nargs="+", choices=PEERS, default=PEERS, help="default: all")
    add("--full", type=Path, help="a folder with export_models.py's full-width models")
    add("--trained", type=Path, help="a folder with the models of trained-models")
    add("--build", type=Path, default=HERE.parent / "build", help="graft's build folder")
    add("--work", type=Path, help="keep the generated inputs here, for the next run")
    add("--runs", type=positive, default=21, help="runs of a quick job (default: 21)")
    add("--slow-runs", type=positive, default=3, help="runs of a peer or large job (default: 3)")
    add("--nodes", type=positive, default=1_000_000, help="the size of the synthetic graph")
    add("--external-megabytes", type=positive, default=5000, help="the size of the external data")
    add("--json", type=Path, help="write every figure here")
    add("--chart", type=Path, help="draw the cleanup row here, as SVG")
    arguments = parser.parse_args()
    if arguments.chart and "cleanup" not in arguments.rows:
        parser.error("--chart needs the cleanup row")
    return arguments


def describe(each: Comparison) -> str:
    start = f"  {each.case:28} {each.graft:9.2f} {each.unit}   {each.baseline_name:15}"
    if each.baseline is None:
        return f"{start} fails"
    figure = {"faster": "{:.1f}x faster", "ratio": "{:.2f}x", "extra": "{:+.2f} ms"}[each.kind]
    text = f"{start} {each.baseline:9.2f} {each.unit}   {figure.format(each.figure):15}"
    if each.target is None:
        return text.rstrip()
    return f"{text} target {each.target:g}: {'met' if each.met else 'MISSED'}"


def run_rows(names: list[str], setting: Setting) -> tuple[dict[str, list[Comparison]], bool]:
    results: dict[str, list[Comparison]] = {name: [] for name in names}
    sound = True
    for name in names:
        print(name, flush=True)
        try:
            for comparison in ROWS[name](setting):
                results[name].append(comparison)
                sound &= comparison.met is not False
                print(describe(comparison), flush=True)
        except Unavailable as reason:
            print(f"  not measured: {reason}")
        except Failed as reason:
            print(f"  FAILED: {reason}")
            sound = False
    return results, sound


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.work = arguments.work or Path(scratch)
        arguments.work.mkdir(parents=True, exist_ok=True)
        fields = {each.name: getattr(arguments, each.name) for each in dataclasses.fields(Setting)}
        results, sound = run_rows(arguments.rows, Setting(**fields))
    if arguments.json:
        figures = {
            name: [dataclasses.asdict(c) | {"figure": c.figure, "met": c.met} for c in row]
            for name, row in results.items()
        }
        arguments.json.write_text(json.dumps(figures, indent=2) + "\n")
    if arguments.chart and results["cleanup"]:
        title = "Time to load, clean up and save a model (less is better)"
        arguments.chart.write_text(chart.draw(title, results["cleanup"]), encoding="utf-8")
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
