"""Write a job that could grow faster than its size, and print the arguments that run it.

corners.py CORNER SCALE FOLDER
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def vector(name: str, shape: list[int | str] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape or ["n"])


class Job:
    """A graph from `x` to the values that `save` is given, and the files around it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.count = 0

    def name(self) -> str:
        self.count += 1
        return f"v{self.count}"

    def node(self, operator: str, *inputs: str, **attributes: object) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [self.name()]))
        self.nodes[-1].attribute.extend(helper.make_attribute(*each) for each in attributes.items())
        return f"v{self.count}"

    def weight(self, values: object) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(values, np.float32), self.name()))
        return f"v{self.count}"

    def integers(self, values: object) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(values, np.int64), self.name()))
        return f"v{self.count}"

    def part(self, value: str, start: int, end: int) -> str:
        return self.node("Slice", value, self.integers([start]), self.integers([end]))

    def save(self, *outputs: str, shape: list[int | str] | None = None) -> str:
        ends = [vector("x", shape), helper.make_tensor_value_info("c", onnx.TensorProto.BOOL, [])]
        graph = helper.make_graph(self.nodes, "g", ends, list(map(vector, outputs)), self.weights)
        model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
        onnx.save(model, self.folder / "in.onnx")
        return str(self.folder / "in.onnx")

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    def apply(self, model: str, rules: str = "") -> list[str]:
        pack = ["-r", self.write("pack.rule", rules)] if rules else []
        return ["apply", model, "-o", "/dev/null", *pack]

    def fan(self, size: int) -> str:
        """`size` users of one value that no clean-up merges, and their sum."""
        hub = self.node("Identity", self.node("Exp", "x"))
        users = (self.node("Elu", self.node("Identity", hub), alpha=i + 1.0) for i in range(size))
        return self.save(self.node("Sum", *users))

    def chain(self, size: int) -> str:
        value = "x"
        for i in range(size):
            value = self.node(("Neg", "Identity", "Neg", "Tanh")[i % 4], value)
        return self.save(value)


def users(job: Job, scale: int) -> list[str]:
    return job.apply(job.fan(10_000 * scale))


def concat(job: Job, scale: int) -> list[str]:
    parts = (job.node("Elu", "x", alpha=i + 1.0) for i in range(1000 * scale))
    pairs = [job.node("Concat", part, "x", axis=0) for part in parts]
    return job.apply(job.save(job.node("Concat", *pairs, axis=0)))


def concat_chain(job: Job, scale: int) -> list[str]:
    value = "x"
    for i in range(1000 * scale):
        value = job.node("Concat", value, job.node("Elu", "x", alpha=i + 1.0), axis=0)
    return job.apply(job.save(value))


def generation(job: Job, scale: int) -> list[str]:
    """Each step appends what it makes of the last element."""
    value = "x"
    for i in range(1000 * scale):
        value = job.node("Concat", value, job.node("Tanh", job.part(value, i, i + 1)), axis=0)
    return job.apply(job.save(value, shape=[1]))


def slices_of_concat(job: Job, scale: int) -> list[str]:
    count = 1000 * scale
    whole = job.node("Concat", *(job.node("Elu", "x", alpha=i + 1.0) for i in range(count)), axis=0)
    parts = [job.node("Tanh", job.part(whole, 2 * i, 2 * i + 2)) for i in range(count)]
    return job.apply(job.save(job.node("Sum", *parts), shape=[2]))


def sequence(job: Job, scale: int) -> list[str]:
    items = job.node("SequenceEmpty")
    for i in range(1500 * scale):
        items = job.node("SequenceInsert", items, job.node("Elu", "x", alpha=i + 1.0))
    return job.apply(job.save(job.node("ConcatFromSequence", items, axis=0)))


def table(job: Job, scale: int) -> list[str]:
    """A constant that is filled row by row."""
    rows = 1000 * scale
    value = job.weight(np.zeros((rows, 64)))
    for i in range(rows):
        value = job.node("ScatterND", value, job.integers([[i]]), job.weight(np.full((1, 64), i)))
    return job.apply(job.save(job.node("MatMul", value, "x"), shape=[64]))


def recurrence_in_f16(job: Job, scale: int) -> list[str]:
    random = np.random.default_rng(0)
    gates = [job.weight(random.standard_normal((8, 8)) / 3) for _ in range(4)]
    hidden = cell = "x"
    for _ in range(600 * scale):
        enter, forget, leave, new = (job.node("MatMul", hidden, each) for each in gates)
        kept = job.node("Mul", job.node("Sigmoid", forget), cell)
        added = job.node("Mul", job.node("Sigmoid", enter), job.node("Tanh", new))
        cell = job.node("Add", kept, added)
        hidden = job.node("Mul", job.node("Sigmoid", leave), job.node("Tanh", cell))
    return [*job.apply(job.save(hidden, shape=[8])), "-r", "std.fp16"]


