"""Inferred types and shapes against what ONNX Runtime and ONNX's own cases produce."""

import math
import subprocess
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

import judge
from conformance import CASES, tensors
from runtimes import RUNTIMES

NUMPY_NAMES = {"bool": "bool", "string": "object", "bf16": "bfloat16"} | {
    f"{name[0]}{bits}": f"{name}{bits}"
    for name in ("float", "int", "uint")
    for bits in (2, 4, 8, 16, 32, 64)
}
FUNCTIONS = {"min": min, "max": max, "broadcast": lambda a, b: b if a == 1 else a}


@dataclass
class Claim:
    type: str
    elements: str

    def is_complete(self):
        return "[" in self.type and "?" not in self.type

    def check(self, name, actual, sizes):
        def numbers(text):
            return eval(f"[{text.replace('?', 'None')}]", FUNCTIONS | sizes)

        def agree(claimed, real):
            pairs = zip(claimed, real, strict=True)
            return len(claimed) == len(real) and all(c in (None, r) for c, r in pairs)

        elements = numbers(self.elements.replace(";", ","))
        if isinstance(actual, list):
            assert not elements or agree(elements, [len(actual)]), name
            for item in actual:
                Claim(self.type.removeprefix("seq(").removesuffix(")"), "").check(name, item, sizes)
            return
        dtype, bracket, shape = self.type.partition("[")
        assert NUMPY_NAMES.get(dtype, actual.dtype.name) == actual.dtype.name, name
        assert not bracket or agree(numbers(shape[:-1]), actual.shape), (name, self, actual.shape)
        assert not elements or agree(elements, actual.ravel().tolist()), (name, self, actual)


@pytest.fixture
def infer(graft, tmp_path):
    """infer(model): a Claim for each value's name."""

    def run(model):
        onnx.save(model, tmp_path / "typed.onnx")
        command = [Path(graft).with_name("print-types"), tmp_path / "typed.onnx"]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        rows = (line.split("\t") for line in lines.splitlines())
        return {name: Claim(*rest) for name, *rest in rows}

    return run


def forget_declared_types(model):
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.ClearField("type")


def expose_values(model):
    """Makes every result an output, and returns their names."""
    names = [name for node in model.graph.node for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return names


def symbols(model):
    shapes = (value.type.tensor_type.shape.dim for value in model.graph.input)
    return sorted({dim.dim_param for shape in shapes for dim in shape if dim.dim_param})


def feed(model, sizes):
    return {
        value.name: np.ones(
            [sizes.get(d.dim_param, d.dim_value) for d in value.type.tensor_type.shape.dim],
            onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type),
        )
        for value in judge.inputs(model)
    }


def test_real_models_have_the_inferred_shapes(infer, model_path):
    model = onnx.load(model_path)
    forget_declared_types(model)
    claims = infer(model)
    names = expose_values(model)
    session = judge.start(model)
    for first, step in [(1, 0), (2, 3), (5, -1)]:
        sizes = {symbol: max(first + i * step, 1) for i, symbol in enumerate(symbols(model))}
        for name, actual in zip(names, session.run(None, feed(model, sizes)), strict=True):
            claims[name].check(name, actual, sizes)
    open_values = [name for name in names if not claims[name].is_complete()]
    assert len(open_values) <= len(names) / 100, open_values[:10]


def test_no_claim_contradicts_an_operator_case(infer):
    checked = complete = 0
    for case in sorted(CASES.glob("test_*")):
        model = onnx.load(case / "model.onnx")
        graph = model.graph
        if not all(v.type.HasField("tensor_type") for v in (*graph.input, *graph.output)):
            continue
        forget_declared_types(model)
        as_inputs = infer(model)
        for value, tensor in zip(
            graph.input, tensors(case, "input", len(graph.input)), strict=True
        ):
            tensor.name = value.name
            graph.initializer.append(tensor)
        del graph.input[:]
        model.ir_version = max(model.ir_version, 4)
        as_constants = infer(model)
        wanted = tensors(case, "output", len(graph.output))
        for output, tensor in zip(graph.output, wanted, strict=True):
            for claims in (as_inputs, as_constants):
                claims[output.name].check(case.name, onnx.numpy_helper.to_array(tensor), {})
            checked += 1
            complete += as_constants[output.name].is_complete()
    assert complete >= 0.9 * checked


def ints(*numbers):
    return f"Constant<value_ints={list(numbers)}>()"


BOUNDS = [0, 1, -1, 3, -3, 2**63 - 1, -(2**63)]
PRELUDE = """
    a = Shape<end=1>(x) b = Shape<start=1, end=2>(x) ab = Mul(a, b) minus = Neg(b) gap = Sub(a, b)
    zero = Constant<value_ints=[0]>() two = Constant<value_ints=[2]>()
    rest = Constant<value_ints=[-1]>()
"""
ENTRIES = ["a", "b", "ab", "gap", "zero", "two", "rest"]
EDGES = [
    *(
        f"t = Concat<axis=0>({', '.join(entries)}) y = Reshape<allowzero={allow}>(x, t)"
        for count in (2, 3)
        for entries in product(ENTRIES, repeat=count)
        for allow in (0, 1)
        if entries.count("rest") < 2 and len(set(entries)) == count
    ),
    *(
        f"s = {start} e = {end} k = {ints(step)} y = Slice(x, s, e, zero, k)"
        for start, end in product(
            [ints(n) for n in BOUNDS] + ["Neg(b)", "Sub(a, b)", "Abs(b)"], repeat=2
        )
        for step in (1, 2, -1, -2)
    ),
    *(
        f"d = {ints(divisor)} y = {op}(gap, d)"
        for op in ("Div", "Mod", "Mod<fmod=1>")
        for divisor in (2, -2)
    ),
    "t = Concat<axis=0>(b, a, two) y = Expand(x, t)",
    "y = Squeeze(x)",
    "y, z = Split<num_outputs=2>(x)",
    "s = Squeeze(a) e = Squeeze(b) k = Constant<value_int=-2>() y = Range(s, e, k)",
]


