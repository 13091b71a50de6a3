"""`graft test` and `graft verify`: what they refute, and what they let stand."""

import json
import re

from support import ROOT, CommandTest

RULES = ROOT / "tests/check"


def pack(match, rewrite, given, graph, before=""):
    rule = f"{before} rule r {{ match {match} rewrite {rewrite} }}"
    return f'{rule}\ntest "t" {{ given {given} input {graph} }}\n'


class Tests(CommandTest):
    def fails(self, text, *expected):
        report = self.graft("test", self.write("a.rule", text), status=1).stderr
        for words in expected:
            self.assertIn(words, report)

    def passes(self, text):
        return self.graft("test", self.write("a.rule", text)).stdout

    def test_wrong_rules_fail(self):
        pair = "a: f32[2], b: f32[2]"
        for match, rewrite, given in [
            ("Clip(x, 0, 6)", "Relu(x)", "x: f32[2]"),
            ("Clip(x, 0, 100000)", "Relu(x)", "x: f32[2]"),
            ("Cast(Cast(x, to=i8), to=i32)", "x", "x: i32[2]"),
            ("Cast(Cast(x, to=f16), to=f32)", "x", "x: f32[2]"),
            ("Not(Greater(a, b))", "a < b", pair),
            ("Not(Less(a, b))", "a >= b", pair),
            ("Relu(x)", "Max(x * 1.09, 0)", "x: f32[2], unused: bf16[2]"),
            ("Reciprocal(x + 0.0)", "Reciprocal(x)", "x: f32[2]"),
            ("ReduceSum(x)", "ReduceMean(x) * float(Size(x))", "x: f32[n]"),
        ]:
            with self.subTest(match):
                text = pack(match, rewrite, given, match)
                self.fails(text, 'test "t" fails: the rewritten graph gives other', "a.rule:2:6")

    def test_a_failure_shows_the_inputs_and_both_results(self):
        text = pack("Abs(x)", "x", "x: i32[]", "Abs(x)")
        report = self.graft("test", self.write("a.rule", text), status=1).stderr
        shown = re.search(r"x: i32\[\] = -(\d+)\n.*before: .* = \1\n.*after: .* = -\1\n", report)
        self.assertTrue(shown, report)

    def test_rounding_is_no_difference(self):
        for type in ("f16", "f32"):
            graph = "x + 1000.0 + 0.001 - 1000.0"
            self.passes(pack("x + 1000.0 + 0.001 - 1000.0", "x + 0.001", f"x: {type}[4]", graph))

    def test_each_output_has_its_own_tolerance(self):
        graph = "Abs(h), Sigmoid(x)"
        text = pack("Sigmoid(x)", "1.001 / (1 + Exp(-x))", "h: f16[2], x: f32[2]", graph)
        self.fails(text, "in output 1, element")

    def test_a_test_that_cannot_run_fails_unless_it_says_so(self):
        rule = "op my.Magic(x) -> y = x\nrule r { match Relu(x) rewrite my.Magic(x) }\n"
        test = 'test "t" { given x: f32[2] input Relu(x) expect my.Magic(x) }'
        self.fails(rule + test, "cannot run my.Magic on f32", "a.rule:3:42", "@structure_only")
        self.assertIn("t (structure only)", self.passes(f"{rule}@structure_only {test}"))

    def test_an_invalid_replacement_fails(self):
        self.fails(pack("Relu(x)", "MatMul(x, x)", "x: f32[2, 3]", "Relu(x)"), "no rule fires")

    def test_what_a_rule_says_of_itself_is_honoured_and_repeated(self):
        for claim, match, rewrite, said in [
            ("@finite", "Not(Less(x, 1))", "x >= 1", "'r' assumes finite inputs"),
            ('@lossy("fast")', "Gelu(x)", "x * Sigmoid(1.702 * x)", "'r' is lossy: fast"),
            ('@changes("probe")', "Relu(x)", "x * 100", "'r' changes results: probe"),
        ]:
            with self.subTest(claim):
                self.fails(pack(match, rewrite, "x: f32[4]", match), "other values")
                self.assertIn(said, self.passes(pack(match, rewrite, "x: f32[4]", match, claim)))
                self.assertIn(said, self.graft("verify", "a.rule").stdout)
        self.fails(pack("Relu(x)", "x * 100", "x: f32[4]", "Relu(x)", '@lossy("no")'), "other")

    def test_rules_that_no_test_fires_are_listed(self):
        idle = "rule idle { match Abs(Abs(x)) rewrite Abs(x) }"
        said = self.passes(pack("Neg(Neg(x))", "x", "x: f32[2]", "Exp(Neg(Neg(x)))") + idle)
        self.assertEqual(said, "ok     t\nno test fires: idle\n1 passed, 0 failed\n")


