import json
import shutil
import subprocess
import unittest

from support import EXAMPLE, CommandTest, chain

FUSE = "rule fuse { match Abs(Neg(x)) rewrite Abs(x) }"


class Inspecting(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("in.onnx", chain("Neg", "Abs", "Relu", "Abs"))
        self.write("my.rule", FUSE + "\npattern flipped(x) = Neg(x)\nparam n = 1")


class Find(Inspecting):
    def test_counts_and_lists(self):
        self.assertEqual(self.graft("find", "Abs(_)", "in.onnx", "--count").stdout, "2\n")
        self.assertEqual(
            self.graft("find", "Abs(flipped(v))", "in.onnx", "-r", "my.rule").stdout,
            "Abs `n1`\n  with Neg `n0`\n  v = v0: f32[4]\n1 match\n",
        )

    def test_json(self):
        matches = json.loads(self.graft("find", "Abs(x)", "in.onnx", "--json").stdout)
        self.assertEqual([match["bindings"]["x"]["name"] for match in matches], ["v1", "v3"])
        self.assertEqual(json.loads(self.graft("find", "Sin(x)", "in.onnx", "--json").stdout), [])

    def test_no_match_shows_the_nearest_miss(self):
        done = self.graft("find", "Relu(Neg(x))", "in.onnx")
        self.assertEqual(done.stdout, "0 matches\n")
        self.assertIn("expected Neg, found Abs `n1`", done.stderr)

    def test_a_pattern_may_start_with_a_minus(self):
        self.assertEqual(self.graft("find", "--count", "--", "-x", "in.onnx").stdout, "1\n")

    @unittest.skipUnless(shutil.which("dot"), "needs Graphviz")
    def test_graphviz_reads_the_picture(self):
        picture = self.graft("find", "Softmax(MatMul(q, k) | x)", EXAMPLE, "--dot").stdout
        done = subprocess.run(["dot", "-Tsvg"], input=picture, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertIn(">Softmax<", done.stdout)

    def test_errors(self):
        self.assertIn("<pattern>:1:1", self.graft("find", "Rleu(x)", "in.onnx", status=1).stderr)
        self.graft("find", "Abs(x)", "in.onnx", "--count", "--json", status=2)
        done = self.graft("find", "Abs(x)", "in.onnx", "-r", "my.rule", "-D", "m=2", status=2)
        self.assertIn("the packs have no param 'm'", done.stderr)


class Explain(Inspecting):
    def test_text_and_json(self):
        text = self.graft("explain", "fuse", "in.onnx", "-r", "my.rule").stdout
        self.assertTrue(text.startswith("fuse (my.rule:1) fires at 1 node: `n1`.\n"), text)
        self.assertIn("because: expected Neg, found Relu `n2`\n --> my.rule:1:23", text)
        arguments = ("my.fuse", "in.onnx", "-r", "my.rule", "--at", "v4", "--json")
        data = json.loads(self.graft("explain", *arguments).stdout)
        self.assertEqual((data["fired"], data["misses"][0]["nodes"]), ([], ["n3"]))

    def test_rules_print_nothing(self):
        self.write("loud.rule", "rule r { match Abs(x) let _ = print(x) rewrite Sin(x) }")
        self.assertEqual(self.graft("explain", "r", "in.onnx", "-r", "loud.rule").stderr, "")

    def test_an_unknown_rule(self):
        done = self.graft("explain", "fues", "in.onnx", "-r", "my.rule", status=1)
        self.assertIn("did you mean `fuse`?", done.stderr)


class Why(Inspecting):
    def apply(self, provenance, status=0):
        arguments = ("in.onnx", "-o", "out.onnx", "-r", "my.rule", "--provenance", provenance)
        return self.graft("apply", *arguments, status=status)

    def test_tells_a_fate(self):
        self.apply("p.json")
        self.assertEqual(json.loads(self.read("p.json"))["version"], 1)
        text = self.graft("why", "n0", "--provenance", "p.json").stdout
        self.assertIn("Neg `n0` was removed by fuse (my.rule:1), and became Abs `n1__fuse_", text)

    def test_provenance_does_not_change_the_model(self):
        self.graft("apply", EXAMPLE, "-o", "a.onnx", "--opset", "23")
        self.graft("apply", EXAMPLE, "-o", "b.onnx", "--opset", "23", "--provenance", "p.json")
        self.assertEqual(self.read("a.onnx"), self.read("b.onnx"))

    def test_provenance_never_replaces_a_model(self):
        (self.folder / "link").symlink_to("in.onnx")
        for path in ("in.onnx", "./out.onnx", "link"):
            self.assertIn("--provenance would overwrite the model", self.apply(path, 2).stderr)

    def test_neither_file_is_written_if_one_cannot_be(self):
        self.assertIn("cannot write no/p.json", self.apply("no/p.json", 1).stderr)
        self.graft("apply", "in.onnx", "-o", "no/out.onnx", "--provenance", "p.json", status=1)
        self.assertEqual(sorted(p.name for p in self.folder.iterdir()), ["in.onnx", "my.rule"])

    def test_provenance_goes_to_a_pipe(self):
        self.assertEqual(len(json.loads(self.apply("/dev/stdout").stdout)["rewrites"]), 1)

    def test_a_file_that_is_no_provenance(self):
        for path, cause in (("in.onnx", "it is not a file that"), ("none", "No such file")):
            done = self.graft("why", "n0", "--provenance", path, status=1)
            self.assertIn(f"cannot read {path}: {cause}", done.stderr)


class Show(Inspecting):
    def test_summary(self):
        self.assertEqual(
            self.graft("show", "in.onnx").stdout,
            "1 input\n  v0  f32[4]\n\n1 output\n  v4  f32[4]\n\n1 opset\n  (default)  18\n\n"
            "4 nodes\n  Abs   2\n  Neg   1\n  Relu  1\n",
        )
