import os
import pty

from support import EXAMPLE, CommandTest


class Usage(CommandTest):
    def test_version(self):
        self.assertRegex(self.graft("--version").stdout, r"^graft \d+\.\d+\.\d+\n$")

    def test_help_goes_to_standard_output(self):
        self.assertIn("  apply ", self.graft("--help").stdout)
        self.assertIn("--max-rewrites N", self.graft("apply", "--help").stdout)
        self.assertIn("--max-rewrites N", self.graft("help", "apply").stdout)

    def test_wrong_usage_is_status_2(self):
        apply = ["apply", "m.onnx", "-o", "out.onnx"]
        for arguments, message in [
            ([], "Usage: graft COMMAND"),
            (["aply"], "there is no command 'aply': did you mean 'apply'?"),
            (["apply", "m.onnx"], "--output is required"),
            (["check"], "PACK is required"),
            (["help", "aply"], "there is no command 'aply'"),
            ([*apply, "--stat"], "there is no option '--stat': did you mean '--stats'?"),
            (["apply", "m.onnx", "--ouput=o"], "no option '--ouput': did you mean '--output'?"),
            (["find", "-x", "m.onnx"], "there is no option '-x'; put '--' before an argument"),
            ([*apply, "-r", "a.rule", "b.rule"], "argument 'b.rule'; put -r before each pack"),
            (["show", "m.onnx", "b.rule"], "unexpected argument 'b.rule'\n"),
            (["find", EXAMPLE, "Erf(x)"], "the pattern comes first, and then the model"),
            (["explain", EXAMPLE, "drop_cast"], "the rule comes first, and then the model"),
            ([*apply, "-o", "other.onnx"], "--output"),
            ([*apply, "--max-rewrites", "-1"], "takes a whole number from 0 up, not '-1'"),
            ([*apply, "-D", "limit"], "-D takes NAME=VALUE, not 'limit'"),
        ]:
            with self.subTest(arguments):
                done = self.graft(*arguments, status=2)
                self.assertIn(message, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_a_rule_of_a_pack_that_was_not_given(self):
        done = self.graft("explain", "fuse_attention", EXAMPLE, status=1)
        self.assertIn("looked in std.cleanup; give its own pack too", done.stderr)

    def test_output_that_cannot_be_written_is_a_fault(self):
        with open("/dev/full", "w") as full:
            done = self.graft("--version", stdout=full, status=1)
        self.assertIn("No space left on device", done.stderr)

    def on_terminal(self, **env):
        reader, writer = pty.openpty()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.graft("check", "absent.rule", stderr=writer, status=1, env={"TERM": "xterm"} | env)
        return os.read(reader, 4096)

    def test_colour_is_only_for_a_terminal_that_wants_it(self):
        self.assertTrue(self.on_terminal().startswith(b"\x1b[1;31merror:"))
        self.assertTrue(self.on_terminal(NO_COLOR="1").startswith(b"error:"))
        self.assertTrue(self.graft("check", "absent.rule", status=1).stderr.startswith("error:"))