class Dialect(CommandTest):
    def setUp(self):
        super().setUp()
        self.write(
            "ir.rule",
            """type ptr
            commutative op add(a in T, b in T) -> y in T = a for T in [i8, i32]
            define add(a, b) = onnx.Add(a, b)
            reads op load(p) -> y = i32[]
            writes op store(p, v) -> ()""",
        )

    def run_on(self, command, text, status=0):
        return self.graft(
            command, "--dialect", "ir.rule", self.write("a.rule", text), status=status
        )

    def test_values_and_stubs(self):
        rule = "extern fn cheap(x)\nrule r { match add(x, scalar(k)) where cheap(k) rewrite x }\n"
        test = 'test "t" {{ fn cheap(x) = true given x: i32[] input add(x, {}) expect x }}'
        self.assertIn("ok, 1 rule", self.run_on("check", rule).stdout)
        self.run_on("test", rule + test.format(0))
        self.assertIn("other values", self.run_on("test", rule + test.format(1), 1).stderr)
        self.assertIn("add(", self.run_on("verify", rule + test.format(0), 1).stdout)

    def test_reads_and_writes_are_compared_in_order(self):
        test = """rule r {{ match add(x, 0) rewrite x }}
            @structure_only test "t" {{
              given p: ptr, v: i32[]
              input store(p, add(v, 0)), load(p)
              expect {}
            }}"""
        self.run_on("test", test.format("store(p, v), load(p)"))
        for other in ("load(p), store(p, v)", "store(p, add(v, 1)), load(p)"):
            self.assertIn("the writes differ", self.run_on("test", test.format(other), 1).stderr)

    def test_a_missing_file(self):
        done = self.graft("check", "--dialect", "no.rule", "a.rule", status=1)
        self.assertIn("cannot read 'no.rule': No such file", done.stderr)


class Verify(CommandTest):
    def verdicts(self, *arguments, status=0):
        return json.loads(self.graft("verify", "--json", *arguments, status=status).stdout)

    def test_each_wrong_rule_gets_a_test_that_fails(self):
        for name in ("wrong.rule", "more_wrong.rule"):
            text = (RULES / name).read_text()
            verdicts = self.verdicts(RULES / name, status=1)
            self.assertEqual([v["rule"] for v in verdicts if v["verdict"] != "wrong"], [])
            self.assertEqual(len(verdicts), len(re.findall("^rule ", text, re.MULTILINE)))
            pasted = self.write(name, text + "".join(v["counterexample"] for v in verdicts))
            self.graft("check", pasted)
            summary = self.graft("test", pasted, status=1).stdout.splitlines()[-1]
            self.assertEqual(summary, f"0 passed, {len(verdicts)} failed")

    def test_no_right_rule_is_accused(self):
        for name in ("right.rule", "more_right.rule"):
            for verdict in self.verdicts(RULES / name):
                self.assertEqual(verdict["verdict"], "holds", verdict)
                self.assertGreater(verdict["instances"], 100, verdict)

    def test_a_counterexample_is_small_and_repeatable(self):
        arguments = "verify", RULES / "wrong.rule", "--rule", "relu_past_scale", "--seed", "7"
        said = self.graft(*arguments, status=1).stdout
        self.assertRegex(
            said, r"given  x: f32\[\]\n  input  Relu\(Mul\(.*\n  # with x.*\n  # before"
        )
        self.assertEqual(said, self.graft(*arguments, status=1).stdout)

    def test_a_rule_that_never_fires_does_not_hold(self):
        text = "rule r { match Relu(x) where rank(x) < 0 rewrite x }"
        (verdict,) = self.verdicts(self.write("a.rule", text))
        self.assertEqual((verdict["verdict"], verdict["instances"]), ("unreached", 0))

    def test_an_operator_without_a_definition_is_no_counterexample(self):
        text = "op my.Magic(x) -> y = x\nrule r { match Relu(x) rewrite my.Magic(x) }"
        (verdict,) = self.verdicts(self.write("a.rule", text))
        self.assertEqual(verdict["verdict"], "unreached")
        self.assertIn("cannot run my.Magic", verdict["reason"])

    def test_alternatives_that_never_fired_are_named(self):
        text = "rule r { match Neg(Neg(x)) | Not(Not(x: f32)) rewrite x }"
        (verdict,) = self.verdicts(self.write("a.rule", text))
        self.assertEqual(verdict["unfired_alternatives"], ["a.rule:1:30: Not(Not(x: f32))"])

    def test_an_error_in_a_clause_is_shown(self):
        text = "rule r { match Neg(Neg(x)) where shape(x)[0] > 0 rewrite x }"
        said = self.graft("verify", self.write("a.rule", text)).stdout
        self.assertRegex(said, r"(?s)holds.*raises an error: index 0.*given  x: f32\[\]")

    def test_a_test_leads_to_what_cannot_be_guessed(self):
        rule = "rule r { match Relu(x * scalar(k)) where size(x) == 1001 rewrite Relu(x) * k }\n"
        self.assertEqual(self.verdicts(self.write("a.rule", rule))[0]["verdict"], "unreached")
        test = 'test "t" { given x: f32[1001] input Relu(x * 2) }'
        self.verdicts(self.write("a.rule", rule + test), status=1)

    def test_a_rule_is_tried_under_the_targets_of_its_tests(self):
        rule = 'rule r { match Abs(x) where target() == "chip" rewrite x }\n'
        test = '@structure_only test "t" { target "chip" given x: f32[2] input Exp(Abs(x)) }'
        self.graft("test", self.write("a.rule", rule + test))
        (verdict,) = self.verdicts("a.rule", status=1)
        self.assertIn('  target "chip"\n', verdict["counterexample"])

    def test_an_unknown_rule(self):
        done = self.graft("verify", RULES / "right.rule", "--rule", "de_morgen", status=2)
        self.assertIn("did you mean 'de_morgan'?", done.stderr)
