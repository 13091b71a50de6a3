"""A host in plain Python: a list of instructions on single numbers."""

import struct
import unittest
from dataclasses import dataclass

import graft
from graft.host import Constant, Node, Region, Type

DIALECT = graft.Dialect("""
commutative op Add(a, b) -> y = a
commutative op Mul(a, b) -> y = a
op Shift(a, by: int) -> y = a
lower identity(a) = Shift(a, by=0)
define Add(a, b) = onnx.Add(a, b)
define Mul(a, b) = onnx.Mul(a, b)
define Shift(a, by) = onnx.Mul(a, tensor(2 ** by, dtype(a)))
""")
NUMBER = Type("i64", ())
RULES = """
rule double { match x + x rewrite Shift(x, by=1) }
rule merge { match Shift(Shift(x, by=a), by=b) rewrite Shift(x, by=a + b) }
rule constants { match x * scalar(a) * scalar(b) rewrite x * tensor(a * b, i64) }
test "four times" { given x: i64[] let y = x + x input y + y expect Shift(x, by=2) }
"""
PACK = graft.Pack(RULES, dialect=DIALECT)


@dataclass(eq=False)
class Instruction:
    name: str
    op: str
    operands: list
    attributes: dict


class Listing(graft.Host):
    """A value's key is its name, and a constant's is its number."""

    dialect = DIALECT

    def __init__(self, *lines):
        self.code = [Instruction(name, op, operands, {}) for name, op, *operands in lines]
        self.output = self.code[-1].name
        self.made = []

    def describe(self):
        numbers = {x for each in self.code for x in each.operands if isinstance(x, int)}
        constants = {x: Constant("i64", (), struct.pack("q", x)) for x in sorted(numbers)}
        nodes = [
            Node(each, each.op, each.operands, [each.name], [NUMBER], each.attributes, each.name)
            for each in self.code
        ]
        return [Region("main", {"x": NUMBER}, constants, nodes, [self.output])]

    def create_constant(self, tensor):
        return tensor.tolist()

    def create_node(self, node):
        made = Instruction(f"new{len(self.made)}", node.op, node.operands, node.attributes)
        self.made.append((node.rule, [each.name for each in node.sources]))
        self.code.insert(self.code.index(node.before) if node.before else len(self.code), made)
        return [made.name]

    def replace(self, old, new):
        for each in self.code:
            each.operands = [new if operand == old else operand for operand in each.operands]
        self.output = new if self.output == old else self.output

    def erase_node(self, node):
        self.code.remove(node)

    def lines(self):
        return [
            (each.name, each.op, *each.operands, *each.attributes.values()) for each in self.code
        ]


LINES = [("a", "Add", "x", "x"), ("b", "Add", "a", "a"), ("c", "Mul", "b", 3), ("d", "Mul", 5, "c")]


class Rewriting(unittest.TestCase):
    def test_the_host_is_told_only_the_net_edits(self):
        host = Listing(*LINES)
        self.assertIs(graft.apply(host, PACK), host)
        self.assertEqual(host.lines(), [("new0", "Shift", "x", 2), ("new1", "Mul", "new0", 15)])
        self.assertEqual(host.made, [("merge", ["b", "a"]), ("constants", ["d", "c"])])
        self.assertEqual(host.output, "new1")

    def test_find_explain_and_show_leave_it_alone(self):
        host = Listing(*LINES)
        self.assertEqual([match.node for match in graft.find("v + v", host)], ["a", "b"])
        self.assertEqual(graft.explain("constants", host, PACK).fired, ["d"])
        self.assertIn("Mul", graft.show(host))
        self.assertEqual(host.lines(), LINES)
        missed = graft.explain("double", Listing(("a", "Add", "x", 1)), PACK)
        self.assertEqual(missed.misses[0].nodes, ["a"])

    def test_provenance_and_options(self):
        result = graft.run(Listing(*LINES), PACK, provenance=True, exclude="a")
        self.assertEqual(result.firings, {"double": 1, "constants": 1})
        self.assertIn("constants", result.provenance.why("c"))

    def test_an_error_leaves_it_alone(self):
        failing = 'fn no(x) { assert false, "never" return x } rule r { match x * _ rewrite no(x) }'
        host = Listing(*LINES)
        with self.assertRaisesRegex(graft.Error, "never"):
            graft.apply(host, [PACK, graft.Pack(failing, dialect=DIALECT)])
        self.assertEqual(host.lines(), LINES)

    def test_a_pack_of_another_dialect(self):
        with self.assertRaisesRegex(ValueError, "another dialect"):
            graft.apply(Listing(*LINES), graft.Pack("rule r { match Neg(Neg(x)) rewrite x }"))


class Checking(unittest.TestCase):
    def test_the_test_runner_and_verify(self):
        self.assertEqual([each.passed for each in graft.test(PACK, dialect=DIALECT)], [True])
        wrong = graft.Pack(
            RULES.replace("by=1", "by=2").replace("expect Shift(x, by=2)", ""), dialect=DIALECT
        )
        [outcome] = graft.test(wrong, dialect=DIALECT)
        self.assertIn("other values", outcome.diagnostics[0].message)
        verdicts = {each.rule: each.verdict for each in graft.verify(wrong, dialect=DIALECT)}
        self.assertEqual(verdicts["double"], "wrong")

    def test_the_host_kit(self):
        class Forgetful(Listing):
            def erase_node(self, node):
                pass

        self.assertEqual(graft.check_host(lambda: Listing(*LINES), PACK), [])
        self.assertIn("double", graft.check_host(lambda: Forgetful(*LINES), PACK)[0])

    def test_bad_descriptions(self):
        def region(*nodes, inputs=None, constants=None, outputs=("x",)):
            return [Region(0, inputs or {"x": NUMBER}, constants or {}, nodes, outputs)]

        cases = [
            ([], ValueError, "at least one region"),
            (["main"], TypeError, "expected a graft.host.Region, and found str"),
            (region(("Add",)), TypeError, "expected a graft.host.Node"),
            (region(Node(0, "Add", ["x", "y"], ["z"])), ValueError, "'y' is used before"),
            (region(Node(0, "Add", ["x", "x"], ["x"])), ValueError, "'x' is defined twice"),
            (region(Node(0, "Shift", ["x"], ["y"], (), {"by": {}})), TypeError, "cannot be a dict"),
            (region(outputs=[None]), ValueError, "an output cannot be None"),
            (region(constants={1: Constant("int", (), b"")}), ValueError, "no element type 'int'"),
            (region(constants={1: Constant("i64", (2,), b"1")}), ValueError, "fewer bytes"),
            (region(constants={1: Constant("i64", (-1,), b"")}), ValueError, "negative"),
            (region(inputs={"x": Type("i64", (("^", 1, 2),))}), ValueError, "made with '\\^'"),
        ]
        for description, kind, message in cases:
            host = Listing(*LINES)
            host.describe = description.copy
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                graft.apply(host, PACK)
