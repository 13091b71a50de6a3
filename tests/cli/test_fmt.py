"""graft fmt."""

import random
import re

from support import ROOT, CommandTest

TIDY = """\
# A pack.

use std.patterns.algebra

param sizes = [
  1, 2,  # small
  3,
]

pattern wide(x, least=64) = x: _[*_, d] where d >= least
pattern signs(x, n) = (-signs(x, m) with n = m + 1) | (Abs(x) with n = 0)
  where n not in sizes
  let   twice = 2 * n

commutative op my.Hypot(a in T, b? in T, *more, precise: int = 0) -> (y in T = a + b, z?) since 2
    for T in [f16, f32]

@cached
fn steps(x, unit=1) {
  if rank(x) == 0 { return [] }

  for d in shape(x)[1:, ::2] {
    # Empty axes count.
    unit *= if d > 0 { d } else { 1 }
    # The end.
  }
  return {unit=unit, **attributes_of(x)}.unit, -1e-5, ~0xff_00
}

stage sweep { enable dead_nodes, duplicates }

@lossy("it rounds")
rule r priority -1 {
  match   (y, *_) @ shared Conv(x: const f32[n, 3], b?: const, $op(_), **attrs), *Relu(x)
  where   x is not Neg(_) else "é"
  let     (a, b) = Split(x)
  rewrite Concat(a_rather_long_name_for_an_operand, another_rather_long_name_for_an_operand,
                 the_last_operand, axis=-1)
}

test "t" {
  opset  13
  given  x: f32[2], w: const f32[]
  input  x, (w,)
  expect unchanged
}
"""


def scrambled(text, seed):
    """Other space between the tokens. Blank lines, and the line that a comment is on, stay."""
    choose = random.Random(seed).choice

    def change(found):
        token, space = found[1], found[2]
        is_before_comment = text[found.end() : found.end() + 1] == "#"
        if space.count("\n") > 1 or token.startswith("#") or (is_before_comment and "\n" in space):
            return token + "\n" * space.count("\n") + choose(["", "\t", "     "])
        if not space and token not in ("(", "[", ","):
            return token
        return token + choose([" ", "\t ", "   "] + ([] if is_before_comment else ["\n", " \n  "]))

    return re.sub(r"""(#.*|"(?:\\.|[^"])*"|'(?:\\.|[^'])*'|\w+|\S)(\s*)""", change, text)


class Format(CommandTest):
    def formatted(self, text):
        return self.graft("fmt", "-", input=text.encode(), text=False).stdout.decode()

    def test_the_style(self):
        self.assertEqual(self.formatted(TIDY), TIDY)
        self.assertEqual(
            self.formatted("rule r{match Neg( -x )rewrite x}fn f(a,b = 1)=a+b"),
            "rule r {\n  match   Neg(-x)\n  rewrite x\n}\n\nfn f(a, b=1) = a + b\n",
        )
        self.assertEqual(self.formatted(""), "")
        self.assertEqual(self.formatted("\n# alone  "), "# alone\n")

    def test_spacing_does_not_matter(self):
        texts = [TIDY] + [path.read_text() for path in (ROOT / "stdlib_rules").rglob("*.rule")]
        self.assertGreater(len(texts), 40)
        for seed, text in enumerate(texts):
            self.write(f"kept/{seed}.rule", text)
            self.write(f"scrambled/{seed}.rule", scrambled(text, seed))
        self.graft("fmt", "kept", "scrambled")
        self.graft("fmt", "--check", "kept")
        for seed in range(len(texts)):
            self.assertEqual(self.read(f"scrambled/{seed}.rule"), self.read(f"kept/{seed}.rule"))

    def test_a_comment_between_any_two_tokens_is_kept(self):
        gaps = [found.start() for found in re.finditer(r" (?=\S)", TIDY)]
        for at in gaps:
            line = TIDY[TIDY.rfind("\n", 0, at) + 1 : at]
            if "#" not in line and line.count('"') % 2 == 0:
                self.write(f"all/{at}.rule", f"{TIDY[:at]} # one\n# two\n{TIDY[at:]}")
        self.graft("fmt", "all")
        self.graft("fmt", "--check", "all")
        for path in (self.folder / "all").iterdir():
            self.assertRegex(path.read_text(), r"# one\n\s*# two\n")

    def test_line_ends_and_the_mark_stay(self):
        saved = "\ufeff" + TIDY.replace("\n", "\r\n")
        self.assertEqual(self.formatted(saved.replace("rule r", "rule   r")), saved)

    def test_check_changes_nothing(self):
        self.write("pack/tidy.rule", TIDY)
        self.write("pack/deep/untidy.rule", "param a=1")
        done = self.graft("fmt", "--check", "pack", status=1)
        self.assertEqual(done.stdout, "pack/deep/untidy.rule\n")
        self.assertEqual(self.read("pack/deep/untidy.rule"), b"param a=1")

    def test_a_file_with_errors_is_left_whole(self):
        self.write("bad.rule", "param a=1\nrule r { match }")
        self.write("good.rule", "param a=1")
        (self.folder / "good.rule").chmod(0o640)
        (self.folder / "link.rule").symlink_to("good.rule")
        report = self.graft("fmt", "bad.rule", "absent.rule", "link.rule", status=1).stderr
        self.assertRegex(report, r"expected a pattern.*\n --> bad.rule:2:16")
        self.assertIn("cannot read 'absent.rule'", report)
        self.assertEqual(self.read("bad.rule"), b"param a=1\nrule r { match }")
        self.assertEqual(self.read("good.rule"), b"param a = 1\n")
        self.assertEqual((self.folder / "good.rule").stat().st_mode & 0o777, 0o640)
        self.assertTrue((self.folder / "link.rule").is_symlink())
