"""The package, with nothing but Python's own library."""

import array
import os
import re
import signal
import sys
import threading
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from unittest import mock

import graft
from support import EXAMPLE, ROOT, CommandTest, chain, examples

MODEL = chain("Neg", "Abs", "Identity", "Relu")
FUSE = "rule fuse { match Abs(Neg(x)) rewrite Abs(x) }"
SPIN = "fn spin() { n = 0  while n < 1000000 { n += 1 }  return false }"


class Message:
    """Stands in for a ModelProto."""

    def __init__(self, data):
        self.data = data

    def SerializeToString(self):
        return self.data

    @classmethod
    def FromString(cls, data):
        return cls(data)


def operators(model):
    return [match.target for match in graft.find("$op(*_, **_)", model)]


class PackageTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.enterContext(chdir(self.folder))


class Applying(PackageTest):
    def test_every_kind_of_model_gives_what_the_command_does(self):
        self.graft("apply", EXAMPLE, "-o", "expected.onnx")
        expected, data = self.read("expected.onnx"), EXAMPLE.read_bytes()
        for model in (EXAMPLE, str(EXAMPLE), data, bytearray(data), memoryview(data)):
            self.assertEqual(graft.apply(model), expected)
        self.assertEqual(graft.apply(Message(data)).data, expected)
        self.assertIsNone(graft.apply(EXAMPLE, output="out.onnx"))
        self.assertEqual(self.read("out.onnx"), expected)
        self.assertFalse({"onnx", "numpy"} & set(sys.modules))

    def test_packs_run_in_order(self):
        self.write("lib/my/sine.rule", "rule sine { match Abs(x) rewrite Sin(x) }")
        rules = [graft.Pack(FUSE), "std.cleanup", "my.sine"]
        self.assertEqual(operators(graft.apply(MODEL, rules, search_path="lib")), ["Sin", "Relu"])
        with mock.patch.dict(os.environ, GRAFT_PATH="lib"):
            self.assertEqual(graft.Pack.load("my.sine").rule_names, ["sine"])
        self.assertEqual(graft.apply(MODEL, rules=[]), MODEL)

    def test_run_gives_counts(self):
        rules = [graft.Pack(FUSE), "std.cleanup"]
        result = graft.run(MODEL, rules)
        self.assertEqual((result.firings["fuse"], result.finished), (1, True))
        result = graft.run(MODEL, rules, max_rewrites=1)
        self.assertEqual((result.rewrites, result.finished), (1, False))
        self.assertNotIn("fuse", graft.run(MODEL, rules, disable="fuse").firings)
        self.assertIn("(default)  21", graft.show(graft.apply(MODEL, opset=21)))

    def test_every_option_of_the_command_is_a_keyword(self):
        flags = re.findall(
            r"^ {2,10}(?:-\w, *)?--([\w-]+)", self.graft("help", "apply").stdout, re.MULTILINE
        )
        keywords = {flag.replace("-", "_") for flag in flags}
        keywords -= {"help", "json", "rules", "include", "define"}
        self.assertEqual(graft.apply(MODEL, **dict.fromkeys(keywords)), graft.apply(MODEL))
        typed = set(graft._ApplyOptions.__annotations__) - set(graft._PackOptions.__annotations__)
        self.assertEqual(typed | {"output"}, keywords | {"runtime"})

    def test_the_interface_takes_python_values_or_the_commands_text(self):
        words = [
            "--outputs",
            "v1,v2",
            "--input-shape",
            "v0:n,2",
            "--dim",
            "n=3",
            "--rename",
            "v0=x",
        ]
        self.graft("apply", self.write("in.onnx", MODEL), "-o", "expected.onnx", *words)
        typed = graft.apply(
            MODEL, outputs="v1,v2", input_shape="v0:n,2", dim="n=3", rename=["v0=x"]
        )
        given = graft.apply(
            MODEL,
            outputs=["v1", "v2"],
            input_shape={"v0": ("n", 2)},
            dim={"n": 3},
            rename={"v0": "x"},
        )
        self.assertEqual((typed, given), (self.read("expected.onnx"),) * 2)
        numbers = array.array("f", [1, -2, 3, -4])
        for value in (numbers, list(numbers), "[1, -2, 3, -4]"):
            folded = graft.apply(MODEL, input_value={"v0": value})
            self.assertIn(array.array("f", [1, 2, 3, 4]).tobytes(), folded)

    def test_wrong_keywords_are_named_as_python_spells_them(self):
        for error, message, keywords in (
            (ValueError, "^add_output: the model has no value `v22`", {"add_output": "v22"}),
            (ValueError, "^input_shape takes NAME:", {"input_shape": "v0"}),
            (TypeError, "^dim must be a dict, not int", {"dim": 1}),
            (TypeError, "'input_shapes': did you mean 'input_shape'", {"input_shapes": {}}),
            (graft.Error, "(?s)'fuse' never fired.*Abs", {"require": "fuse", "inputs": "v1"}),
        ):
            with self.assertRaisesRegex(error, message):
                graft.apply(MODEL, graft.Pack(FUSE), **keywords)

    def test_check_with_feeds_and_with_a_runtime(self):
        wrong = graft.Pack("rule no_abs { match Abs(x) rewrite x }")
        self.assertEqual(graft.run(MODEL, check=True).warnings[0].severity, "note")
        graft.apply(MODEL, wrong, feed={"v0": array.array("f", [-1, -2, -3, -4])})
        for keywords in ({"check": True}, {"feed": [{"v0": array.array("f", [1, 2, 3, 4])}]}):
            with self.assertRaisesRegex(graft.Error, "no_abs"):
                graft.apply(MODEL, wrong, **keywords)

        def count_nodes(model, inputs):
            self.assertEqual(inputs["v0"].shape, (4,))
            return [array.array("f", [len(operators(model))] * 4)]

        with self.assertRaisesRegex(graft.Error, "fuse"):
            graft.apply(MODEL, graft.Pack(FUSE), runtime=count_nodes)
        with self.assertRaisesRegex(graft.Error, "ZeroDivisionError"):
            graft.apply(MODEL, runtime=lambda model, inputs: 1 / 0)

    def test_statistics_and_nodes(self):
        self.assertIsNone(graft.run(MODEL).statistics)
        found = graft.run(MODEL, graft.Pack(FUSE), stats=True).statistics
        self.assertEqual(found["total"]["operators"], {"before": 4, "after": 3})
        self.assertEqual(len(graft.show(MODEL, around="n0", depth=1).splitlines()), 2)

    def test_params_are_python_values(self):
        rule = "param p = 0 rule r { match Relu(x) let _ = print(p) where false rewrite x }"
        self.write("my.rule", rule)
        with redirect_stderr(StringIO()) as printed:
            value = [1, 0.5, True, None, 'a"b', graft.DType("f16")]
            graft.apply(MODEL, "my.rule", params={"p": value})
        self.assertEqual(printed.getvalue(), '[1, 0.5, true, none, "a"b", f16]\n')

    def test_errors(self):
        with self.assertRaises(graft.Error) as caught:
            graft.Pack("rule r {\n  match Rleu(x) rewrite x }", name="my.rule")
        self.assertIn("^^^^ did you mean 'Relu'?", str(caught.exception))
        self.assertEqual(
            caught.exception.diagnostics[0].location, graft.Location("my.rule", 2, 9, 2, 13)
        )
        self.assertRaisesRegex(graft.Error, "cannot load the model", graft.apply, b"text")
        self.assertRaisesRegex(graft.Error, "cannot load none.onnx", graft.apply, "none.onnx")
        self.assertRaisesRegex(ValueError, "no rule 'r'", graft.apply, MODEL, disable=["r"])
        self.assertRaisesRegex(ValueError, "no param 'p'", graft.Pack, FUSE, params={"p": 1})
        self.assertRaisesRegex(ValueError, "0 or more", graft.apply, MODEL, max_rewrites=-1)
        self.assertRaisesRegex(TypeError, "not int", graft.apply, 3)

    def test_a_param_can_hold_operators(self):
        rules = "param ops = []  rule drop { match $op(x) where op in ops rewrite x }"
        pack = graft.Pack(rules, params={"ops": [graft.Operator("Neg"), graft.Operator("Abs")]})
        self.assertEqual(operators(graft.apply(MODEL, pack)), ["Identity", "Relu"])

    def test_slips_in_a_call_are_named_briefly(self):
        for call, kind, message in [
            (lambda: graft.apply(MODEL, rule="a"), TypeError, "^unexpected keyword .* 'rule'$"),
            (lambda: graft.apply(MODEL, FUSE), ValueError, r"for text, use Pack\(text\)$"),
            (lambda: graft.apply(MODEL, opset="20"), TypeError, "^opset must be a whole number"),
            (lambda: graft.find(MODEL, "Neg(x)"), TypeError, "^the pattern must be a string"),
            (lambda: graft.explain(MODEL, "fuse"), TypeError, "^the rule must be a string"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                call()

    def test_a_result_prints_without_its_model(self):
        self.assertTrue(repr(graft.run(MODEL)).startswith("Result(firings="))

    def test_a_mistaken_rule_warns(self):
        pack = graft.Pack("rule r { match Relu(x) rewrite Concat(x, x, axis=0) }")
        with self.assertWarnsRegex(graft.RuleWarning, "another shape") as caught:
            graft.apply(MODEL, pack)
        self.assertEqual(caught.filename, __file__)


class Inspecting(PackageTest):
    def test_find(self):
        pack = graft.Pack("pattern flipped(x) = Neg(x)")
        (match,) = graft.find("Abs(flipped(v: _[n]))", MODEL, pack)
        self.assertEqual((match.node, match.nodes, match["n"]), ("n1", ["n1", "n0"], 4))
        self.assertEqual(match["v"], {"name": "v0", "type": "f32[4]"})
        self.assertIn("digraph", graft.draw("Abs(x)", MODEL))

    def test_names_that_are_not_utf8(self):
        model = MODEL.replace(b"n0", b"\xff\0")
        (match,) = graft.find("Neg(x)", model)
        self.assertEqual(match.node, "\udcff\0")
        history = graft.run(model, [], provenance=True).provenance
        self.assertEqual(history.find(match.node)[0].name, match.node)

    def test_explain(self):
        pack = graft.Pack("rule r { match Relu(Abs(x)) rewrite x }")
        found = graft.explain("r", MODEL, pack, at="n3")
        reason = found.misses[0].obstacles[0][0]
        self.assertTrue(reason.message.startswith("expected Abs, found Identity `n2`"))
        self.assertEqual(reason.location.column, 21)
        self.assertIn(reason.message, str(found))
        self.assertEqual(graft.explain("r", MODEL, ["std.cleanup", pack]).fired, ["n3"])

    def test_provenance(self):
        pack = graft.Pack(FUSE, name="my.rule")
        graft.apply(MODEL, pack, provenance="p.json")
        saved, kept = (
            graft.Provenance.load("p.json"),
            graft.run(MODEL, pack, provenance=True).provenance,
        )
        (record,) = kept.find("v2")
        self.assertEqual(
            (record.pass_name, record.action), ("my.fuse (my.rule:1)", ["create", "replace"])
        )
        self.assertEqual([source.name for source in record.from_node], ["n1", "n0"])
        self.assertEqual(set(saved.records()), set(kept.records()))
        self.assertEqual(saved.why("n0"), self.graft("why", "n0", "--provenance", "p.json").stdout)
        self.assertRaisesRegex(graft.Error, "no node or value", saved.why, "nothing")
        with self.assertRaisesRegex(ValueError, "would overwrite the model"):
            graft.apply(MODEL, output="same", provenance="same")


def calling(function, clauses):
    text = f"extern fn f(a)\nrule r {{ match Relu(x) {clauses} }}"
    return graft.Pack(text, externs={"f": function})


class Manual(PackageTest):
    def test_the_examples_that_need_no_other_package(self):
        (self.folder / "examples").symlink_to(ROOT / "examples")
        blocks = examples(ROOT / "docs/python.md", "python")
        with redirect_stdout(StringIO()) as printed:
            exec("".join(block for block in blocks if "numpy" not in block), {})
        self.assertIn("self_attn/Softmax f32[batch, 4, 20, 20]", printed.getvalue())
        self.assertIn("is in the result, and gives `out`", printed.getvalue())


class Externs(PackageTest):
    def test_arguments(self):
        seen = []
        values = '[x, tensor([[1, 2], [3, 4]], i32), f16, "s", none, 0.5, true]'
        graft.apply(MODEL, calling(seen.extend, f"where f({values}) != none rewrite x"))
        value, tensor, *plain = seen
        self.assertEqual((value.name, value.dtype, value.shape), ("v3", "f32", (4,)))
        self.assertEqual((tensor.dtype, tensor.shape), ("i32", (2, 2)))
        self.assertEqual(tensor.tolist(), [[1, 2], [3, 4]])
        self.assertEqual(memoryview(tensor).tolist(), tensor.tolist())
        self.assertEqual(plain, ["f16", "s", None, 0.5, True])

    def test_results(self):
        pack = calling(
            lambda x: (x, array.array("f", [1, 2, 3, 4])), "let (v, w) = f(x) rewrite v * w"
        )
        (match,) = graft.find("_ * w: const", graft.apply(MODEL, pack))
        self.assertEqual(match["w"]["value"], [1, 2, 3, 4])
        with self.assertRaisesRegex(graft.Error, "rules cannot take a dict"):
            graft.apply(MODEL, calling(lambda x: {}, "rewrite f(x)"))

    def test_a_value_of_an_earlier_run_is_refused(self):
        seen = []
        pack = calling(lambda x: seen.append(x) or seen[0], "rewrite Sin(f(x))")
        graft.apply(MODEL, pack)
        self.assertRaisesRegex(graft.Error, "an earlier run", graft.apply, MODEL, pack)

    def test_an_exception_is_the_cause_of_the_report(self):
        with self.assertRaisesRegex(graft.Error, "'f' failed: ZeroDivisionError") as caught:
            graft.apply(MODEL, calling(lambda x: 1 / 0, "rewrite f(x)"))
        self.assertIsInstance(caught.exception.__cause__, ZeroDivisionError)
        self.assertRaises(SystemExit, graft.apply, MODEL, calling(sys.exit, "rewrite f(x)"))
        self.assertRaisesRegex(graft.Error, "'f'", graft.Pack, "extern fn f(a)")

    def test_an_extern_may_call_graft(self):
        pack = calling(lambda x: x if operators(MODEL) else None, "rewrite Sin(f(x))")
        self.assertIn("Sin", operators(graft.apply(MODEL, pack)))


class Threads(PackageTest):
    def test_one_pack_serves_many_threads(self):
        pack, results = calling(lambda x: x, "rewrite Sin(f(x))"), []
        threads = [
            threading.Thread(target=lambda: results.append(graft.apply(MODEL, pack)))
            for _ in range(8)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(results, [graft.apply(MODEL, pack)] * 8)

    def test_ctrl_c_from_a_thread_that_needs_the_gil(self):
        pack = graft.Pack(SPIN + " rule r { match Neg(x) where spin() rewrite x }")
        model = chain(*["Neg"] * 5000)
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, previous)
        for work in (
            lambda: graft.apply(model, pack, output="out.onnx"),
            lambda: graft.find("Neg(x) where spin()", model, pack),
            lambda: graft.explain("r", model, pack),
        ):
            with self.assertRaises(KeyboardInterrupt):
                threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
                work()
        self.assertFalse((self.folder / "out.onnx").exists())
        self.assertEqual(operators(graft.apply(MODEL)), ["Neg", "Abs", "Relu"])