def test_claims_hold_for_sizes_0_and_1(infer):
    header = '<ir_version: 9, opset_import: ["": 19]> g (float[m, n, 2] x) => (float y)'
    runs = 0
    for body in EDGES:
        model = onnx.parser.parse_model(f"{header} {{ {PRELUDE} {body} }}")
        forget_declared_types(model)
        claim = infer(model)["y"]
        session = judge.start(model)
        for m, n in product([0, 1, 2, 5], repeat=2):
            try:
                (actual,) = session.run(None, feed(model, {"m": m, "n": n}))
            except (Fail, InvalidArgument, RuntimeException):
                continue  # nothing is claimed for inputs on which a model fails
            claim.check((body, m, n), actual, {"m": m, "n": n})
            runs += 1
    assert runs > 5000


def ones(*shape):
    return f"Constant<value=float{list(shape)} {{{', '.join('1' * math.prod(shape))}}}>()"


def windows():
    paddings = ["pads=[0, 0]", "pads=[1, 0]", "pads=[1, 1]", 'auto_pad="VALID"']
    paddings += ['auto_pad="SAME_UPPER"']
    for kernel, stride, dilation, padding in product([2, 5], [1, 2, 3], [1, 2], paddings):
        shared = f"strides=[{stride}], dilations=[{dilation}], {padding}"
        for op, ceil in product(["MaxPool", "AveragePool"], [0, 1]):
            yield f"y = {op}<kernel_shape=[{kernel}], ceil_mode={ceil}, {shared}>(x)"
        for op in ("Conv", "ConvTranspose"):
            yield f"w = {ones(1, 1, kernel)} y = {op}<{shared}>(x, w)"


def other_layers():
    for scale in (0.5, 0.75, 1.5, 2.0):
        yield f"s = Constant<value_floats=[1.0, 1.0, {scale}]>() y = Resize(x, , s)"
    for policy in ("stretch", "not_larger", "not_smaller"):
        attributes = f'axes=[0, 2], keep_aspect_ratio_policy="{policy}"'
        yield f"s = {ints(2, 3)} y = Resize<{attributes}>(x, , , s)"
    for mode, pads in product(("constant", "edge", "reflect"), ((1, 2), (-1, 0), (-2, 1))):
        yield f'p = {ints(0, 0, pads[0], 0, 0, pads[1])} y = Pad<mode="{mode}">(x, p)'
    for op, axes, keep in product(("ReduceSum", "ReduceMax"), ((0,), (2,), (0, 2)), (0, 1)):
        yield f"a = {ints(*axes)} y = {op}<keepdims={keep}>(x, a)"
    for order in ("x, c", "c, x", "x, t", "t, x"):
        yield f"c = {ones(2, 1, 3)} t = Transpose(x) y = Concat<axis=0>({order})"
    yield "y, z, rest = Split<axis=2, num_outputs=3>(x)"
    yield "z, rest, y = Split<axis=2, num_outputs=3>(x)"
    yield f"k = {ints(2)} y, z = TopK(x, k)"
    yield "t = Transpose<perm=[0, 2, 1]>(x) y = MatMul(t, x)"
    yield 'y = Einsum<equation="abc,dbc->adc">(x, x)'
    yield "y = GlobalMaxPool(x)"
    yield "y = Flatten<axis=-1>(x)"
    frames = "hop = Constant<value_int=2>() length = Constant<value_int=4>()"
    yield f"t = Transpose<perm=[0, 2, 1]>(x) {frames} y = STFT(t, hop, , length)"


@pytest.mark.parametrize("runtime", ["ort", "ort-newest"])
def test_claims_hold_wherever_a_layer_runs(infer, runtime):
    header = '<ir_version: 9, opset_import: ["": 19]> g (float[n, 1, h] x) => (float y)'
    runs = complete = 0
    for body in (*windows(), *other_layers()):
        model = onnx.parser.parse_model(f"{header} {{ {body} }}")
        forget_declared_types(model)
        claim = infer(model)["y"]
        # On an empty input, these crash ONNX Runtime.
        least = int(any(op in body for op in ("ConvTranspose", "TopK", "Einsum")))
        cases = [{"n": n, "h": h} for n in range(least, 2) for h in range(least, 8)]
        results = RUNTIMES[runtime](model, [feed(model, sizes) for sizes in cases])
        for sizes, result in zip(cases, results, strict=True):
            if not isinstance(result, str):
                claim.check((body, sizes), result[0], sizes)
                runs += 1
                complete += claim.is_complete()
    assert runs > 3000
    assert complete > 0.7 * runs
