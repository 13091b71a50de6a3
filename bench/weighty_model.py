"""Write a Llama-shaped model with external weights: weighty_model.py MODEL MEGABYTES

The weights go beside MODEL, with the suffix .data. Each is transposed in the graph, as PyTorch
exports it. Those of attention also have a LoRA product added, and a bias; the others are scaled.
The embedding is tied to the last product. With 0 megabytes the model is a single Relu.
"""

import dataclasses
import sys
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import TensorProto

from decoder import Decoder, Sizes

LLAMA = Sizes(heads=32, kv_heads=8, head=128, inner=14336, vocabulary=32000)
LAYER_MEGABYTES, EMBEDDING_MEGABYTES = 872, 524
LORA_RANK = 16


class Weighty(Decoder):
    def __init__(self, sizes: Sizes, data: BinaryIO) -> None:
        super().__init__(sizes)
        self.data = data
        self.table = self.weight(sizes.vocabulary, sizes.width)

    def weight(self, rows: int, columns: int) -> str:
        numbers = self.random.random((rows, columns), np.float32)
        numbers -= 0.5
        numbers *= columns**-0.5
        name = f"weight_{len(self.constants)}"
        stored = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=[rows, columns])
        stored.data_location = TensorProto.EXTERNAL
        place: dict[str, Any] = {"location": Path(self.data.name).name, "offset": self.data.tell()}
        for key, value in (place | {"length": numbers.nbytes}).items():
            stored.external_data.add(key=key, value=str(value))
        self.data.write(numbers.data)
        self.constants.append(stored)
        return name

    def embedding(self) -> str:
        return self.table

    def linear(self, x: str, rows: int, columns: int, named: str = "") -> str:
        if columns == self.sizes.vocabulary:
            return self.op("MatMul", x, self.op("Transpose", self.table), named=named)
        weight = self.weight(columns, rows)
        if self.sizes.inner in (rows, columns):
            return self.op("MatMul", x, self.op("Transpose", self.op("Mul", weight, 0.75)))
        lora = self.op("MatMul", self.weight(columns, LORA_RANK), self.weight(LORA_RANK, rows))
        product = self.op("MatMul", x, self.op("Transpose", self.op("Add", weight, lora)))
        return self.op("Add", product, self.random.standard_normal(columns))


def main(path: Path, megabytes: int) -> None:
    if megabytes == 0:
        text = (
            '<ir_version: 10, opset_import: ["": 18]> g (float[4] x) => (float[4] y) {y = Relu(x)}'
        )
        onnx.save(onnx.parser.parse_model(text), path)
        return
    layers = max(1, round((megabytes - EMBEDDING_MEGABYTES) / LAYER_MEGABYTES))
    with path.with_suffix(".data").open("wb") as data:
        onnx.save(Weighty(dataclasses.replace(LLAMA, layers=layers), data).model(), path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
