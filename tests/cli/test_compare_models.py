"""`graft apply --check` and `graft diff`."""

import struct
import zipfile

from support import EXAMPLE, CommandTest, chain

WRONG = "rule good { match Neg(Neg(x)) rewrite x }\nrule bad { match Abs(Sin(x)) rewrite Sin(x) }"


def npy(numbers, code="<f4"):
    header = f"{{'descr': '{code}', 'fortran_order': False, 'shape': (4,), }}\n"
    data = struct.pack(f"{code[0]}{len(numbers)}{'f' if code[2] == '4' else 'd'}", *numbers)
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + data


class Models(CommandTest):
    def npz(self, compression=zipfile.ZIP_STORED, **arrays):
        with zipfile.ZipFile(self.folder / "feed.npz", "w", compression) as archive:
            for name, content in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    member.write(content)
        return "feed.npz"

    def check(self, model, rules, *options, status=0):
        files = self.write("in.onnx", model), "-o", "out.onnx", "-r", self.write("a.rule", rules)
        done = self.graft("apply", *files, "--check", *options, status=status)
        self.assertEqual((self.folder / "out.onnx").exists(), status == 0)
        (self.folder / "out.onnx").unlink(missing_ok=True)
        return done.stderr

    def diff(self, first, second, *options, status=1):
        files = self.write("a.onnx", first), self.write("b.onnx", second)
        return self.graft("diff", *files, *options, status=status).stdout


class Check(Models):
    def test_a_real_model_stays_the_same(self):
        done = self.graft("apply", EXAMPLE, "-o", "out.onnx", "-r", "std.ort", "--check")
        self.assertIn("the results are the same", done.stderr)

    def test_the_first_rewrite_at_fault_is_named(self):
        model = chain("Cos", "Neg", "Neg", "Sin", "Abs", "Neg", "Sin", "Abs", "Neg", "Neg", "Exp")
        report = self.check(model, WRONG, status=1)
        self.assertIn("'bad' at `n7` (Abs) changes the model's results", report)
        self.assertIn("a.rule:2:30", report)
        self.assertIn("in the output `v11`, element [", report)

    def test_a_feed_decides(self):
        model = chain("Sin", "Abs")
        self.check(model, WRONG, "--feed", self.npz(v0=npy([0, 1, 2, 3])))
        for feed in (npy([0, 1, -1, 3]), npy([0, 1, -1, 3], code=">f4")):
            packed = self.npz(zipfile.ZIP_DEFLATED, v0=feed)
            report = self.check(model, WRONG, "--feed", packed, status=1)
            self.assertIn("element [2] was 0.84147096, and is now -0.84147096", report)

    def test_a_feed_that_does_not_fit(self):
        for arrays, message in [
            (
                {"x": npy([0] * 4)},
                "the feed has `x`, which is no input of the model; it takes `v0`",
            ),
            ({"v0": npy([0] * 4, code="<f8")}, "gives `v0` as f64[4], and the model takes f32[4]"),
            ({"v0": npy([0] * 3)}, "cannot read feed.npz: it is cut short or damaged"),
            ({"v0": b"text"}, "cannot read feed.npz: it is not a .npy array"),
        ]:
            report = self.check(chain("Abs"), WRONG, "--feed", self.npz(**arrays), status=1)
            self.assertIn(message, report)
        whole = self.read(self.npz(v0=npy([1] * 4)))
        for damaged in (whole[:-30], whole.replace(b"\x80\x3f", b"\x80\x40", 1)):
            self.write("feed.npz", damaged)
            self.assertIn(
                "damaged", self.check(chain("Abs"), WRONG, "--feed", "feed.npz", status=1)
            )

    def test_it_goes_on_past_an_operator_that_cannot_run(self):
        random = "RandomNormalLike"
        said = self.check(chain("Neg", "Neg", random, "Exp"), WRONG)
        self.assertIn(f"{random} could not be run; its inputs were compared", said)
        report = self.check(chain("Sin", "Abs", random), WRONG, status=1)
        self.assertIn(f"in input 0 of {random}", report)
        self.assertIn("'bad' at", self.check(chain(random, "Sin", "Abs"), WRONG, status=1))

    def test_what_cannot_be_compared_is_not_the_same(self):
        rule = "rule r { match Exp(x) rewrite RandomNormalLike(x) }"
        self.assertIn(
            "'r' at `n0` (Exp) cannot be checked", self.check(chain("Exp"), rule, status=1)
        )
        report = self.check(chain("Exp", "Neg", "Sqrt"), WRONG, status=1)
        self.assertIn("does not run on seeded inputs: the output `v3` is all NaN", report)

    def test_a_restated_interface(self):
        self.assertIn("restates", self.check(chain("Tanh"), 'output "*" as y = Cast(y, to=f16)'))
        restated = 'input "*" as x = Cast(new_input(u8[shape(x)]), to=f32)'
        report = self.check(chain("Tanh"), restated, status=1)
        self.assertIn("the input `v0` was f32, and is now u8", report)

    def test_a_lossy_rule_excuses_no_other(self):
        lossy = (
            '\nstage last { @lossy("fast") rule r { match Tanh(x) rewrite Clip(x, -0.8, 0.8) } }'
        )
        self.assertIn("'r' is lossy: fast", self.check(chain("Tanh"), WRONG + lossy))
        slight = "rule bad { match Relu(x) rewrite Max(x, 0) * 1.01 }"
        self.assertIn("'bad' at", self.check(chain("Relu", "Tanh"), slight + lossy, status=1))


class Diff(Models):
    def test_a_model_and_itself(self):
        said = self.graft("diff", EXAMPLE, EXAMPLE, "--values").stdout
        self.assertRegex(said, r"(?s)^no difference\n.*the results are the same")

    def test_one_changed_node_marks_no_other(self):
        self.assertEqual(
            self.diff(chain("Neg", "Abs", "Exp"), chain("Neg", "Relu", "Exp")),
            "operators\n  - Abs: 1\n  + Relu: 1\nnodes\n  ~ Abs `n1` -> Relu `n1`\n",
        )

    def test_inner_names_do_not_count(self):
        model = chain("Neg", "Abs", "Exp")
        self.diff(model, model.replace(b"v1", b"w1").replace(b"n2", b"m2"), status=0)

    def test_the_interface(self):
        said = self.diff(chain("Neg"), chain("Neg").replace(b"v0", b"in"))
        self.assertIn("interface\n  - input `v0`: f32[4]\n  + input `in`: f32[4]\n", said)

    def test_values(self):
        said = self.diff(chain("Abs", "Exp"), chain("Relu", "Exp"), "--values")
        self.assertIn("values\n  ~ in the output `v2`, element [", said)
        said = self.diff(chain("Abs", "Abs"), chain("Neg", "Abs"), "--values")
        self.assertIn("the results are the same", said)

    def test_weights(self):
        rule = "rule r { match Conv(x, w: const, b, **a) rewrite Conv(x, w * 2, b, **a) }"
        arguments = "-r", self.write("a.rule", rule), "--max-rewrites", "1"
        self.graft("apply", EXAMPLE, "-o", "b.onnx", *arguments)
        said = self.graft("diff", EXAMPLE, "b.onnx", status=1).stdout
        self.assertRegex(
            said, r"^weights\n  ~ `.*` of Conv `.*`: f32\[.*\] differs in \d+ of .*\n$"
        )
