"""Write a Relu and a chain of MatMuls with external weights: weighty_model.py MODEL MEGABYTES

The weights go beside MODEL, with the suffix .data. With 0 megabytes the model is one node.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

WIDTH = 2048
WEIGHT_BYTES = WIDTH * WIDTH * 4


def main(path: Path, megabytes: int) -> None:
    data = path.with_suffix(".data")
    nodes, weights = [helper.make_node("Relu", ["x"], ["v0"])], []
    random = np.random.default_rng(0)
    with data.open("wb") as file:
        for i in range(-(-megabytes * 10**6 // WEIGHT_BYTES)):
            weight = TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=[WIDTH, WIDTH])
            weight.data_location = TensorProto.EXTERNAL
            place = {"location": data.name, "offset": file.tell(), "length": WEIGHT_BYTES}
            for key, value in place.items():
                weight.external_data.add(key=key, value=str(value))
            file.write(random.random(WIDTH * WIDTH, np.float32).tobytes())
            weights.append(weight)
            nodes.append(helper.make_node("Identity", [f"v{i}"], [f"same{i}"]))
            nodes.append(helper.make_node("MatMul", [f"same{i}", f"w{i}"], [f"v{i + 1}"]))
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, WIDTH])
        for name in ("x", nodes[-1].output[0])
    )
    graph = helper.make_graph(nodes, "weighty", [x], [y], weights)
    opsets = [helper.make_opsetid("", 18)]
    onnx.save(helper.make_model(graph, ir_version=10, opset_imports=opsets), path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
