import json

from support import ROOT, CommandTest

MISSPELT = "rule r {\n  match Softmax(s, axsi=-1)\n  rewrite s\n}\n"


class Check(CommandTest):
    def test_sound_packs(self):
        done = self.graft("check", ROOT / "examples/gelu.rule", "std.cleanup")
        self.assertRegex(done.stdout, r"gelu.*: ok, 1 rule\nstd.cleanup: ok, \d+ rules\n$")
        self.assertEqual(done.stderr, "")

    def test_the_report(self):
        done = self.graft("check", self.write("a.rule", MISSPELT), status=1)
        self.assertEqual(
            done.stderr,
            "error: Softmax has no attribute 'axsi'\n"
            " --> a.rule:2:20\n"
            "  |\n"
            "2 |   match Softmax(s, axsi=-1)\n"
            "  |                    ^^^^ did you mean 'axis'?\n",
        )

    def test_a_name_from_a_standard_pack_leads_to_it(self):
        pack = self.write("a.rule", "rule r { match rms_normalized(x, e) rewrite x }")
        report = self.graft("check", pack, status=1).stderr
        self.assertIn("a.rule:1:16", report)
        self.assertIn("^ add 'use std.patterns', which has it", report)

    def test_a_wrong_param_is_reported_once(self):
        model = ROOT / "examples/whisper.onnx"
        done = self.graft("apply", model, "-o", "o.onnx", "-D", "small_constant=big", status=1)
        self.assertEqual(done.stderr.count("error: unknown name 'big'"), 1)
        self.assertIn("<value of small_constant>:1:1", done.stderr)

    def test_json_has_the_errors_of_every_pack(self):
        packs = [self.write(name, MISSPELT) for name in ("a.rule", "b.rule")]
        done = self.graft("check", "--json", *packs, status=1)
        self.assertEqual(done.stderr, "")
        self.assertEqual(
            [error["location"] for error in json.loads(done.stdout)],
            [{"file": f, "line": 2, "column": 20, "end_line": 2, "end_column": 24} for f in packs],
        )
        self.assertEqual(json.loads(self.graft("check", "--json", "std.cleanup").stdout), [])

    def test_extern_functions_need_not_be_supplied(self):
        pack = "extern fn cheap(x)\nrule r { match Relu(x) where cheap(x) rewrite x }"
        self.assertIn("ok, 1 rule", self.graft("check", self.write("a.rule", pack)).stdout)

    def test_include_folders_come_before_graft_path(self):
        self.write("good/my/pack.rule", "")
        self.write("bad/my/pack.rule", MISSPELT)
        self.assertIn("my.pack", self.graft("check", "my.pack", status=1).stderr)
        self.graft("check", "my.pack", env={"GRAFT_PATH": "absent::good"})
        self.graft("check", "-I", "good", "my.pack", env={"GRAFT_PATH": "bad"})
        done = self.graft("check", "-I", "bad", "my.pack", env={"GRAFT_PATH": "good"}, status=1)
        self.assertIn("bad/my/pack.rule:2:20", done.stderr)
