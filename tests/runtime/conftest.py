"""Checks of graft's results with ONNX Runtime.

GRAFT names the command (default: build/graft). GRAFT_MODELS names a folder of further models.
"""

import os
import subprocess
from pathlib import Path

import onnx
import pytest

ROOT = Path(__file__).resolve().parents[2]


def model_paths():
    folder = os.environ.get("GRAFT_MODELS")
    further = sorted(Path(folder).glob("*.onnx")) if folder else []
    if folder and not further:
        raise pytest.UsageError(f"GRAFT_MODELS: there is no .onnx file in {folder}")
    return [ROOT / "examples/whisper.onnx", *further]


@pytest.fixture(params=model_paths(), ids=lambda path: path.stem)
def model_path(request):
    """Each real model in turn."""
    return request.param


@pytest.fixture(scope="session")
def graft():
    """The path of the command."""
    path = Path(os.environ.get("GRAFT", ROOT / "build/graft")).resolve()
    assert path.is_file(), f"{path} is missing: run scripts/build, or set GRAFT"
    return str(path)


@pytest.fixture
def rewrite(graft, tmp_path):
    """rewrite(model or path, *options, rules=None): what `graft apply` makes of it.

    `rules` is the text of a pack, which runs after any `-r` among the options.
    """

    def run(model, *options, rules=None):
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, tmp_path / "in.onnx")
            model = tmp_path / "in.onnx"
        if rules is not None:
            (tmp_path / "pack.rule").write_text(rules, encoding="utf-8")
            options = (*options, "-r", tmp_path / "pack.rule")
        command = [graft, "apply", model, "-o", tmp_path / "out.onnx", *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return onnx.load(tmp_path / "out.onnx")

    return run
