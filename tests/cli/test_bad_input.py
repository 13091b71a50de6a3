"""Bad and odd models, rule files as people save them, and writes that go wrong."""

import json
import os
import re
import resource
import shutil
import struct
import subprocess
import time
import unittest
from pathlib import Path

from support import GRAFT, ROOT, CommandTest, chain, field

F32_4 = field(2, field(1, field(1, 1) + field(2, field(1, field(1, 4)))))
NEGATE = "rule r { match x - (w: const) rewrite x + Neg(w) }"


def node(operator, inputs, output, name=""):
    fields = [field(1, value) for value in inputs]
    return field(1, b"".join(fields) + field(2, output) + field(3, name) + field(4, operator))


def model(graph, opset=18):
    """From x to y, both f32[4]."""
    graph += field(11, field(1, "x") + F32_4) + field(12, field(1, "y") + F32_4)
    return field(1, 10) + field(7, graph) + field(8, field(2, opset))


def subtracting(dims, data):
    """x - w, where `dims` and `data` are fields of w."""
    weight = field(5, dims + field(2, 1) + field(8, "w") + data)
    return model(weight + node("Sub", ["x", "w"], "y"))


def external(location, rows=1):
    place = field(13, field(1, "location") + field(2, location)) + field(14, 1)
    return subtracting(field(1, rows) + field(1, 4), place)


def floats(value, count=4):
    return struct.pack("<f", value) * count


class Models(CommandTest):
    def test_a_bad_one_is_refused_with_its_cause(self):
        self.write("outside", floats(1))
        self.write("in/short", floats(1, 3))
        (self.folder / "in/link").symlink_to("../outside")
        relu = node("Relu", ["x"], "y")
        for cause, content in {
            "it is truncated": chain("Relu")[:30],
            "it is empty": b"",
            "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
            "zip archive": b"PK\x03\x04\x14\x00",
            "it is text": b"<!DOCTYPE html>\n",
            "has a cycle": model(node("Abs", ["t"], "y") + node("Neg", ["y"], "t")),
            "undefined value 'z'": model(node("Relu", ["z"], "y")),
            "'y' is defined twice": model(relu + relu),
            "holds 12 bytes": subtracting(field(1, 4), field(9, floats(1, 3))),
            "overflows": subtracting(field(1, 1 << 40) * 2, b""),
            "'gone': No such file": external("gone"),
            "is too short": external("short"),
            "the path leaves": external("../outside"),
            "the path is absolute": external(str(self.folder / "outside")),
            "a link leads out": external("link"),
        }.items():
            with self.subTest(cause):
                done = self.graft("apply", self.write("in/m.onnx", content), "-o", "o", status=1)
                self.assertRegex(done.stderr, f"^error: cannot load in/m.onnx: .*{cause}")
                self.assertFalse((self.folder / "o").exists())

    def cleaned(self, content):
        self.graft("apply", self.write("m.onnx", content), "-o", "out.onnx")
        self.graft("show", "out.onnx")
        return self.read("out.onnx")

    def test_an_odd_one_is_cleaned(self):
        for name in ("", "same", b"\xff\x00\n"):
            with self.subTest(name):
                first, last = node("Relu", ["x"], b"\xfe", name), node("Sin", ["t"], "y", name)
                unsorted = last + node("Identity", [b"\xfe"], "t", name) + first
                result = self.cleaned(model(unsorted))
                self.assertNotIn(b"Identity", result)
                self.assertLess(result.index(b"Relu"), result.index(b"Sin"))

    def test_a_stale_shape_is_not_believed(self):
        f32_9 = field(2, field(1, field(1, 1) + field(2, field(1, field(1, 9)))))
        nodes = node("Relu", ["x"], "t") + node("Sin", ["t"], "y")
        self.write("m.onnx", model(nodes + field(13, field(1, "t") + f32_9)))
        self.assertEqual(self.graft("find", "Sin(_: f32[4])", "m.onnx", "--count").stdout, "1\n")

    def test_fields_may_be_packed_or_not(self):
        packed = subtracting(field(1, b"\x01\x04"), field(4, floats(2)))
        unpacked = subtracting(field(1, 1) + field(1, 4), (b"\x25" + floats(2, 1)) * 4)
        for content in (packed, unpacked):
            self.write("m.onnx", content)
            self.graft("apply", "m.onnx", "-o", "out.onnx", "-r", self.write("p.rule", NEGATE))
            self.assertIn(floats(-2), self.read("out.onnx"))

    def test_a_newer_opset_keeps_its_unknown_operators(self):
        future = node("Future", ["x"], "t")
        rest = node("Identity", ["t"], "u") + node("Sin", ["u"], "y")
        self.assertIn(future, self.cleaned(model(future + rest, opset=99)))

    def test_names_stay_text_in_every_output(self):
        name = 'a"];\\\n\x1b[2J\x9b\x07'
        nodes = node("Neg", ["x"], name, name) + node("Abs", [name], "y", name + "2")
        self.write("m.onnx", model(nodes))
        self.write("p.rule", "rule r { match Abs(Neg(x)) rewrite Abs(x) }")
        self.write("bad.rule", "rule r { match Abs(x) let _ = print(x) where [][0] rewrite x }")
        apply = ("apply", "m.onnx", "-o", "out.onnx", "-r")
        runs = [
            self.graft(*apply, "p.rule", "--provenance", "p.json", "--stats"),
            self.graft(*apply, "bad.rule", status=1),
            self.graft("why", name, "--provenance", "p.json"),
            self.graft("explain", "r", "m.onnx", "-r", "p.rule"),
            self.graft("find", "Abs(v)", "m.onnx"),
            self.graft("find", "Abs(v)", "m.onnx", "--dot"),
            self.graft("find", "Abs(v)", "m.onnx", "--json"),
        ]
        for done in runs:
            self.assertNotRegex(done.stdout + done.stderr, "[\x00-\x09\x0b-\x1f\x7f-\x9f]")
        self.assertEqual(json.loads(runs[-1].stdout)[0]["bindings"]["v"]["name"], name)
        self.assertEqual(json.loads(self.read("p.json"))["version"], 1)


