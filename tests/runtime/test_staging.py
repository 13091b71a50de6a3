"""A random program gives the same values whether its inputs are constants or graph inputs."""

import random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from judge import start


class Program:
    """Uses the vectors a and b, the matrix m, and the whole numbers n and k."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = 0

    def pick(self, *options):
        return self.random.choice(options)()

    def number(self, depth, scope):
        if depth == 0:
            return self.random.choice(["n", "k", "1", "2", "3", *scope["numbers"]])
        one, other = self.number(depth - 1, scope), self.number(depth - 1, scope)
        return self.random.choice(
            [
                f"({one} + {other})",
                f"({one} - {other})",
                f"({one} * {other} % 5)",
                f"({one} // 2)",
                f"max({one}, {other})",
                f"abs({one})",
                "(len(m) + n)",  # alone it would be a dimension, and comparing it unknown
                "len(xs)",
                "int(a[0] > b[1])",
            ]
        )

    def vector(self, depth, scope):
        if depth == 0:
            return self.random.choice(["a", "b", *scope["vectors"]])
        one, other = self.vector(depth - 1, scope), self.vector(depth - 1, scope)
        return self.pick(
            lambda: f"({one} + {other})",
            lambda: f"({one} * 0.5 - {other})",
            lambda: f"({one} + {self.number(1, scope)})",
            lambda: f"({one} + {self.number(0, scope)} / 4)",
            lambda: f"Tanh({one} * {other})",
            lambda: f"Where({one} < {other}, {one}, -{other})",
            lambda: f"m[{self.number(1, scope)} % 2]",
            lambda: "xs[-1]",
            lambda: f"(if {self.condition(0, scope)} {{ {one} }} else {{ {other} }})",
        )

    def condition(self, depth, scope):
        if depth == 0:
            return self.pick(
                lambda: f"sum({self.vector(0, scope)}) > 0.3",
                lambda: f"{self.number(1, scope)} < {self.number(0, scope)}",
                lambda: f"{self.number(0, scope)} % 2 == 0",
                lambda: f"any({self.vector(0, scope)} > 1)",
            )
        one, other = self.condition(0, scope), self.condition(0, scope)
        return self.random.choice([f"{one} and {other}", f"{one} or {other}", f"not {one}", one])

    def block(self, depth, scope):
        lines = [self.statement(depth, scope) for _ in range(self.random.randint(1, 3))]
        return "\n".join(lines)

    def statement(self, depth, scope):
        simple = [
            lambda: f"{self.random.choice('ab')} = {self.vector(2, scope)}",
            lambda: f"k = {self.number(1, scope)}",
            lambda: f"xs.append({self.vector(1, scope)})",
            lambda: "if len(xs) > 1 { b = xs.pop() }",
            lambda: "(a, b) = (b, a)",
        ]
        if depth == 0:
            return self.pick(*simple)
        self.names += 1
        i, row = f"i{self.names}", f"row{self.names}"

        def body(numbers=(), vectors=()):
            inner = {
                "numbers": [*scope["numbers"], *numbers],
                "vectors": [*scope["vectors"], *vectors],
            }
            return "{\n" + self.block(depth - 1, inner) + "\n}"

        return self.pick(
            *simple[:2],
            lambda: f"if {self.condition(1, scope)} {body()}",
            lambda: f"if {self.condition(1, scope)} {body()} else {body()}",
            lambda: f"if {self.condition(1, scope)} {{ return {self.vector(1, scope)} }}",
            lambda: f"for {i} in range(n) {body([i])}",
            lambda: f"for {i} in [1, 2] {body([i])}",
            lambda: f"for ({i}, {row}) in enumerate(m) {body([i], [row])}",
            lambda: f"for (_, {row}) in zip(range(n), m) {body([], [row])}",
            lambda: f"{i} = 0\nwhile {i} < n {{ {i} += 1\n{body([i])[1:]}",
        )

    def rules(self):
        return f"""
            op test.Run(a, b, m, n) -> y = a
            fn run(a, b, m, n) {{
              n = int(n)
              k = 1
              xs = [a]
              {self.block(3, {"numbers": [], "vectors": []})}
              return a + b * k + xs[-1]
            }}
            rule expand {{ match test.Run(a, b, m, n) rewrite run(a, b, m, n) }}
        """


def call(values, as_constants):
    """One test.Run node on these values."""
    shapes = {"a": [3], "b": [3], "m": ["rows", 3], "n": []}
    inputs = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(value.dtype), shapes[name]
        )
        for name, value in values.items()
    ]
    graph = helper.make_graph(
        [helper.make_node("Run", list(values), ["y"], domain="test")],
        "call",
        [] if as_constants else inputs,
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [3])],
        [numpy_helper.from_array(value, name) for name, value in values.items() if as_constants],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("test", 1)]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets)


def sample(generator, n):
    shapes = {"a": 3, "b": 3, "m": (2 + n % 2, 3)}
    values = {
        name: generator.standard_normal(shape).astype(np.float32) for name, shape in shapes.items()
    }
    return values | {"n": np.array(n, dtype=np.int64)}


@pytest.mark.parametrize("seed", [*range(150), 168, 177, 453, 745])
def test_built_control_flow_gives_what_running_now_gives(rewrite, seed):
    rules = Program(seed).rules()
    generator = np.random.default_rng(seed)
    samples = [sample(generator, n) for n in (0, 1, 2, 3)]
    built = rewrite(call(samples[0], as_constants=False), rules=rules)
    assert "Run" not in {node.op_type for node in built.graph.node}, rules
    onnx.checker.check_model(built, full_check=True)
    session = start(built)
    for values in samples:
        computed = rewrite(call(values, as_constants=True), rules=rules)
        assert {node.op_type for node in computed.graph.node} <= {"Identity"}, rules
        (expected,) = start(computed).run(None, {})
        np.testing.assert_allclose(
            session.run(None, values)[0], expected, 1e-4, 1e-4, err_msg=rules
        )
