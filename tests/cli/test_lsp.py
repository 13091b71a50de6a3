"""graft lsp, spoken to as an editor would. A `¦` in a text marks the cursor."""

import json
import os
import subprocess
from pathlib import Path
from urllib.parse import unquote

from support import GRAFT, ROOT, CommandTest


def position(text):
    lines = text[: text.index("¦")].split("\n")
    return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2}


def start(found):
    return found["range"]["start"]["line"], found["range"]["start"]["character"]


class Server(CommandTest):
    def setUp(self):
        super().setUp()
        self.launch()

    def launch(self, *arguments):
        self.server = subprocess.Popen(
            [GRAFT, "lsp", *arguments],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"XDG_CACHE_HOME": str(self.folder / ".cache")},
        )
        self.addCleanup(self.server.communicate)
        self.diagnostics = {}
        self.ask("initialize", rootUri=self.folder.as_uri(), workspaceFolders=None)

    def send(self, body):
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def tell(self, method, **parameters):
        self.send(json.dumps({"method": method, "params": parameters}).encode())

    def answer(self):
        while True:
            length = int(self.server.stdout.readline().split(b":")[1])
            message = json.loads(self.server.stdout.read(length + 2))
            if "id" in message:
                return message.get("error") or message["result"]
            if "diagnostics" in message["params"]:
                name = Path(unquote(message["params"]["uri"])).name
                self.diagnostics[name] = message["params"]["diagnostics"]

    def ask(self, method, **parameters):
        self.send(json.dumps({"id": 1, "method": method, "params": parameters}).encode())
        return self.answer()

    def open(self, text, name="my é.rule"):
        self.document = {"uri": (self.folder / name).as_uri()}
        self.cursor = position(text) if "¦" in text else None
        self.tell(
            "textDocument/didOpen", textDocument=self.document | {"text": text.replace("¦", "")}
        )
        self.about("documentSymbol")
        return self.diagnostics[Path(name).name]

    def about(self, method, **more):
        return self.ask(
            f"textDocument/{method}", textDocument=self.document, position=self.cursor, **more
        )

    def words(self, text):
        self.open(text)
        return {item["label"] for item in self.about("completion")}

    def test_errors_follow_the_text_and_count_in_utf16(self):
        [error] = self.open('\r\nrule r { match Abs(x) where "😀" != "é" rewrite Rellu(x) }')
        self.assertEqual(start(error), (1, 48))
        self.assertIn("did you mean 'Relu'?", error["message"])
        self.tell(
            "textDocument/didChange", textDocument=self.document, contentChanges=[{"text": ""}]
        )
        self.about("documentSymbol")
        self.assertEqual(self.diagnostics["my é.rule"], [])

    def test_a_file_sees_its_folder_and_unsaved_imports(self):
        self.write("pack/a.rule", "fn one() = 1")
        self.assertEqual(self.open("fn two() = one()", self.write("pack/b.rule", "")), [])
        self.assertEqual(self.open("use pack\nfn three() = two()", self.write("main.rule", "")), [])
        self.open("fn one() = nothing", "pack/a.rule")
        self.assertEqual([start(error) for error in self.diagnostics["main.rule"]], [(0, 4)])

    def test_every_standard_file_opens_without_an_error(self):
        for path in (ROOT / "stdlib_rules").rglob("*.rule"):
            self.assertEqual(self.open(path.read_text(), str(path)), [], path)
            self.tell("textDocument/didClose", textDocument=self.document)

    def test_completion_in_unfinished_text(self):
        words = self.words("pattern wide(x) = x\nrule r {\n  match Conv(image, w, ¦")
        self.assertLessEqual({"strides=", "image", "wide", "Relu", "shape", "where", "f32"}, words)
        self.assertNotIn("strides=", self.words("rule r { match Conv(x) * Relu(¦"))
        self.assertIn("by=", self.words("fn f(x, by) = x\nfn g(x) = f([1, 2], b¦"))
        self.assertIn("FastGelu", self.words("rule r { match com.microsoft.Fa¦"))
        self.assertLessEqual({"cleanup", "fuse"}, self.words("use std.ort, std.¦"))
        self.assertEqual(self.words("stage s { enable ¦"), {"dead_nodes", "duplicates", "inlining"})
        self.assertEqual(self.words("# Rel¦"), set())

    def test_hover(self):
        for text, shown in {
            "# Is <b>wide\npattern p(x) = -x\nrule r { match ¦p(x) rewrite x }": "Is \\<b>wide",
            "rule r { match Softmax(x, a¦xis=0) rewrite x }": "axis: int = -1",
            "fn f(x) = ran¦k(x)": "number of a tensor's dimensions",
            "fn f(op) = op in elementwise¦": "trait elementwise",
        }.items():
            self.open(text)
            self.assertIn(shown, self.about("hover")["contents"]["value"])

    def test_definition(self):
        self.open("rule r {\n  match Abs(x)\n  rewrite ¦x }")
        self.assertEqual(start(self.about("definition")), (1, 12))
        self.open("use std.fp16\nfn f() = ¦allow")
        found = self.about("definition")
        lines = Path(unquote(found["uri"]).removeprefix("file://")).read_text().splitlines()
        self.assertTrue(lines[start(found)[0]].startswith("param allow"))

    def test_references_and_rename_span_files(self):
        self.write("deep/user.rule", 'use "../lib.rule"\nfn g(twice) = twice(1, by=twice)')
        self.write("other.rule", "fn twice() = 2")
        self.open("fn ¦twice(x, by) = x * by", self.write("lib.rule", ""))
        found = self.about("references", context={"includeDeclaration": False})
        self.assertEqual([start(place) for place in found], [(1, 14)])
        self.open("fn twice(x, by) = x * ¦by", "lib.rule")
        changes = self.about("rename", newName="factor")["changes"]
        edits = {Path(uri).name: [start(edit) for edit in each] for uri, each in changes.items()}
        self.assertEqual(edits, {"lib.rule": [(0, 12), (0, 22)], "user.rule": [(1, 23)]})

    def test_a_rename_that_would_change_the_meaning_is_refused(self):
        self.open("rule r { match ¦a - b rewrite a }")
        for name in ("b", "where", "a b", "f32"):
            self.assertIn("means something else", self.about("rename", newName=name)["message"])
        self.open("rule r { match ¦Abs(a) rewrite a }")
        self.assertIn("'Abs' is no variable", self.about("rename", newName="B")["message"])

    def test_outline_and_formatting(self):
        self.open("param p=1 stage s { fn f()=1 } fn g()=2")
        symbols = self.about("documentSymbol")
        self.assertEqual([symbol["name"] for symbol in symbols], ["p", "s", "g"])
        self.assertEqual(symbols[1]["children"][0]["name"], "f")
        self.assertTrue(self.about("formatting")[0]["newText"].startswith("param p = 1\n"))
        self.open("param p=")
        self.assertIsNone(self.about("formatting"))

    def test_lenses_verify_a_rule_and_run_a_test(self):
        self.open(
            'rule r { match Abs(x) rewrite x }\ntest "t" { given x: f32[2] input -x expect -x }'
        )
        rule, test = (lens["command"] for lens in self.about("codeLens"))
        self.assertIn("input", self.ask("workspace/executeCommand", **rule))
        self.assertEqual([start(error) for error in self.diagnostics["my é.rule"]], [(0, 5)])
        self.assertRegex(self.ask("workspace/executeCommand", **test), r"\Aok +t")

    def test_another_dialect(self):
        self.launch("--dialect", self.write("ir.rule", "op neg(a) -> y"))
        self.assertEqual(self.open("rule r { match ¦neg(neg(x)) rewrite x }"), [])
        self.assertEqual(self.about("definition")["uri"], (self.folder / "ir.rule").as_uri())

    def test_bad_messages_get_errors_and_the_server_goes_on(self):
        self.send(b"{")
        self.assertEqual(self.answer()["code"], -32700)
        self.assertEqual(self.ask("no/such")["code"], -32601)
        self.assertEqual(self.ask("textDocument/hover")["code"], -32602)
        self.assertIsNone(self.ask("shutdown"))
        self.tell("exit")
        self.assertEqual(self.server.wait(), 0)