class RuleFiles(CommandTest):
    CLEAN = 'param p = "é→注"\n# Größe, 注释\nrule r {\n  match Neg(x)\n  rewrite Abs(x)\n}\n'

    def apply(self, path, content, status=0):
        self.write("m.onnx", chain("Neg", "Relu"))
        pack = self.write(path, content)
        return self.graft("apply", "m.onnx", "-o", "out.onnx", "-r", pack, status=status)

    def test_they_work_as_people_save_them(self):
        self.apply("p.rule", self.CLEAN)
        expected = self.read("out.onnx")
        self.assertIn(b"Abs", expected)
        for path, content in (
            ("p.rule", self.CLEAN.replace("\n", "\r\n")),
            ("p.rule", "\ufeff" + self.CLEAN),
            ("p.rule", self.CLEAN.replace("  ", "\t")),
            ("p.rule", self.CLEAN.rstrip()),
            ("mes règles/à moi.rule", self.CLEAN),
        ):
            with self.subTest(path=path, content=content):
                self.apply(path, content)
                self.assertEqual(self.read("out.onnx"), expected)

    def test_what_cannot_work_is_named(self):
        for content, report in (
            (self.CLEAN.replace('"', "“"), "curly quotes"),
            (self.CLEAN.replace("= ", "=\xa0"), "no-break space"),
            (self.CLEAN.encode("utf-16"), "UTF-16"),
        ):
            stderr = self.apply("p.rule", content, status=1).stderr
            self.assertIn(report, stderr)
            self.assertIn("p.rule:1:", stderr)


