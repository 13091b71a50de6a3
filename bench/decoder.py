"""Write a Llama-style decoder with grouped heads and a key/value cache: decoder.py OUT.onnx

It has the layers of SmolLM2-135M, fewer of them, and random weights. The nodes are those that
PyTorch exports for Hugging Face's eager attention.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


@dataclass(frozen=True)
class Sizes:
    layers: int = 8
    heads: int = 9
    kv_heads: int = 3
    head: int = 64
    inner: int = 1536
    vocabulary: int = 1024

    @property
    def width(self) -> int:
        return self.heads * self.head


class Decoder:
    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def op(self, op: str, *operands: Any, named: str = "", **attributes: Any) -> str:
        """An operand is the name of a value, or a constant."""
        inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
        result = named or f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [result], **attributes))
        return result

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def size(self, x: str, axis: int) -> str:
        return self.op("Gather", self.op("Shape", x), axis)

    def shape(self, *sizes: str | int) -> str:
        parts = [self.op("Unsqueeze", d, [0]) if isinstance(d, str) else [d] for d in sizes]
        return self.op("Concat", *parts, axis=0)

    def linear(self, x: str, rows: int, columns: int, named: str = "") -> str:
        weight = self.random.standard_normal((rows, columns), np.float32) / rows**0.5
        return self.op("MatMul", x, weight, named=named)

    def embedding(self) -> str:
        return self.constant(self.random.standard_normal((self.sizes.vocabulary, self.sizes.width)))

    def norm(self, x: str) -> str:
        power = self.op("ReduceMean", self.op("Pow", x, 2.0), axes=[-1])
        factor = self.op("Div", 1.0, self.op("Sqrt", self.op("Add", power, 1e-5)))
        gain = self.random.uniform(0.5, 1.5, self.sizes.width)
        return self.op("Mul", gain, self.op("Mul", x, factor))

    def mask(self) -> str:
        """The lowest f32 for each key that is padding or comes after the query, and otherwise 0."""
        past = self.size("past_key_values.0.key", 2)
        total = self.op("Add", past, self.size("input_ids", 1))
        queries = self.op("Unsqueeze", self.op("Range", past, total, 1), [1])
        causal = self.op("LessOrEqual", self.op("Range", 0, total, 1), queries)
        tokens = self.op("Cast", "attention_mask", to=TensorProto.BOOL)
        shown = self.op("And", causal, self.op("Unsqueeze", tokens, [1, 2]))
        return self.op("Where", shown, 0.0, np.finfo(np.float32).min)

    def rotation(self) -> list[str]:
        """The cosine and the sine of each token's angles."""
        head = self.sizes.head
        positions = self.op("Unsqueeze", self.op("Cast", "position_ids", to=TensorProto.FLOAT), [2])
        angles = self.op("Mul", positions, 1e4 ** (-np.arange(0, head, 2) / head))
        twice = self.op("Concat", angles, angles, axis=-1)
        return [self.op("Unsqueeze", self.op(op, twice), [1]) for op in ("Cos", "Sin")]

    def turned(self, x: str, cos: str, sin: str) -> str:
        half = self.sizes.head // 2
        front, back = (self.op("Slice", x, [i], [i + half], [3]) for i in (0, half))
        swapped = self.op("Concat", self.op("Neg", back), front, axis=-1)
        return self.op("Add", self.op("Mul", x, cos), self.op("Mul", swapped, sin))

    def heads(self, x: str, count: int) -> str:
        tokens = self.linear(x, self.sizes.width, count * self.sizes.head)
        sizes = self.shape(self.size(x, 0), self.size(x, 1), count, self.sizes.head)
        return self.op("Transpose", self.op("Reshape", tokens, sizes), perm=[0, 2, 1, 3])

    def cached(self, new: str, name: str) -> str:
        """The past and the new heads, each repeated for the group of queries that shares it."""
        heads, shared, head = self.sizes.heads, self.sizes.kv_heads, self.sizes.head
        x = self.op("Concat", f"past_key_values.{name}", new, axis=-2, named=f"present.{name}")
        batch, total = self.size(x, 0), self.size(x, 2)
        groups = self.shape(batch, shared, heads // shared, total, head)
        copies = self.op("Expand", self.op("Unsqueeze", x, [2]), groups)
        return self.op("Reshape", copies, self.shape(batch, heads, total, head))

    def attention(self, x: str, layer: int, mask: str, rotation: list[str]) -> str:
        sizes = self.sizes
        q = self.turned(self.heads(x, sizes.heads), *rotation)
        k = self.cached(self.turned(self.heads(x, sizes.kv_heads), *rotation), f"{layer}.key")
        v = self.cached(self.heads(x, sizes.kv_heads), f"{layer}.value")
        products = self.op("MatMul", q, self.op("Transpose", k, perm=[0, 1, 3, 2]))
        scores = self.op("Add", self.op("Mul", products, sizes.head**-0.5), mask)
        y = self.op("MatMul", self.op("Softmax", scores, axis=-1), v)
        tokens = self.shape(self.size(x, 0), self.size(x, 1), sizes.width)
        joined = self.op("Reshape", self.op("Transpose", y, perm=[0, 2, 1, 3]), tokens)
        return self.linear(joined, sizes.width, sizes.width)

    def feed_forward(self, x: str) -> str:
        width, inner = self.sizes.width, self.sizes.inner
        gate, up = self.linear(x, width, inner), self.linear(x, width, inner)
        active = self.op("Mul", gate, self.op("Sigmoid", gate))
        return self.linear(self.op("Mul", active, up), inner, width)

    def model(self) -> onnx.ModelProto:
        sizes, mask, rotation = self.sizes, self.mask(), self.rotation()
        x = self.op("Gather", self.embedding(), "input_ids")
        for layer in range(sizes.layers):
            x = self.op("Add", x, self.attention(self.norm(x), layer, mask, rotation))
            x = self.op("Add", x, self.feed_forward(self.norm(x)))
        self.linear(self.norm(x), sizes.width, sizes.vocabulary, named="logits")

        def caches(prefix: str, length: str) -> list[onnx.ValueInfoProto]:
            shape: list[str | int] = ["batch", sizes.kv_heads, length, sizes.head]
            return [
                helper.make_tensor_value_info(f"{prefix}.{layer}.{part}", TensorProto.FLOAT, shape)
                for layer in range(sizes.layers)
                for part in ("key", "value")
            ]

        lengths = {"input_ids": "length", "attention_mask": "total", "position_ids": "length"}
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", length])
            for name, length in lengths.items()
        ]
        logits = helper.make_tensor_value_info(
            "logits", TensorProto.FLOAT, ["batch", "length", sizes.vocabulary]
        )
        graph = helper.make_graph(
            self.nodes,
            "decoder",
            inputs + caches("past_key_values", "past"),
            [logits, *caches("present", "total")],
            self.constants,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def feed(sizes: Sizes, batch: int, past: int, length: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    cache = (batch, sizes.kv_heads, past, sizes.head)
    return {
        "input_ids": random.integers(0, sizes.vocabulary, (batch, length)),
        "attention_mask": np.ones((batch, past + length), np.int64),
        "position_ids": np.tile(np.arange(past, past + length), (batch, 1)),
    } | {
        f"past_key_values.{layer}.{part}": random.standard_normal(cache, np.float32)
        for layer in range(sizes.layers)
        for part in ("key", "value")
    }


if __name__ == "__main__":
    onnx.save(Decoder(Sizes()).model(), sys.argv[1])
