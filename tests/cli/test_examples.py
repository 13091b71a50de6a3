"""The hosts in examples/. Meson names those that it built in the environment."""

import os
import subprocess
import unittest

from support import ROOT, CommandTest

CALC = os.environ.get("GRAFT_CALC")
MLIR = os.environ.get("GRAFT_MLIR")


@unittest.skipUnless(CALC, "GRAFT_CALC is not set")
class Calc(CommandTest):
    def test_it_simplifies(self):
        done = subprocess.run(
            [CALC, ROOT / "examples/calc/simplify.rule"],
            input="(a * x + a * y) * (3 - 2) + b ^ 2\n(\n",
            capture_output=True,
            text=True,
            timeout=60,
        )
        self.assertEqual(done.stderr, "error: expected a number, a variable or '('\n")
        self.assertEqual(done.stdout, "t0 = Add x y\nt1 = Mul b b\nt2 = Fma a t0 t1\nreturn t2\n")

    def test_it_reloads_its_rules_and_keeps_the_last_good_ones(self):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        pack = self.folder / self.write("p.rule", "rule r { match x - y rewrite x }")
        with subprocess.Popen([CALC, pack], text=True, bufsize=1, **pipes) as calc:

            def compiled():
                calc.stdin.write("a - b\n")
                return calc.stdout.readline()

            self.assertEqual(compiled(), "return a\n")
            self.write("p.rule", "rule r { match x - y rewrite y }")
            self.assertEqual(compiled(), "return b\n")
            self.write("p.rule", "rule r { match x - y rewrite z }")
            self.assertEqual(compiled(), "return b\n")
            self.assertIn("p.rule:1:30", calc.communicate(timeout=60)[1])

    def test_the_adapter_is_short(self):
        self.assertLess(len((ROOT / "examples/calc/adapter.hpp").read_text().splitlines()), 150)


@unittest.skipUnless(MLIR, "built without -Dmlir=enabled")
class Mlir(CommandTest):
    EXAMPLE = ROOT / "examples/mlir"

    def rewritten(self, pack, source):
        """The lines of the result, which the program has verified."""
        command = [MLIR, self.EXAMPLE / "operators.rule", pack, source]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=60)
        self.assertEqual(done.returncode, 0, done.stderr)
        return [line.strip() for line in done.stdout.splitlines()]

    def operations(self, pack, source):
        return [line for line in self.rewritten(pack, source) if "= arith." in line]

    def test_the_sample(self):
        self.assertEqual(
            self.operations(self.EXAMPLE / "simplify.rule", self.EXAMPLE / "sample.mlir"),
            [
                "%c3_i32 = arith.constant 3 : i32",
                "%0 = arith.addi %arg0, %arg1 : i32",
                "%1 = arith.muli %arg2, %0 : i32",
                "%2 = arith.shli %1, %c3_i32 : i32",
                "%c0 = arith.constant 0 : index",
                "%c1 = arith.constant 1 : index",
                "%1 = arith.subf %arg4, %arg1 : f32",
            ],
        )

    def test_flags_and_result_types_keep_operations_apart(self):
        source = """func.func @f(%x: i8) -> (i32, i64, i8) {
          %zero = arith.constant 0 : i8
          %0 = arith.extsi %x : i8 to i32
          %1 = arith.extsi %x : i8 to i64
          %2 = arith.addi %x, %zero overflow<nsw> : i8
          return %0, %1, %2 : i32, i64, i8
        }"""
        found = self.operations(self.EXAMPLE / "simplify.rule", self.write("a.mlir", source))
        self.assertEqual(len(found), 4)

    def test_a_rule_with_two_roots_leaves_operands_before_their_users(self):
        pack = """rule r {
          match arith.subi(x, a), arith.shli(x, b)
          rewrite arith.xori(a, b), arith.ori(a, b)
        }"""
        source = """func.func @f(%x: i32, %a: i32) -> (i32, i32) {
          %0 = arith.subi %x, %a : i32
          %b = arith.muli %a, %a : i32
          %1 = arith.shli %x, %b : i32
          return %0, %1 : i32, i32
        }"""
        found = self.operations(self.write("p.rule", pack), self.write("a.mlir", source))
        self.assertEqual(found[0], "%0 = arith.muli %arg1, %arg1 : i32")
        self.assertEqual({line.split()[2] for line in found[1:]}, {"arith.xori", "arith.ori"})
