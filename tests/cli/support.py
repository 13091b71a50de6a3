"""Runs the command on files in a scratch folder, with nothing but Python's own library."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GRAFT = Path(os.environ.get("GRAFT", ROOT / "build/graft")).resolve()
EXAMPLE = ROOT / "examples/whisper.onnx"


def examples(page, language="graft"):
    """The code blocks of a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    """One field of a protobuf message."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def chain(*operators):
    """An ONNX model that takes an f32[4] through unary operators, in nodes n0, n1, ..."""
    f32_4 = field(2, field(1, field(1, 1) + field(2, field(1, field(1, 4)))))
    graph = b"".join(
        field(1, field(1, f"v{i}") + field(2, f"v{i + 1}") + field(3, f"n{i}") + field(4, operator))
        for i, operator in enumerate(operators)
    )
    graph += field(2, "chain") + field(11, field(1, "v0") + f32_4)
    graph += field(12, field(1, f"v{len(operators)}") + f32_4)
    return field(1, 10) + field(7, graph) + field(8, field(2, 18))


def tables(statistics):
    """What --stats printed, as {heading: {name: [numbers]}}."""
    found = {}
    for block in statistics.split("\n\n"):
        heading, *rows = block.splitlines()
        width = len(heading.split()) - 1
        cells = [row.rsplit(None, width) for row in rows]
        found[heading.split()[0]] = {name: list(map(float, rest)) for name, *rest in cells}
    return found


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def read(self, name):
        return (self.folder / name).read_bytes()

    def graft(self, *arguments, status=0, env=None, **options):
        """Runs it in the scratch folder, and checks its exit status."""
        inherited = {k: v for k, v in os.environ.items() if k not in ("GRAFT_PATH", "NO_COLOR")}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        done = subprocess.run(
            [GRAFT, *arguments],
            cwd=self.folder,
            env=inherited | (env or {}),
            timeout=600,
            **options,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done
