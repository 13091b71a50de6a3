"""Small models, in cases/, that state what must come of them.

A case starts with comments. Besides a sentence for the reader, these are understood:

    # options: -r std.fp16           for `graft apply`; the default is none
    # runtime: ort ort-stepwise      one or more from runtimes.py; the default is ort
    # tolerance: 0.02                for a lossy pack
    # at most: nodes=4 Transpose=2   also `bytes`, and `f32_products` for those left in f32
    # at least: QuantizeLinear=2     the same figures
    # may refuse: RoiAlign           exit 1 with this word in the message is right too
"""

import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import onnx
import pytest

import judge

CASES = sorted((Path(__file__).parent / "cases").glob("*.onnxtxt"))
PRODUCTS = {"MatMul", "Gemm", "Conv", "FusedMatMul", "FusedGemm", "FusedConv"}


def operators(graph):
    return Counter(node.op_type for node in judge.all_nodes(graph))


def figures(model):
    found = operators(model.graph)
    found["nodes"] = found.total()
    found["bytes"] = model.ByteSize()
    single = {t.name for t in model.graph.initializer if t.data_type == onnx.TensorProto.FLOAT}
    products = [node for node in model.graph.node if node.op_type in PRODUCTS]
    found["f32_products"] = sum(node.input[1] in single for node in products)
    return found


def bounds(text):
    return [(name, int(bound)) for name, bound in re.findall(r"(\w+)=(\d+)", text)]


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case(graft, tmp_path, case):
    header = dict(re.findall(r"(?m)^# ([a-z ]+): (.*)$", case.read_text(encoding="utf-8")))
    before = judge.load(str(case))
    source, target = tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(before, source)
    command = [graft, "apply", source, "-o", target, *shlex.split(header.get("options", ""))]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if done.returncode == 1 and "may refuse" in header and header["may refuse"] in done.stderr:
        return
    assert done.returncode == 0, done.stderr

    after = onnx.load(target)
    found = figures(after)
    for name, bound in bounds(header.get("at most", "")):
        assert found[name] <= bound, f"{name}, in {onnx.printer.to_text(after.graph)}"
    for name, bound in bounds(header.get("at least", "")):
        assert found[name] >= bound, f"{name}, in {onnx.printer.to_text(after.graph)}"
    for runtime in header.get("runtime", "ort").split():
        assert judge.fault(before, after, runtime, float(header.get("tolerance", 0))) is None
