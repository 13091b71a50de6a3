"""Models as users have them: in caches, in pipes, in many files, and written twice at once."""

import json
import os
import resource
import struct
import subprocess

from support import GRAFT, CommandTest, chain, field

NEGATE = "rule negate { match x - (w: const) rewrite x + Neg(w) }"


def external(name, location, count, offset=0):
    """An f32 initializer whose elements are in a file."""
    place = field(13, field(1, "location") + field(2, location))
    place += field(13, field(1, "offset") + field(2, str(offset)))
    return field(5, field(1, count) + field(2, 1) + field(8, name) + place + field(14, 1))


def model(graph):
    return field(1, 10) + field(7, field(2, "g") + graph) + field(8, field(2, 18))


def subtraction(location, name="w"):
    """y = x - w, with a thousand elements of w at `location`."""
    node = field(1, field(1, "x") + field(1, name) + field(2, "y") + field(4, "Sub"))
    typed = field(2, field(1, field(1, 1)))
    interface = field(11, field(1, "x") + typed) + field(12, field(1, "y") + typed)
    return model(node + external(name, location, 1000) + interface)


def weights(value):
    return struct.pack("f", value) * 1000


class Files(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("empty.rule", "")
        self.write("negate.rule", NEGATE)

    def copy(self, source, target, *options, **settings):
        return self.graft("apply", source, "-o", target, "-r", "empty.rule", *options, **settings)

    def inlined(self, name):
        """The model with its weights inside."""
        return self.copy(name, "-", text=False).stdout

    def listing(self, folder):
        return sorted(os.listdir(self.folder / folder))

    def test_writers_of_one_output_leave_one_whole_model_and_readers_see_one(self):
        whole = set()
        for number in range(3):
            self.write(f"{number}.bin", weights(number))
            self.write(f"{number}.onnx", subtraction(f"{number}.bin", name=f"w{number}"))
            self.copy(f"{number}.onnx", self.write("out/m.onnx", ""))
            whole.add(self.inlined("out/m.onnx"))
        (self.folder / "both").mkdir()
        self.copy("0.onnx", "both/m.onnx")
        for _ in range(60):
            writers = [
                subprocess.Popen(
                    [GRAFT, "apply", f"{number}.onnx", "-o", "both/m.onnx", "-r", "empty.rule"],
                    cwd=self.folder,
                )
                for number in range(3)
            ]
            self.assertIn(self.inlined("both/m.onnx"), whole)
            self.assertEqual([writer.wait() for writer in writers], [0, 0, 0])
            self.assertIn(self.inlined("both/m.onnx"), whole)
            self.assertEqual(self.listing("both"), ["m.onnx", "m.onnx.data"])

    def cache(self, content):
        """The layout of the Hugging Face cache. Gives the path of the model."""
        self.write("hub/blobs/aa", content)
        self.write("hub/blobs/bb", weights(1))
        folder = self.folder / "hub/snapshots/main/onnx"
        folder.mkdir(parents=True)
        (folder / "model.onnx").symlink_to("../../../blobs/aa")
        (folder / "model.onnx_data").symlink_to("../../../blobs/bb")
        return folder / "model.onnx"

    def test_a_model_in_a_cache_is_read_and_rewritten_without_changing_a_blob(self):
        content = subtraction("model.onnx_data")
        path = self.cache(content)
        self.assertIn(weights(1), self.inlined(path))
        for pack, weight in (("empty.rule", 1), ("negate.rule", -1)):
            self.graft("apply", path, "-o", path, "-r", pack)
            self.assertIn(weights(weight), self.inlined(path))
            self.assertEqual(self.listing("hub/blobs"), ["aa", "bb"])
            self.assertEqual(self.read("hub/blobs/aa"), content)
            self.assertEqual(self.read("hub/blobs/bb"), weights(1))

    def test_a_blob_without_external_data_stays_too(self):
        path = self.cache(chain("Identity", "Abs"))
        self.graft("apply", path, "-o", path)
        self.assertNotIn(b"Identity", path.read_bytes())
        self.assertEqual(self.read("hub/blobs/aa"), chain("Identity", "Abs"))

    def test_a_link_from_a_cache_to_anywhere_else_is_refused(self):
        path = self.cache(subtraction("secret"))
        self.write("hub/secret", weights(1))
        path.with_name("secret").symlink_to("../../../secret")
        self.assertIn("a link leads out", self.copy(path, "out.onnx", status=1).stderr)

    def test_data_beside_the_target_of_a_link_is_found(self):
        self.write("store/data", weights(1))
        (self.folder / "m.onnx").symlink_to(self.write("store/m.onnx", subtraction("data")))
        self.assertIn(weights(1), self.inlined("m.onnx"))

    def test_more_large_data_files_than_descriptors(self):
        graph = b""
        for i in range(40):
            os.truncate(self.folder / self.write(f"in/{i}", weights(i)), 32 << 20)
            graph += external(f"w{i}", str(i), 1 << 16)
        self.write("in/m.onnx", model(graph))

        def limit_descriptors():
            resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))

        self.copy("in/m.onnx", "out.onnx", preexec_fn=limit_descriptors)
        expected = b"".join(weights(i).ljust(4 << 16, b"\0") for i in range(40))
        self.assertTrue(self.read("out.onnx.data") == expected)

    def test_more_data_files_than_mappings(self):
        count, names = 70_000, 1000
        for i in range(names):
            self.write(f"in/{i}", struct.pack("2f", 0, i))
        # Each location is a file to graft, and making these is quicker than making files.
        for i in range(count // names):
            (self.folder / f"in/d{i}").symlink_to(".")
        graph = b"".join(
            external(f"w{i}", f"d{i // names}/{i % names}", 1, offset=4) for i in range(count)
        )
        graph += field(1, field(1, f"w{count - 1}") + field(2, "y") + field(4, "Neg"))
        self.write("in/m.onnx", model(graph + field(12, field(1, "y"))))
        self.copy("in/m.onnx", "out.onnx")
        stored = struct.iter_unpack("f60x", self.read("out.onnx.data") + bytes(60))
        self.assertTrue([number for (number,) in stored] == [i % names for i in range(count)])
        folded = self.graft("apply", "in/m.onnx", "-o", "-", text=False).stdout
        self.assertIn(struct.pack("f", 1 - names), folded)

    def test_an_output_that_cannot_be_written_is_reported_before_the_work(self):
        for options, message in (
            (["-o", "no/out.onnx"], "cannot write no/out.onnx: there is no folder 'no'"),
            (["-o", "."], "cannot write .: Is a directory"),
            (["-o", "m.onnx", "--provenance", "no/p.json"], "p.json: there is no folder 'no'"),
            (["-o", "m.onnxtxt"], ".onnxtxt stands for ONNX text"),
            (["-o", "m.textproto"], ".textproto stands for ONNX text"),
            (["-o", "m.ort"], ".ort stands for ONNX Runtime's own format"),
            (["-o", "m.onnx", "--data-file", "a/b"], "'a/b' is not a file's name"),
            (["-o", "m.onnx", "--data-file", "m.onnx"], "cannot have the model's own name"),
            (["-o", "-", "--data-file", "w"], "must be saved in a folder"),
        ):
            self.assertIn(message, self.graft("apply", "missing.onnx", *options, status=1).stderr)
        self.assertEqual(self.listing("."), ["empty.rule", "negate.rule"])

    def test_a_dash_is_standard_input_or_output(self):
        content = chain("Neg", "Identity")
        self.assertEqual(self.copy("-", "-", input=content, text=False).stdout, content)
        self.assertIn(b"Neg", self.graft("show", "-", input=content, text=False).stdout)
        history = self.graft("apply", self.write("m.onnx", content), "-o", "o", "--provenance", "-")
        self.assertEqual(json.loads(history.stdout)["version"], 1)
        self.assertIn(
            "Neg", self.graft("why", "n0", "--provenance", "-", input=history.stdout).stdout
        )
        self.assertNotIn("-", self.listing("."))
        self.write("data", weights(1))
        done = self.copy("-", "o", input=subtraction("data"), text=False, status=1)
        self.assertIn(b"a model on standard input has no folder", done.stderr)
        for second in (["--json"], ["--provenance", "-"]):
            self.assertIn("standard output", self.copy("m.onnx", "-", *second, status=2).stderr)

    def test_other_formats_are_named(self):
        header = b'{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}'.ljust(264)
        for content, message in (
            (b"\x14\0\0\0ORTM" + bytes(40), "ONNX Runtime's own .ort format"),
            (b"\x1c\0\0\0TFL3" + bytes(40), "a TFLite model"),
            (struct.pack("<Q", len(header)) + header + bytes(4), "a safetensors file"),
            ('<ir_version: 8, opset_import: ["": 17]>\ng (float x) => (float x) {}', "ONNX text"),
            ("ir_version: 8\ngraph { name: 'g' }\n", "ONNX text"),
        ):
            self.assertIn(message, self.graft("show", self.write("m", content), status=1).stderr)

    def test_the_data_file_can_be_named(self):
        self.write("in/data", weights(1))
        self.write("in/m.onnx", subtraction("data"))
        self.write("in/inline.onnx", self.inlined("in/m.onnx"))
        self.copy("in/m.onnx", self.write("out/m.onnx", ""))
        for source, pack, weight in (("inline", "empty", 1), ("m", "negate", -1)):
            options = ["-o", "out/m.onnx", "-r", f"{pack}.rule", "--data-file", "weights.bin"]
            self.graft("apply", f"in/{source}.onnx", *options)
            self.assertEqual(self.listing("out"), ["m.onnx", "weights.bin"])
            self.assertEqual(self.read("out/weights.bin"), weights(weight))
            self.assertIn(weights(weight), self.inlined("out/m.onnx"))
        for part in ("data", "m.onnx"):
            done = self.copy("in/m.onnx", "in/other.onnx", "--data-file", part, status=1)
            self.assertIn(f"the data file '{part}' is a part of in/m.onnx", done.stderr)
        self.graft(
            "apply", "in/m.onnx", "-o", "in/m.onnx", "-r", "negate.rule", "--data-file", "data"
        )
        self.assertEqual(self.read("in/data"), weights(-1))
        self.assertEqual(self.listing("in"), ["data", "inline.onnx", "m.onnx"])
