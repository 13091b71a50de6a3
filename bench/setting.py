"""The programs and inputs that the rows share."""

from __future__ import annotations

import re
import shutil
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from measure import Command, Failed, Unavailable, Usage, median_usage, run_once

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Synthetic:
    folder: Path
    nodes_left: int


@dataclass(frozen=True)
class Setting:
    build: Path
    models: Path
    full: Path | None
    trained: Path | None
    work: Path
    runs: int
    slow_runs: int
    nodes: int
    external_megabytes: int
    peers: list[str]

    @property
    def results(self) -> Path:
        (self.work / "results").mkdir(parents=True, exist_ok=True)
        return self.work / "results"

    def model_files(self) -> list[Path]:
        if files := sorted(self.models.glob("*.onnx")):
            return files
        raise Unavailable(f"{self.models} has no .onnx file")

    def full_files(self, name: str) -> list[Path]:
        if self.full and (files := sorted(self.full.glob(f"{name}.*onnx"))):
            return files
        raise Unavailable(f"give --full a folder made by: bench/export_models.py FOLDER {name}")

    def trained_file(self, name: str) -> Path:
        if self.trained and (self.trained / name).exists():
            return self.trained / name
        raise Unavailable("give --trained a folder made by: bench/trained-models FOLDER")

    def apply(self, model: Path, *options: str | Path) -> Command:
        return [self.build / "graft", "apply", model, "-o", self.results / "out.onnx", *options]

    def usage(self, command: Command, slow: bool = False) -> Usage:
        return median_usage(command, self.slow_runs if slow else self.runs, self.results)

    def time(self, command: Command, slow: bool = False) -> float:
        return self.usage(command, slow).milliseconds

    def own_time(self, command: Command, pattern: str) -> float:
        """The median of the seconds that a program itself reports, in milliseconds."""
        found = []
        for _ in range(self.slow_runs):
            match = re.search(pattern, run_once(command).output, re.MULTILINE)
            if not match:
                raise Failed(f"{command[0]} printed no time")
            found.append(float(match[1]) * 1e3)
        return statistics.median(found)

    def script(self, name: str, *arguments: str | Path) -> Command:
        return [sys.executable, HERE / name, *arguments]

    def peer_time(self, peer: str, model: Path) -> float | None:
        try:
            command = self.script("peers.py", peer, model, self.results / "peer.onnx")
            return self.own_time(command, r"^(\d+\.\d+)$")
        except Failed:
            return None

    def synthetic(self, nodes: int, rules: int) -> Synthetic:
        folder = self.work / f"synthetic-{nodes}-{rules}"
        count = folder / "nodes-left"
        if not count.exists():
            made = run_once(self.script("synthetic.py", folder, str(nodes), str(rules)))
            count.write_text(made.output)
        return Synthetic(folder, int(count.read_text()))

    def pdl(self, work: Synthetic) -> Command:
        program = shutil.which("mlir-opt-19") or shutil.which("mlir-opt")
        if not program:
            raise Unavailable("mlir-opt is missing: install mlir-19-tools")
        options = "--allow-unregistered-dialect --test-pdl-bytecode-pass --verify-each=false"
        output = self.results / "pdl.mlir"
        return [program, work.folder / "both.mlir", *options.split(), "--mlir-timing", "-o", output]

    def pdl_time(self, work: Synthetic) -> float:
        """The wall time of the pass alone."""
        return self.own_time(self.pdl(work), r"([\d.]+) \([^)]*\)\s+\D.*TestPDLByteCodePass")
