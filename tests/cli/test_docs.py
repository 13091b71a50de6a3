"""The rules and links in the README and docs/."""

import re

from support import ROOT, CommandTest

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```graft\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


class Docs(CommandTest):
    def test_every_rule_compiles_without_a_warning(self):
        found = [(page.name, text) for page in PAGES for text in examples(page)]
        self.assertGreater(len(found), 15)
        for name, text in found:
            with self.subTest(page=name, text=text):
                self.assertEqual(self.graft("check", self.write("example.rule", text)).stderr, "")

    def test_the_tests_of_the_language_reference_pass(self):
        for text in examples(ROOT / "docs/language.md"):
            if re.search(r'^test "', text, re.MULTILINE):
                self.graft("test", self.write("example.rule", text))

    def test_the_tutorial_shows_what_happens(self):
        page = ROOT / "docs/tutorial.md"
        wrong, right = examples(page)
        failure = self.graft("test", self.write("scale.rule", wrong), status=1)
        self.assertIn(failure.stderr, page.read_text(encoding="utf-8"))
        self.assertIn("2 passed", self.graft("test", self.write("scale.rule", right)).stdout)

    def test_every_link_leads_to_a_file(self):
        for page in PAGES:
            text = re.sub(
                r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL
            )
            for target in re.findall(r"\]\(([^)#:]+)[#)]", text):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")
