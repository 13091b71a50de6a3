"""Models with external data, as the onnx package and ONNX Runtime read and write them."""

import subprocess

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import helper, numpy_helper

NEGATE = "rule negate { match x - (w: const) rewrite x + Neg(w) }"
SIZE = 1000


def weight(name, seed):
    return numpy_helper.from_array(np.random.default_rng(seed).random(SIZE, np.float32), name)


def scattered_model():
    """It has weights in the graph, in a Constant node, in a branch and in a function."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 18, "local": 1]>
        g (float[{SIZE}] x, bool c) => (float[{SIZE}] y) {{
          k = Constant<value = float {{0}}>()
          a = Sub(x, w)
          b = Mul(a, k)
          d = If(c) <then_branch = t () => (float[{SIZE}] r) {{ r = Mul(b, v) }},
                     else_branch = e () => (float[{SIZE}] r) {{ r = Neg(b) }}>
          y = local.F(d)
        }}
        <domain: "local", opset_import: ["": 18]>
        F (x) => (y) {{ k = Constant<value = float {{0}}>() y = Add(x, k) }}""")
    model.graph.initializer.append(weight("w", 1))
    model.graph.node[0].attribute[0].t.CopyFrom(weight("k", 2))
    model.graph.node[3].attribute[0].g.initializer.append(weight("v", 3))
    model.functions[0].node[0].attribute[0].t.CopyFrom(weight("k", 4))
    return model


def result(model):
    session = ort.InferenceSession(model, providers=["CPUExecutionProvider"])
    return session.run(None, {"x": np.ones(SIZE, np.float32), "c": np.array(True)})[0]


def apply(graft, source, target, rules):
    pack = source.parent / "pack.rule"
    pack.write_text(rules, encoding="utf-8")
    subprocess.run([graft, "apply", source, "-o", target, "-r", pack], check=True, timeout=600)


@pytest.fixture(params=[True, False], ids=["one_file", "many_files"])
def source(request, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "out").mkdir()
    model = scattered_model()
    model.functions[0].node[0].attribute[0].t.name = "function_k"
    path = tmp_path / "in/model.onnx"
    onnx.save(
        model,
        path,
        save_as_external_data=True,
        all_tensors_to_one_file=request.param,
        location="weights.bin",
        convert_attribute=True,
    )
    return path


def test_an_empty_pack_changes_nothing(graft, source, tmp_path):
    target = tmp_path / "out/model.onnx"
    apply(graft, source, target, "")
    assert onnx.load(target) == onnx.load(source)
    assert target.stat().st_size < 4 * SIZE


@pytest.mark.parametrize("name", ["out/model.onnx", "in/other.onnx", "in/model.onnx"])
def test_the_output_runs_wherever_it_is(graft, source, tmp_path, name):
    data = {path: path.read_bytes() for path in source.parent.iterdir() if path != source}
    target = tmp_path / name
    for _ in range(2):
        apply(graft, source, target, NEGATE)
        onnx.checker.check_model(target)
        assert "Sub" not in [node.op_type for node in onnx.load(target).graph.node]
        assert np.array_equal(result(target), result(scattered_model().SerializeToString()))
    assert data == {path: path.read_bytes() for path in data}


def test_data_beyond_2_gb(graft, tmp_path):
    size, marker = 2**31 + 16, b"the very end"
    with (tmp_path / "weights.bin").open("wb") as file:
        file.seek(size - len(marker))
        file.write(marker)
    model = scattered_model()
    huge = model.graph.initializer.add(name="huge", data_type=onnx.TensorProto.UINT8, dims=[size])
    huge.data_location = onnx.TensorProto.EXTERNAL
    huge.external_data.add(key="location", value="weights.bin")
    model.graph.output.append(helper.make_tensor_value_info("huge", huge.data_type, [size]))
    (tmp_path / "in.onnx").write_bytes(model.SerializeToString())

    apply(graft, tmp_path / "in.onnx", tmp_path / "out.onnx", NEGATE)
    saved = onnx.load(tmp_path / "out.onnx", load_external_data=False)
    places = {
        tensor.name: onnx.external_data_helper.ExternalDataInfo(tensor)
        for tensor in saved.graph.initializer
    }
    place = places.pop("huge")
    (negated,) = places.values()
    with (tmp_path / place.location).open("rb") as file:
        file.seek(place.offset + size - len(marker))
        assert file.read(len(marker)) == marker
        file.seek(negated.offset)
        assert file.read(negated.length) == (-numpy_helper.to_array(weight("w", 1))).tobytes()
    (tmp_path / place.location).unlink()
