"""Seeded random models, dense in what std.cleanup rewrites and in near misses of it."""

import math
import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HUGE = 2**63 - 1
SAMPLE_SIZES = {"m": 2, "n": 3}


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple[int, ...]  # at SAMPLE_SIZES

    @property
    def rank(self) -> int:
        return len(self.shape)


class Builder:
    """Each `make_` method adds a few nodes after `x`. They are valid at least at SAMPLE_SIZES."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.opset = self.random.choice([9, 11, 13, 14, 18, 21])
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.values: list[Value] = []

    def constant(self, numbers: object, dtype: type = np.int64) -> str:
        name = f"c{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.array(numbers, dtype), name))
        return name

    def floats(self, shape: list[int], choices: tuple[float, ...] = (0.5, 1, 2, -1, 0, 3)) -> str:
        numbers = self.random.choices(choices, k=math.prod(shape))
        return self.constant(np.reshape(numbers, shape), np.float32)

    def node(self, op: str, *inputs: str, **attributes: object) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(
            helper.make_node(op, inputs, [name], None, None, None, None, **attributes)
        )
        return name

    def since(self, opset: int, op: str, x: str, **lists: list[int]) -> str:
        """For lists that were attributes before `opset`."""
        if self.opset < opset:
            return self.node(op, x, **lists)
        return self.node(op, x, *map(self.constant, lists.values()))

    def spelled(self, axis: int, rank: int) -> int:
        return axis - rank if self.opset >= 11 and self.random.random() < 0.4 else axis

    def size(self, number: int) -> str:
        """A list of one size, read from any value that happens to have it."""
        places = [(v, i) for v in self.values for i, d in enumerate(v.shape) if d == number]
        if not places or self.random.random() < 0.3:
            return self.constant([number])
        value, axis = self.random.choice(places)
        picked = self.node("Gather", self.node("Shape", value.name), self.constant(axis))
        return self.since(13, "Unsqueeze", picked, axes=[0])

    def sizes(self, numbers: list[int]) -> str:
        return self.node("Concat", *map(self.size, numbers), axis=0)

    def make_reshape(self, x: Value) -> Value:
        shape = [*x.shape, 1]
        if self.random.random() < 0.3:
            self.random.shuffle(shape)
        for _ in range(self.random.randint(0, min(2, x.rank))):
            i = self.random.randrange(len(shape) - 1)
            shape[i : i + 2] = [shape[i] * shape[i + 1]]
        target = [
            0 if x.shape[i : i + 1] == (d,) and self.random.random() < 0.3 else d
            for i, d in enumerate(shape)
        ]
        if self.random.random() < 0.5:
            target[self.random.randrange(len(target))] = -1
        literal = self.opset >= 14 and 0 not in target and self.random.random() < 0.4
        options = {"allowzero": 1} if literal else {}
        return Value(self.node("Reshape", x.name, self.sizes(target), **options), tuple(shape))

    def make_flatten(self, x: Value) -> Value:
        axis = self.random.randint(0, x.rank)
        shape = (math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))
        return Value(self.node("Flatten", x.name, axis=axis), shape)

    def make_squeeze(self, x: Value) -> Value:
        if 1 in x.shape and x.rank > 1:
            axis = x.shape.index(1)
            name = self.since(13, "Squeeze", x.name, axes=[self.spelled(axis, x.rank)])
            return Value(name, x.shape[:axis] + x.shape[axis + 1 :])
        axis = self.random.randint(0, x.rank)
        name = self.since(13, "Unsqueeze", x.name, axes=[self.spelled(axis, x.rank + 1)])
        return Value(name, (*x.shape[:axis], 1, *x.shape[axis:]))

    def make_transpose(self, x: Value) -> Value:
        perm = self.random.sample(range(x.rank), x.rank)
        return Value(self.node("Transpose", x.name, perm=perm), tuple(x.shape[i] for i in perm))

    def make_expand(self, x: Value) -> Value:
        target = [self.random.choice([1, d] if d > 1 else [1, 2, 3]) for d in x.shape]
        target = [1] * self.random.randint(0, 1) + target
        name = self.node("Expand", x.name, self.sizes(target))
        return Value(name, np.broadcast_shapes(x.shape, target))

    def cut(self, x: Value, axis: int, start: int, end: int) -> Value:
        length = len(range(x.shape[axis])[start:end])
        axes = [self.spelled(axis, x.rank)]
        if self.opset < 10:
            name = self.node("Slice", x.name, starts=[start], ends=[end], axes=axes)
        else:
            name = self.node("Slice", x.name, self.size(start), self.size(end), self.constant(axes))
        return Value(name, (*x.shape[:axis], length, *x.shape[axis + 1 :]))

    def join(self, parts: list[Value], axis: int) -> Value:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        names = [part.name for part in parts]
        return Value(self.node("Concat", *names, axis=self.spelled(axis, len(shape))), tuple(shape))

    def make_slice(self, x: Value) -> Value:
        axis = self.random.randrange(x.rank)
        start = self.random.choice([0, 0, 1, -1, -2]) if x.shape[axis] > 1 else 0
        return self.cut(x, axis, start, self.random.choice([HUGE, x.shape[axis]]))

    def make_pieces(self, x: Value) -> Value:
        axis = self.random.randrange(x.rank)
        seam = self.random.choice([1, -1, 2])
        parts = [self.cut(x, axis, 0, seam), self.cut(x, axis, seam, HUGE)]
        return self.join(self.random.choice([parts, parts[::-1], [x, parts[0]]]), axis)

    def make_arithmetic(self, x: Value) -> Value:
        shape = [self.random.choice([1, 1, d]) for d in x.shape][self.random.randint(0, x.rank) :]
        shape = self.random.choice([shape, shape, [], [1] * (x.rank + 1)])
        op = self.random.choice(["Add", "Add", "Sub", "Mul", "Mul", "Div", "Min", "Max"])
        choices = self.random.choice([(1,), (2, 0.5, -1), (1,) if op == "Div" else (0,)])
        other = self.floats(shape, choices)
        alike = [v for v in self.values if v.shape == x.shape]
        if op != "Div" and self.random.random() < 0.3:
            other, shape = self.random.choice(alike).name, []
        elif self.random.random() < 0.2:
            other = self.node("Expand", other, self.sizes(list(x.shape)))
        operands = [x.name, other] if op == "Div" else self.random.sample([x.name, other], 2)
        return Value(self.node(op, *operands), np.broadcast_shapes(x.shape, shape))

    def make_unary(self, x: Value) -> Value:
        return Value(self.node(self.random.choice(["Relu", "Neg", "Identity"]), x.name), x.shape)

    def make_clip(self, x: Value) -> Value:
        low, high = sorted(self.random.choices([-1.0, 0.0, 0.5, 2.0], k=2))
        if self.opset < 11:
            return Value(self.node("Clip", x.name, min=low, max=high), x.shape)
        bounds = [self.constant(bound, np.float32) for bound in (low, high)]
        return Value(self.node("Clip", x.name, *bounds[: self.random.randint(1, 2)]), x.shape)

    def make_product(self, x: Value) -> Value:
        width = self.random.randint(1, 3)
        weights = self.floats([x.shape[-1], width])
        if x.rank == 2 and self.random.random() < 0.5:
            name = self.node("Gemm", x.name, weights, self.floats([width]), beta=0.5)
        else:
            name = self.node("MatMul", x.name, weights)
        return Value(name, (*x.shape[:-1], width)) if x.rank > 1 else Value(name, (width,))

    def make_window(self, x: Value) -> Value:
        if x.rank not in (3, 4):
            return self.make_squeeze(x)
        axes = x.rank - 2
        before, after = (self.random.choices([0, 1], k=axes) for _ in range(2))
        name = self.since(11, "Pad", x.name, pads=[0, 0, *before, 0, 0, *after])
        padded = [d + b + a for d, b, a in zip(x.shape[2:], before, after, strict=True)]
        kernel = [min(d, 2) for d in padded]
        op = self.random.choice(["Conv", "Conv", "ConvTranspose", "MaxPool", "AveragePool"])
        grows = 1 if op == "ConvTranspose" else -1
        shape = (*x.shape[:2], *(d + grows * (k - 1) for d, k in zip(padded, kernel, strict=True)))
        weights = [self.floats([shape[1], shape[1], *kernel])] if "Conv" in op else []
        return Value(self.node(op, name, *weights, kernel_shape=kernel), shape)

    def make_normalization(self, x: Value) -> Value:
        if x.rank < 2:
            return self.make_flatten(x)
        statistics = [self.floats([x.shape[1]], (0.5, 1, 2)) for _ in range(4)]
        return Value(self.node("BatchNormalization", x.name, *statistics), x.shape)


def random_model(seed: int) -> onnx.ModelProto:
    builder = Builder(seed)
    pick = builder.random
    declared: list[int | str] = pick.choices(["m", "n", 1, 2, 3, 4], k=pick.randint(1, 4))
    shape = tuple(SAMPLE_SIZES[d] if isinstance(d, str) else d for d in declared)
    builder.values.append(Value("x", shape))
    makers = [getattr(builder, name) for name in dir(builder) if name.startswith("make_")]
    makers = pick.sample(makers, 4)
    for _ in range(pick.randint(2, 9)):
        source = builder.values[-1] if pick.random() < 0.85 else pick.choice(builder.values)
        if source.rank < 6 and 0 < math.prod(source.shape) < 500:
            builder.values.append(pick.choice(makers)(source))
    outputs = dict.fromkeys([builder.values[-1], pick.choice(builder.values[1:])])
    graph = helper.make_graph(
        builder.nodes,
        f"random_{seed}",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, declared)],
        [
            helper.make_tensor_value_info(v.name, TensorProto.FLOAT, [None] * v.rank)
            for v in outputs
        ],
        builder.weights,
    )
    opsets = [helper.make_opsetid("", builder.opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)
