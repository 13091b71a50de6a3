"""A rule that looks back along a chain must not run into the limit on nested calls."""

import subprocess

import onnx


def test_a_choice_finds_a_dequantization_far_before_it(graft, tmp_path):
    steps = (f"v{i + 1} = MaxPool<kernel_shape=[3], pads=[1, 1]>(v{i})" for i in range(1000))
    text = f"""
        <ir_version: 8, opset_import: ["": 17]>
        chain (uint8[1, 2, 4] levels, float scale, bool[4] keep, float fill) => (float[] y) {{
            v0 = DequantizeLinear(levels, scale)
            {" ".join(steps)}
            y = Where(keep, v1000, fill)
        }}
    """
    path = tmp_path / "chain.onnx"
    onnx.save(onnx.parser.parse_model(text), path)
    subprocess.run([graft, "apply", path, "-o", path], check=True)
    [choice] = [node for node in onnx.load(path).graph.node if node.op_type == "Where"]
    assert "fill" not in choice.input
