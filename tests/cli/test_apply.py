import json
import os
import resource
import signal
import subprocess

from support import EXAMPLE, GRAFT, ROOT, CommandTest, chain, tables

NEGATIONS = "rule negations { match Neg(Neg(x)) rewrite x }\n"
RELUS = "rule relus { match Relu(Relu(x)) rewrite Relu(x) }\n"


class Apply(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("in.onnx", chain("Neg", "Neg", "Relu", "Relu", "Relu", "Identity", "Abs"))
        self.write("negations.rule", NEGATIONS)
        self.write("relus.rule", RELUS)

    def apply(self, *options, **settings):
        return self.graft("apply", "in.onnx", "-o", "out.onnx", *options, **settings)

    def firings(self, *options):
        return tables(self.apply("--stats", *options).stdout)["rule"]

    def test_the_default_is_a_silent_cleanup(self):
        done = self.apply()
        self.assertEqual((done.stdout, done.stderr), ("", ""))
        self.assertNotIn(b"Identity", self.read("out.onnx"))

    def test_an_empty_pack_changes_nothing(self):
        self.apply("-r", self.write("empty.rule", ""))
        self.assertEqual(self.read("out.onnx"), self.read("in.onnx"))

    def test_statistics(self):
        found = tables(self.apply("-r", "negations.rule", "-r", "relus.rule", "--stats").stdout)
        self.assertEqual(
            found["operator"],
            {"Abs": [1, 1], "Identity": [1, 1], "Neg": [2, 0], "Relu": [3, 1], "total": [7, 3]},
        )
        self.assertEqual(found["rule"], {"negations": [1], "relus": [2], "total": [3]})
        phases = [name.split()[0] for name in found["phase"]]
        self.assertEqual(phases, ["compile", "load", "run", "run", "save", "total"])

    def test_statistics_stay_out_of_a_model_on_standard_output(self):
        self.apply()
        done = self.graft("apply", "in.onnx", "-o", "/dev/stdout", "--stats", text=False)
        self.assertEqual(done.stdout, self.read("out.onnx"))
        self.assertIn(b"firings", done.stderr)

    def test_json_has_what_the_statistics_show(self):
        packs = ["-r", "negations.rule", "-r", "relus.rule"]
        found = json.loads(self.apply(*packs, "--json").stdout)
        self.assertIn({"name": "Relu", "before": 3, "after": 1}, found["operators"])
        self.assertEqual(found["total"]["operators"], {"before": 7, "after": 3})
        firings = {rule["name"]: rule["firings"] for rule in found["rules"]}
        self.assertEqual(firings, {"negations": 1, "relus": 2})
        self.assertEqual(found["phases"][-1]["name"], "save")

    def test_statistics_count_attempts_of_rules_that_never_fire(self):
        pack = self.write("p.rule", "rule big { match Relu(x) where size(x) > 9 rewrite x }")
        found = tables(self.apply("-r", pack, "--stats").stdout)
        self.assertEqual((found["cost"]["big"][0], found["rule"]), (3, {"total": [0]}))

    def test_only_and_exclude(self):
        options = ["-r", "negations.rule", "-r", "relus.rule"]
        self.assertEqual(
            self.firings(*options, "--only", "n[01]"), {"negations": [1], "total": [1]}
        )
        self.assertEqual(self.firings(*options, "--exclude", "n1"), {"relus": [2], "total": [2]})
        self.assertIn("no node's name matches 'm*'", self.apply("--only", "m*", status=1).stderr)

    def test_a_pack_can_ask_which_packs_run(self):
        rule = "param packs = [] rule r { match Abs(x) let _ = print(packs[0]) rewrite x }"
        done = self.apply("-r", "std.cleanup", "-r", self.write('a"b\\.rule', rule))
        self.assertEqual(done.stderr, "std.cleanup\n")

    def test_check_names_the_rewrite_at_fault(self):
        self.assertIn("check", tables(self.apply("--check", "--stats").stdout)["phase"])
        self.write("in.onnx", chain("Neg", "Neg", "Abs"))
        rule = 'rule no_abs { match Abs(x) let _ = print("tried") rewrite x }'
        options = ["-r", "negations.rule", "-r", self.write("p.rule", rule), "--check"]
        self.assert_fault_leaves_the_output(r"(?s)\Atried\nerror.*no_abs.*p\.rule:1", *options)
        self.assert_fault_leaves_the_output(r"missing\.npz", "--feed", "missing.npz")

    def test_a_target_holds_the_rules_and_the_result(self):
        target = "param most = 18  target { opsets [13, 15, 21]  allow Neg, Relu, Abs, Identity }"
        options = ["--target", self.write("chip.rule", target), "-D", "most=1"]
        sine = self.write("sine.rule", "rule sine { match Abs(x) rewrite Sin(x) }")
        self.assertEqual(self.firings("-r", sine, *options), {"total": [0]})
        self.assertIn("(default)  15", self.graft("show", "out.onnx").stdout)
        done = self.apply(*options, "--opset", "14", status=2)
        self.assertIn("the target takes only 13, 15, 21, and not 14", done.stderr)
        self.assertIn("no 'target' block", self.apply("--target", sine, status=2).stderr)
        self.assertIn("did you mean 'ort-cpu'", self.apply("--target", "ort_cpu", status=2).stderr)

        self.write("in.onnx", chain("Abs", "Atan", "Atan", "Asin"))
        target = 'target { allow Abs, Asin\n deny Asin(x) where size(x) > 1 else "too slow" }\n'
        message = (
            r"(?s)Asin `n3`: too slow.*chip\.rule:2:.*Atan `n1`, and 1 more like it: no clause"
        )
        self.assert_fault_leaves_the_output(message, "--target", self.write("chip.rule", target))
        self.write("chip.rule", target + "rule own { match $op(x) rewrite Abs(x) }")
        self.assertEqual(self.firings("--target", "chip.rule")["own"], [3])

    def test_a_required_rule_must_fire(self):
        pack = self.write("p.rule", RELUS + "rule big { match Abs(x) where size(x) > 9 rewrite x }")
        self.apply("-r", pack, "--require", "relus")
        message = r"(?s)required rule 'big' never fired.*n6.*size\(x\) > 9"
        self.assert_fault_leaves_the_output(message, "-r", pack, "--require", "big")
        self.assert_fault_leaves_the_output("'inlining' never fired", "--require", "inlining")
        done = self.apply("-r", pack, "--require", "bigg", status=2)
        self.assertIn("--require: the packs have no rule 'bigg': did you mean 'big'?", done.stderr)

    def test_max_rewrites_counts_across_packs(self):
        options = ["-r", "negations.rule", "-r", "relus.rule", "--max-rewrites", "2"]
        self.assertEqual(self.firings(*options), {"negations": [1], "relus": [1], "total": [2]})
        self.assertEqual(self.apply(*options).stderr, "note: stopped at --max-rewrites 2\n")

    def test_disable(self):
        options = ["-r", "negations.rule", "-r", "relus.rule", "--disable"]
        self.assertEqual(self.firings(*options, "relus"), {"negations": [1], "total": [1]})
        done = self.apply(*options, "reluz", status=2)
        self.assertIn("no rule 'reluz': did you mean 'relus'?", done.stderr)

    def test_params(self):
        rule = "param sizes = [1]\nrule r { match Abs(x) where size(x) in sizes rewrite x }"
        pack = self.write("p.rule", rule)
        self.assertEqual(self.firings("-r", pack)["total"], [0])
        self.assertEqual(self.firings("-r", pack, "-D", "sizes=[3, 4]")["total"], [1])
        done = self.apply("-r", pack, "-D", "size=1", status=2)
        self.assertIn("no param 'size': did you mean 'sizes'?", done.stderr)

    def test_rules_print_to_standard_error(self):
        rule = 'rule r { match Abs(x) let shown = print("size", size(x)) rewrite x }'
        done = self.apply("-r", self.write("p.rule", rule))
        self.assertEqual((done.stdout, done.stderr), ("", "size 4\n"))

    def test_the_output_may_be_the_input(self):
        self.apply()
        self.graft("apply", "in.onnx", "-o", "in.onnx")
        self.assertEqual(self.read("in.onnx"), self.read("out.onnx"))

    def assert_fault_leaves_the_output(self, message, *options, **settings):
        self.write("out.onnx", "earlier")
        before = sorted(os.listdir(self.folder))
        self.assertRegex(self.apply(*options, status=1, **settings).stderr, message)
        self.assertEqual(self.read("out.onnx"), b"earlier")
        self.assertEqual(sorted(os.listdir(self.folder)), before)

    def test_a_bad_model(self):
        self.write("in.onnx", EXAMPLE.read_bytes()[:5000])
        self.assert_fault_leaves_the_output(r"in\.onnx")

    def test_a_rule_that_fails_as_it_runs(self):
        pack = self.write("p.rule", "rule r { match Abs(x)\nwhere shape(x)[3] == 1 rewrite x }")
        self.assert_fault_leaves_the_output(r"(?s)p\.rule:2:.*n6", "-r", pack)

    def test_a_write_that_fails(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))

        self.assert_fault_leaves_the_output(r"out\.onnx.*too large", preexec_fn=limit_file_size)

    def test_a_signal_waits_until_the_output_is_whole(self):
        self.graft("apply", EXAMPLE, "-o", "out.onnx")
        # The model is larger than a pipe holds, so after its first byte it is still being written.
        command = [GRAFT, "apply", EXAMPLE, "-o", "/dev/stdout"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as process:
            first = process.stdout.read(1)
            process.send_signal(signal.SIGTERM)
            self.assertEqual(first + process.stdout.read(), self.read("out.onnx"))
        self.assertEqual(process.returncode, -signal.SIGTERM)

    def test_the_readme_example(self):
        packs = ["-r", "std.cleanup", "-r", ROOT / "examples/gelu.rule"]
        done = self.graft("apply", EXAMPLE, "-o", "out.onnx", *packs, "--stats")
        self.assertEqual(tables(done.stdout)["operator"]["com.microsoft.Gelu"], [0, 6])
