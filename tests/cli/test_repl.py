import os
import pty
import select
import termios
import time

from support import GRAFT, CommandTest, chain

FUSE = "rule fuse {  # a comment with a (\n  match Abs(Neg(x))\n  rewrite Abs(x)\n}"
SLOW = """rule slow { match Neg(x) let _ = print("working") where spin() rewrite x }
fn spin() { n = 0  while n < 1000000 { n += 1 }  return false }"""


class Piped(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("in.onnx", chain("Neg", "Abs", "Neg", "Abs", "Identity", "Relu"))

    def repl(self, *entries, status=0):
        return self.graft("repl", "in.onnx", input="\n".join(entries), status=status)

    def said(self, *entries):
        return self.repl(*entries).stdout.splitlines()[1:]

    def test_patterns(self):
        self.assertEqual(self.said("Relu(x)"), ["Relu `n5`", "  x = v5: f32[4]", "1 match"])
        self.assertIn(
            "because: expected Abs, found Identity `n4`", self.repl("Relu(Abs(x))").stdout
        )

    def test_help_and_quit_need_no_colon(self):
        self.assertEqual(self.said("help"), self.said(":help"))
        self.assertIn("op Relu(", "".join(self.said(":help Relu")))
        for word in ("quit", "exit"):
            self.assertEqual(self.said(word, "Relu(x)"), [])

    def test_apply_is_one_step_of_undo(self):
        said = self.said(FUSE, ":apply", ":save a.onnx", ":undo", ":diff", ":save b.onnx")
        self.assertEqual(
            said[:3], ["defined rule fuse", "2 rewrites; 6 → 4 nodes", "      2  fuse"]
        )
        self.assertEqual(said[4:6], ["undid :apply; 6 nodes", "no change"])
        self.assertEqual(self.read("b.onnx"), self.read("in.onnx"))
        self.assertEqual(self.graft("find", "Neg(_)", "a.onnx", "--count").stdout, "0\n")

    def test_step_diff_and_why(self):
        said = self.said(FUSE, ":step", ":step", ":step", ":undo", ":why n0", ":why n2")
        self.assertEqual(
            said[1:5],
            ["fuse (<repl>:1) at Abs `n1`", "- v1 = Neg(v0)", "- v2 = Abs(v1)", "+ v2 = Abs(v0)"],
        )
        self.assertEqual(said[9:11], ["nothing fires", "undid :step; 5 nodes"])
        self.assertTrue(said[11].startswith("Neg `n0` was removed by fuse"))
        self.assertIn("Neg `n2` is in the result, and gives `v3`.", said)
        self.assertEqual(len(self.said(FUSE, ":step", ":step", ":diff all")), 1 + 4 + 4 + 6)

    def test_steps_do_not_go_back_to_an_earlier_stage(self):
        rules = "stage a { rule p { match Relu(x) rewrite Sin(x) } }"
        rules += "stage b { rule q { match Sin(x) rewrite Relu(x) } }"
        said = self.said(":load " + self.write("two.rule", rules), *[":step"] * 3)
        self.assertEqual(said[-1], "nothing fires")

    def test_the_default_pack_gives_way(self):
        self.assertIn("drop_identity", self.repl(":apply drop_identity").stdout)
        self.assertEqual(self.said(FUSE, ":rules")[1:], ["<repl>: 1 rule", "  fuse"])

    def test_a_definition_is_replaced_for_its_users(self):
        said = self.said(
            "pattern inner(x) =",
            "  Sin(x)",
            "rule r { match Abs(inner(x)) rewrite x }",
            ":apply",
            "pattern inner(x) = Neg(x)",
            ":explain r n3",
        )
        self.assertEqual(said[2], "nothing fires; :explain RULE tells why")
        self.assertEqual(
            said[3:], ["replaced pattern inner", "r (<repl>:2) fires at 1 node: `n3`."]
        )

    def test_a_typed_test_runs_and_is_kept(self):
        test = 'test "t" { given x: f32[2] input Abs(Neg(x)) expect Abs(x) }'
        self.assertEqual(self.said(FUSE, test, ":test")[1:], ["ok     t", "1 passed, 0 failed"])
        done = self.repl(FUSE, test, FUSE.replace("rewrite Abs(x)", "rewrite x"), ":test", status=1)
        self.assertIn("expected Abs(x), found", done.stderr)
        self.assertIn("0 passed, 1 failed", done.stderr)

    def test_a_typed_test_sees_the_loaded_rules(self):
        self.write("fuse.rule", FUSE)
        test = '@structure_only\ntest "t" { given x: f32[2] input Abs(Neg(x)) }'
        self.assertEqual(self.said(":load fuse.rule", test)[1], "ok     t (structure only)")

    def test_verify(self):
        self.assertRegex(self.said(FUSE, ":verify")[1], r"holds +fuse: \d+ instances")
        done = self.repl("rule bad { match Abs(x) rewrite x }", ":verify bad", status=1)
        self.assertIn('test "a counterexample to bad"', done.stdout)
        self.assertIn("no rule 'bed'", self.repl(FUSE, ":verify bed", status=1).stderr)

    def test_another_dialect(self):
        self.write("ir.rule", "op neg(a) -> y = a\ndefine neg(a) = onnx.Neg(a)")
        entries = "rule r { match neg(neg(x)) rewrite x }\n:verify\n:open in.onnx"
        done = self.graft("repl", "--dialect", "ir.rule", input=entries, status=1)
        self.assertIn("holds", done.stdout)
        self.assertIn("no model can be opened", done.stderr)

    def test_eval(self):
        said = self.said(
            "@promote(default)",
            "fn twice(n) = 2 * n",
            "fn half(n) = n // 2",
            ":eval [half(8),",
            "1]",
            "Relu(x)",
            ":eval shape(x)",
        )
        self.assertEqual((said[0], said[2], said[-1]), ("defined fn twice", "[4, 1]", "[4]"))

    def test_show_pattern_and_dot(self):
        said = self.said(":pattern n3 3", ":show v1", "Relu(x)", ":dot m.dot")
        self.assertEqual(said[:2], ["Abs(Neg(Abs(x)))", "Neg `n0`"])
        self.assertTrue(self.read("m.dot").startswith(b"digraph"))

    def test_an_error_never_ends_it(self):
        done = self.repl(
            *("Rleu(x)", ":aply", ":undo", ":open none", ":show n9", "Relu(x", ":why", "Relu(x)"),
            *(":dot in.onnx", "rule r { match Relu(x) rewrite shape(x)[3] }", FUSE, ":apply"),
            *(":diff all", ":quit", ":nonsense"),
            status=1,
        )
        self.assertEqual(done.stderr.count("error:"), 9, done.stderr)
        self.assertIn("did you mean ':apply'?", done.stderr)
        self.assertTrue(done.stdout.endswith("no change\n"), done.stdout)

    def test_long_lists_are_cut(self):
        self.write("in.onnx", chain(*["Neg"] * 100))
        self.assertEqual(self.said("Neg(_)")[-2:], ["… and 95 more", "100 matches"])
        self.assertIn("Neg `n99`", self.said("Neg(_)", ":more"))
        said = self.said("rule r { match Neg(x) rewrite Sin(x) }", ":apply", ":diff", ":more")
        self.assertIn("… and 160 more lines; :more prints them", said)
        self.assertEqual(said[-1], "+ v100 = Sin(v99)")


class Terminal(CommandTest):
    def start(self, *arguments):
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.chdir(self.folder)
            settings = {"TERM": "xterm", "NO_COLOR": "1", "GRAFT_HISTORY": "history"}
            try:
                os.execve(GRAFT, [GRAFT, "repl", *arguments], os.environ | settings)
            finally:
                os._exit(127)
        self.seen = ""
        self.expect("graft> ")

    def tearDown(self):
        if self.pid:
            os.close(self.terminal)
            os.waitpid(self.pid, 0)

    def expect(self, text):
        deadline = time.monotonic() + 60
        while text not in self.seen:
            ready, _, _ = select.select(
                [self.terminal], [], [], max(0, deadline - time.monotonic())
            )
            self.assertTrue(ready, f"no {text!r} in {self.seen!r}")
            self.seen += os.read(self.terminal, 65536).decode(errors="replace")
        self.seen = self.seen.split(text, 1)[1]

    def type(self, keys, *answers):
        self.wait_for_keys()
        os.write(self.terminal, keys.encode())
        for answer in answers:
            self.expect(answer)

    def wait_for_keys(self):
        """Until libedit reads, a control key would go to the terminal's own line editing."""
        deadline = time.monotonic() + 60
        while termios.tcgetattr(self.terminal)[3] & termios.ICANON and time.monotonic() < deadline:
            time.sleep(0.01)

    def leave(self):
        self.type("\x04")
        _, status = os.waitpid(self.pid, 0)
        os.close(self.terminal)
        self.pid = 0
        self.assertEqual(status, 0)

    def test_completion_continuation_and_history(self):
        self.write("in.onnx", chain("Neg", "Abs", "Softplus"))
        self.start()
        self.type(":op\tin.\t\r", "opened in.onnx: 3 nodes", "graft> ")
        self.type("Softp\t(é)\r", "error:", "graft> ")
        self.type("Softp\t(x)\r", "1 match", "graft> ")
        self.type("rule fuse {\r", "...> ")
        self.type("\tmatch Abs(Neg(x)) rewrite x }\r", "defined rule fuse", "graft> ")
        self.type(":explain f\t n\t", "n0", "n1", "n2", "graft> ")
        self.type("1\r", "fires at 1 node", "graft> ")
        self.type(":show n2\r", "Softplus `n2`", "graft> ")
        self.leave()
        self.start("in.onnx")
        self.type("\x1b[A\r", "Softplus `n2`", "graft> ")
        self.leave()

    def test_reload_keeps_the_last_version_that_compiled(self):
        self.write("in.onnx", chain("Neg", "Abs"))
        self.write("my.rule", "pattern p(x) = Neg(x)\nrule r { match p(x) rewrite Sin(x) }")
        self.start("in.onnx", "-r", "my.rule")
        self.write("my.rule", "rule r {")
        self.type(":reload\r", "my.rule:1", "graft> ")
        self.type(":step\r", "Sin(v0)", "graft> ")
        self.write("my.rule", "rule r { match Abs(x) rewrite Cos(x) }")
        self.type(":reload\r", "reloaded: 1 rule", "graft> ")
        self.type(":step\r", "Cos(v1)", "graft> ")
        self.leave()

    def test_ctrl_c_stops_an_entry_and_a_command(self):
        self.write("in.onnx", chain(*["Neg"] * 5000))
        self.start("in.onnx", "-r", self.write("slow.rule", SLOW))
        self.type("Neg(\r", "...> ")
        self.type("\x03", "graft> ")
        self.type(":apply\r", "working")
        os.write(self.terminal, b"\x03")
        self.expect("interrupted; the model is as it was")
        self.expect("graft> ")
        self.type(":eval 6 * 7\r", "42", "graft> ")
        self.leave()