class NothingLost(CommandTest):
    ROWS = 1 << 16

    def setUp(self):
        super().setUp()
        self.write("p.rule", NEGATE)
        self.restore()

    def restore(self):
        """The input, and an earlier output that is a copy of it."""
        shutil.rmtree(self.folder / "m", ignore_errors=True)
        self.write("m/weights", floats(1, 4 * self.ROWS))
        self.write("m/in.onnx", external("weights", self.ROWS))
        self.graft("apply", "m/in.onnx", "-o", "m/out.onnx")

    def files(self):
        return {path.name: path.read_bytes() for path in (self.folder / "m").iterdir()}

    def whole(self, path):
        """A model with its data inside."""
        empty = self.write("empty.rule", "")
        return self.graft("apply", path, "-o", "/dev/stdout", "-r", empty, text=False).stdout

    def assert_fault_changes_nothing(self, cause, **settings):
        before = self.files()
        for output in ("m/out.onnx", "m/in.onnx", "m/new.onnx"):
            arguments = ("apply", "m/in.onnx", "-o", output, "-r", "p.rule")
            done = self.graft(*arguments, status=1, **settings)
            self.assertEqual(done.stderr, f"error: cannot write {output}: {cause}\n")
            self.assertEqual(self.files(), before)

    def test_a_disk_that_fills(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        self.assert_fault_changes_nothing("File too large", preexec_fn=limit_file_size)

    def test_an_unwritable_folder(self):
        settings = {}
        if os.geteuid() == 0:  # root may write anywhere
            self.folder.chmod(0o755)
            settings = {"user": 65534, "executable": shutil.copy(GRAFT, self.folder)}
        (self.folder / "m").chmod(0o555)
        self.addCleanup((self.folder / "m").chmod, 0o755)
        self.assert_fault_changes_nothing("Permission denied", **settings)

    def test_a_kill_leaves_the_old_model_or_the_new(self):
        old = self.whole("m/in.onnx")
        start = time.monotonic()
        self.graft("apply", "m/in.onnx", "-o", "new.onnx", "-r", "p.rule")
        duration = time.monotonic() - start
        new = self.whole("new.onnx")
        self.assertNotEqual(old, new)
        for step in range(40):
            self.restore()
            output = ("m/in.onnx", "m/out.onnx")[step % 2]
            command = [GRAFT, "apply", "m/in.onnx", "-o", output, "-r", "p.rule"]
            with subprocess.Popen(command, cwd=self.folder) as process:
                time.sleep(duration * step / 30)
                process.kill()
            self.assertTrue(self.whole(output) in (old, new))
            self.assertTrue(output == "m/in.onnx" or self.whole("m/in.onnx") == old)

    def test_links_and_devices_are_written_through(self):
        (self.folder / "m/link").symlink_to("out.onnx")
        for output in ("m/link", "/dev/null"):
            self.graft("apply", "m/in.onnx", "-o", output, "-r", "p.rule")
        self.assertTrue((self.folder / "m/link").is_symlink())
        self.assertIn(floats(-1), self.whole("m/out.onnx"))
        self.assertTrue(Path("/dev/null").is_char_device())

    @unittest.skipUnless(os.path.exists("/dev/full"), "needs /dev/full")
    def test_a_full_device(self):
        done = self.graft("apply", "m/in.onnx", "-o", "/dev/full", status=1)
        self.assertIn("cannot write /dev/full: No space left on device", done.stderr)


class Limits(CommandTest):
    def test_the_page_has_every_value_of_the_header(self):
        page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
        header = (ROOT / "src/base/limits.hpp").read_text(encoding="utf-8")
        for name, value in re.findall(r"constexpr \S+ (\w+) = (.*?);", header):
            if shift := re.search(r"\{(\d+)\} << (\d+)", value):
                unit = {"10": "KiB", "20": "MiB", "30": "GiB"}.get(shift[2])
                words = f"{shift[1]} {unit}" if unit else f"2^{shift[2]}"
            elif value.endswith(" * source_bytes"):
                words = f"{int(value.split()[0]) * 8} MiB"
            else:
                words = f"{int(value.replace(chr(39), '')):,}"
            self.assertRegex(page, rf"(?<![\d,]){re.escape(words)}(?!,?\d)", name)
