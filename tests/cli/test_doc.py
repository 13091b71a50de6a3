"""graft doc."""

import re

from support import ROOT, CommandTest

PACK = """\
# Rules of mine.

# Doubles it.
# Twice.
@cached
fn twice(x) = x + x

# Two signs \x1b[31mcancel.
rule cancel { match -(-x) rewrite x }
"""


class Doc(CommandTest):
    def doc(self, *arguments):
        return self.graft("doc", *arguments).stdout

    def test_an_operator_is_shown_in_its_newest_version(self):
        self.assertEqual(self.doc("Softmax").count("op Softmax("), 1)
        self.assertIn("axis: int = -1", self.doc("Softmax"))
        self.assertIn("op com.microsoft.FastGelu(", self.doc("FastGelu"))

    def test_every_builtin_is_described(self):
        table = (ROOT / "src/program/expressions.hpp").read_text()
        names = re.findall(r'X\(\w+, "(\w+)"', table)
        self.assertGreater(len(names), 50)
        for name in [*names, "scalar", "splat", "approx"]:
            self.assertRegex(self.doc(name), rf"\A(fn|pattern) {name}\(.*\)\n    \S")

    def test_a_definition_has_its_comment_and_place(self):
        self.write("my.rule", PACK)
        self.assertEqual(
            self.doc("twice", "-r", "my.rule"),
            "@cached\nfn twice(x)\n    Doubles it.\n    Twice.\n    In my.rule.\n",
        )
        self.assertNotIn("\x1b", self.doc("cancel", "-r", "my.rule"))
        self.assertIn("In std.cleanup.transposes.", self.doc("merge_transposes"))

    def test_the_reference_of_a_pack(self):
        self.assertRegex(
            self.doc(self.write("my.rule", PACK)), r"Rules of mine.\n\n@cached(.|\n)*rule cancel\n"
        )
        self.assertIn("\nrule merge_transposes\n", self.doc("std.cleanup"))

    def test_another_dialect(self):
        self.write("ir.rule", "# Adds.\nop add(a, b) -> y")
        self.assertEqual(self.doc("add", "--dialect", "ir.rule"), "op add(a, b) -> y\n    Adds.\n")

    def test_a_misspelt_name(self):
        report = self.graft("doc", "Softmx", status=1).stderr
        self.assertIn("nothing is named 'Softmx'; did you mean 'Softmax'?", report)
