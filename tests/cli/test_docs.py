"""The rules, transcripts, options and links in the README and docs/."""

import re
import shlex
import subprocess

from support import ROOT, CommandTest, examples

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# What the examples in C++ leave to the reader.
CPP_CONTEXT = """
#include <graft/graft.hpp>
#include <iostream>
struct Program {};
struct MyAdapter : graft::Host {
  explicit MyAdapter(Program);
  Program program();
  void create_constant(graft::ValueId, const graft::Origin&) override;
  void create_node(graft::NodeId, const graft::Origin&) override;
  void replace(graft::ValueId, graft::ValueId) override;
  void erase_node(graft::NodeId) override;
};
Program parse(const std::string&);
std::string interpret(Program);
void use(auto&&...) {}
extern const std::string text;
extern const graft::Pack pack;
extern graft::onnx::Model model;
"""


def transcript(page):
    """Each command that a page shows, with what it prints."""
    text = "".join(examples(page, "console"))
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Transcripts(CommandTest):
    def setUp(self):
        super().setUp()
        (self.folder / "examples").symlink_to(ROOT / "examples")

    def check(self, command, shown, **options):
        """A line that is only "…" stands for any number of lines."""
        printed = self.graft(*shlex.split(command)[1:], stderr=subprocess.STDOUT, **options).stdout
        lines = shown.splitlines(keepends=True)
        wanted = "".join(r"(?:.*\n)*" if line == "…\n" else re.escape(line) for line in lines)
        self.assertRegex(printed, rf"\A{wanted}\Z", command)

    def test_the_readme(self):
        [rule] = examples(ROOT / "README.md")
        miss, counterexample = transcript(ROOT / "README.md")
        self.write("my.rule", rule)
        self.check(*miss)
        self.check(*counterexample, status=1)

    def test_the_tutorial(self):
        page = ROOT / "docs/tutorial.md"
        wrong, right = examples(page)
        find, failure, *others = transcript(page)
        for command in examples(page, "sh")[0].splitlines():
            self.check(command, "…\n")
        self.check(*find)
        self.write("scale.rule", wrong)
        self.check(*failure, status=1)
        for text in ("include std.cleanup\n" + right, right):
            self.assertIn("2 passed", self.graft("test", self.write("scale.rule", text)).stdout)
        for step in others:
            self.check(*step)

    def test_debugging_and_provenance(self):
        page = ROOT / "docs/debugging.md"
        [rule] = examples(page)
        find, miss, *others = transcript(page) + transcript(ROOT / "docs/provenance.md")
        self.write("gelu.rule", rule)
        self.check(*find)
        self.check(*miss)
        self.write("gelu.rule", rule.replace("1.41421", "~1.41421"))
        for step in others:
            self.check(*step)

    def test_the_repl(self):
        [(command, shown)] = transcript(ROOT / "docs/repl.md")
        typed = "\n".join(re.findall(r"^graft> (.*)", shown, re.MULTILINE))
        piped = re.sub(r"^(graft> |Type a pattern).*\n", "", shown, flags=re.MULTILINE)
        self.check(command, piped, input=typed)


class Docs(CommandTest):
    def test_every_rule_compiles_without_a_warning(self):
        found = [(page.name, text) for page in PAGES for text in examples(page)]
        self.assertGreater(len(found), 15)
        for name, text in found:
            with self.subTest(page=name, text=text):
                self.assertEqual(self.graft("check", self.write("example.rule", text)).stderr, "")

    def test_every_example_in_cpp_compiles(self):
        found = [text for page in PAGES for text in examples(page, "cpp")]
        self.assertGreater(len(found), 5)
        functions = (f"void example_{i}() {{\n{text}}}\n" for i, text in enumerate(found))
        command = ["c++", "-std=c++20", "-fsyntax-only", "-I", ROOT / "include", "-x", "c++", "-"]
        source = CPP_CONTEXT + "".join(functions)
        done = subprocess.run(command, input=source, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_the_tests_of_the_language_reference_pass(self):
        for text in examples(ROOT / "docs/language.md"):
            if re.search(r'^test "', text, re.MULTILINE):
                self.graft("test", self.write("example.rule", text))

    def test_every_option_is_described(self):
        page = (ROOT / "docs/command.md").read_text(encoding="utf-8")
        commands = re.findall(r"^  (\w+) ", self.graft("--help").stdout, re.MULTILINE)
        self.assertIn("apply", commands)
        for command in commands:
            usage = self.graft("help", command).stdout
            for option in set(re.findall(r"^  (-[\w-]+)", usage, re.MULTILINE)) - {"-h"}:
                self.assertRegex(page, rf"[ `\[]{option}\b", command)

    def test_the_map_has_every_folder_of_the_sources(self):
        page = (ROOT / "docs/code.md").read_text(encoding="utf-8")
        folders = {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
        self.assertEqual(set(re.findall(r"`src/(\w+)/`", page)), folders)

    def test_every_link_leads_to_a_file_and_a_heading(self):
        for page in PAGES:
            text = re.sub(
                r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL
            )
            for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", text):
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), f"{page.name}: {name}")
                if anchor:
                    self.assertIn(anchor, anchors(target), page.name)
