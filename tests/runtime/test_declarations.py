import subprocess
import sys

from conftest import ROOT


def test_the_operator_declarations_are_what_the_generator_writes():
    command = [sys.executable, ROOT / "tools/generate_operators.py", "--check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