def tall_transpose(job: Job, scale: int) -> list[str]:
    weight = job.weight(np.random.default_rng(0).random((15_206 * scale, 512), np.float32))
    return job.apply(job.save(job.node("MatMul", "x", job.node("Transpose", weight)), shape=[512]))


def chain(job: Job, scale: int) -> list[str]:
    return job.apply(job.chain(100_000 * scale))


def outputs(job: Job, scale: int) -> list[str]:
    values = [job.node("Elu", "x", alpha=i + 1.0) for i in range(10_000 * scale)]
    return job.apply(job.save(*(job.node("Identity", value) for value in values)))


def weights(job: Job, scale: int) -> list[str]:
    """Each stands twice, and they differ only in their last element."""
    value = "x"
    for i in range(2000 * scale):
        value = job.node("PRelu", value, job.weight([0] * 1023 + [i // 2 + 1]))
    return job.apply(job.save(value, shape=[1024]))


def subgraphs(job: Job, scale: int) -> list[str]:
    def branch(depth: int, value: str) -> onnx.GraphProto:
        outer, job.nodes = job.nodes, []
        result = job.node("Tanh", nest(depth, job.node("Identity", value)))
        inner, job.nodes = job.nodes, outer
        return helper.make_graph(inner, result, [], [vector(result)])

    def nest(depth: int, value: str) -> str:
        if depth == 0:
            return value
        sides = {"then_branch": branch(depth - 1, value), "else_branch": branch(0, value)}
        return job.node("If", "c", **sides)

    value = "x"
    for _ in range(100 * scale):
        value = nest(20, value)
    return job.apply(job.save(value))


THREE_ROOTS = """rule merge {
  match   x * (a: const), x * (b: const), x * (c: const)
  let     (p, q, r) = Split(Tile(x, [3]) * Concat(a, b, c, axis=0))
  rewrite p, q, r
}"""


def roots(job: Job, scale: int) -> list[str]:
    value = "x"
    for _ in range(3000 * scale):
        value = job.node("Sum", *(job.node("Mul", value, job.weight([i, 1])) for i in range(3)))
    return job.apply(job.save(value, shape=[2]), THREE_ROOTS)


def roots_on_one_value(job: Job, scale: int) -> list[str]:
    products = [job.node("Mul", "x", job.weight([i, 1])) for i in range(9000 * scale)]
    return job.apply(job.save(job.node("Sum", *products), shape=[2]), THREE_ROOTS)


def runs(job: Job, scale: int) -> list[str]:
    rules = "rule never { match Sum(*before, Elu(x, alpha=0.5), *after) rewrite x }"
    return job.apply(job.fan(10_000 * scale), rules)


def functions(job: Job, scale: int) -> list[str]:
    rules = f"""fn total(n) {{
      squares = []
      for i in range(n) {{ squares.append(i * i % 7) }}
      return sum(sorted(squares))
    }}
    rule heavy {{ match Tanh(x) where total({50_000 * scale}) < 0 rewrite x }}"""
    return job.apply(job.chain(4), rules)


def find(job: Job, scale: int) -> list[str]:
    return ["find", "Tanh(Neg(x))", job.chain(20_000 * scale), "--json"]


def explain(job: Job, scale: int) -> list[str]:
    pack = job.write("pack.rule", "rule pair { match Tanh(Neg(Neg(x))) rewrite Tanh(x) }")
    return ["explain", "pair", job.chain(20_000 * scale), "-r", pack]


def tests(job: Job, scale: int) -> list[str]:
    test = 'test "{}" {{ given x: f32[8] input Tanh(Neg(Neg(x))) expect Tanh(x) }}\n'
    text = "rule pair { match Neg(Neg(x)) rewrite x }\n"
    return ["test", job.write("pack.rule", text + "".join(map(test.format, range(300 * scale))))]


def undo(job: Job, scale: int) -> list[str]:
    """Its commands are in the file `input`."""
    job.write("input", ":step\n" * 10 + ":apply\n" + ":undo\n" * 11)
    return ["repl", job.chain(10_000 * scale), "-r", "std.cleanup"]


CORNERS: dict[str, Callable[[Job, int], list[str]]] = {
    corner.__name__: corner
    for corner in (
        *(users, concat, concat_chain, chain, outputs, weights, subgraphs),
        *(generation, slices_of_concat, sequence, table, recurrence_in_f16, tall_transpose),
        *(roots, roots_on_one_value, runs, functions, find, explain, tests, undo),
    )
}

if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in CORNERS:
        sys.exit(f"{__doc__}\nCorners: {', '.join(CORNERS)}")
    job = Job(Path(sys.argv[3]))
    job.folder.mkdir(parents=True, exist_ok=True)
    job.write("input", "")
    print(*CORNERS[sys.argv[1]](job, int(sys.argv[2])), sep="\n")
