"""The order of the folders in docs/code.md, and the engine's ignorance of ONNX."""

import re
import unittest

from support import ROOT

FOLDERS = re.findall(r"^\| `src/(\w+)/`", (ROOT / "docs/code.md").read_text(), re.MULTILINE)
ENGINE = FOLDERS[: FOLDERS.index("onnx")]
FRONT_ENDS = {"repl", "lsp", "python"}


def sources(folder):
    paths = sorted((ROOT / "src" / folder).rglob("*.?pp"))
    return [(path.relative_to(ROOT), path.read_text()) for path in paths]


class Layering(unittest.TestCase):
    def test_a_folder_includes_only_those_above_it(self):
        self.assertGreater(len(ENGINE), 10)
        for place, folder in enumerate(FOLDERS):
            allowed = {"grammar", folder, *FOLDERS[:place]}
            if folder in FRONT_ENDS:
                allowed -= FRONT_ENDS - {folder}
            for path, text in sources(folder):
                included = set(re.findall(r'^#include "(\w+)/', text, re.MULTILINE))
                self.assertLessEqual(included, allowed, path)

    def test_the_engine_names_no_operator_of_onnx(self):
        declarations = "".join(path.read_text() for path in ROOT.glob("stdlib_rules/onnx/*.rule"))
        operators = set(re.findall(r"\bop (?:[\w.]+\.)?([A-Z]\w+)\(", declarations))
        self.assertGreater(len(operators), 200)
        for folder in ENGINE:
            for path, text in sources(folder):
                self.assertNotRegex(text, r"#include <graft/(onnx|graft)\.hpp>", path)
                strings = re.findall(r'"(\w+)"', re.sub(r"//.*", "", text))
                self.assertEqual(set(strings) & operators, set(), path)

    def test_no_two_headers_define_one_type(self):
        """The linker would silently give both the same destructor."""
        homes = {}
        for path in [*ROOT.glob("include/**/*.hpp"), *ROOT.glob("src/**/*.hpp")]:
            space = ""
            for opened, name in re.findall(
                r"^namespace ([\w:]+) \{|^(?:class|struct) ([\w:]+)[^;\n]*\{",
                path.read_text(),
                re.M,
            ):
                space = opened or space
                if name:
                    self.assertEqual(homes.setdefault((space, name), path), path, name)
        self.assertGreater(len(homes), 100)
