"""A rule written for an operator's newest form fires on an older one only if they agree."""

import subprocess
import sys

import onnx
import pytest

import judge
from conftest import ROOT


def test_the_operator_declarations_are_what_the_generator_writes():
    command = [sys.executable, ROOT / "tools/generate_operators.py", "--check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


SOFTMAX = """match Softmax(x, axis=a)
             rewrite Exp(x) / ReduceSum(Exp(x), [a])"""
CONV = """match Conv(x, w, pads=p, kernel_shape=_, **rest)
          rewrite Conv(Pad(x, [0, 0, *p[:2], 0, 0, *p[2:]]), w, **rest)"""
WEIGHT = "w = Constant<value = float[1, 2, 1, 3] {1, 2, 3, 4, 5, 6}>()"
SCALES = "s = Constant<value = float[4] {1, 1, 2, 2}>()"
CLIP = "match Clip(x, low, high) rewrite Min(Max(x, low), high)"
HALVES = "match Neg(x) let (a, b) = Split(x, axis={0}) rewrite Concat(0 - a, 0 - b, axis={0})"

# opset, graph, rule, the operator that it makes or None if it must not fire
CASES = [
    (11, "y = Softmax<axis = 3>(x)", SOFTMAX, "ReduceSum"),
    (9, "y = Softmax<axis = 3>(x)", SOFTMAX, "ReduceSum"),
    (11, "y = Softmax(x)", SOFTMAX, None),
    (13, "y = Softmax<axis = 1>(x)", SOFTMAX, "ReduceSum"),
    (11, "y = LogSoftmax<axis = 3>(x)", "match LogSoftmax(x) rewrite Log(Softmax(x))", "Log"),
    (9, "y = Clip<min = -0.5, max = 0.5>(x)", CLIP, "Min"),
    (9, "y = Relu(x)", "match Relu(x) rewrite Clip(x, 0)", "Clip"),
    (9, f"{WEIGHT} y = Conv<pads = [0, 1, 0, 1]>(x, w)", CONV, "Pad"),
    (13, f'{WEIGHT} y = Conv<auto_pad = "SAME_UPPER">(x, w)', CONV, None),
    (
        9,
        "y = Slice<starts = [0, 1], ends = [1, 2]>(x)",
        "match Slice(x, _, _, [0, 1], [1, 1]) rewrite Gather(x, [1], axis=1)",
        "Gather",
    ),
    (
        11,
        "y = ReduceMean(x)",
        "match ReduceMean(x, axes) rewrite ReduceSum(x, axes) / size(x)",
        "ReduceSum",
    ),
    (13, "y = Neg(x)", HALVES.format(2), "Split"),
    (13, "y = Neg(x)", HALVES.format(3), None),
    (18, "y = Neg(x)", HALVES.format(3), "Split"),
    (
        10,
        f'{SCALES} y = Resize<mode = "linear">(x, s)',
        'match Resize(x, scales=s, mode="linear") rewrite -(-Resize(x, scales=s, mode="linear"))',
        None,
    ),
    (
        9,
        "y, i = TopK<k = 2>(x)",
        "match TopK(x, [k]) where k == 2 rewrite Slice(TopK(x, [3]), [0], [k], [-1])",
        "Slice",
    ),
]


@pytest.mark.parametrize(("opset", "graph", "rule", "made"), CASES)
def test_one_rule_serves_every_opset(rewrite, opset, graph, rule, made):
    header = f'<ir_version: 8, opset_import: ["": {opset}]>'
    before = onnx.parser.parse_model(
        f"{header} g (float[1, 2, 4, 5] x) => (float[?, ?, ?, ?] y) {{ {graph} }}"
    )
    after = rewrite(before, "--max-rewrites", "1", rules=f"rule r {{ {rule} }}")
    if made:
        assert made in {node.op_type for node in after.graph.node}
        assert judge.fault(before, after) is None
    else:
        assert after == before
