"""The hosts in examples/. Meson names those that it built in the environment."""

import os
import subprocess
import unittest

from support import ROOT, CommandTest

CALC = os.environ.get("GRAFT_CALC")
SSA = os.environ.get("GRAFT_SSA")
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


@unittest.skipUnless(SSA, "GRAFT_SSA is not set")
class Ssa(CommandTest):
    DIALECT = ROOT / "examples/ssa/dialect.rule"
    RULES = ROOT / "examples/ssa/rules"
    SAMPLE = ROOT / "examples/ssa/sample.ssa"

    def compile(self, source, *arguments):
        command = [SSA, self.DIALECT, self.RULES, source, *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=60)

    def test_the_tests_of_its_rules_pass(self):
        printed = self.graft("test", "--dialect", self.DIALECT, self.RULES).stdout
        self.assertRegex(printed.splitlines()[-1], r"^\d\d passed, 0 failed$")

    def test_it_optimizes_and_runs_the_sample(self):
        # Memory starts as the bytes 0, 1, 2, …, so the only number is 0x03020100.
        lines = [
            line.strip() for line in self.compile(self.SAMPLE, "0", "1", "8").stdout.split("\n")
        ]
        self.assertEqual(lines[1:4], ["entry:", "Store %out 0:i32", "Jump head"])
        self.assertEqual(sum(" = Phi " in line for line in lines), 2)
        self.assertEqual(sum(" = Shl " in line for line in lines), 2)
        self.assertIn(f"return {8 * 0x03020100}", lines)

    def test_it_reads_a_file_from_windows(self):
        text = "\ufeff" + self.SAMPLE.read_text().replace("  ", "\t").replace("\n", "\r\n")
        (self.folder / "a.ssa").write_bytes(text.encode())
        self.assertEqual(self.compile("a.ssa").stdout, self.compile(self.SAMPLE).stdout)

    def test_it_reports_a_mistake(self):
        done = self.compile(self.write("a.ssa", "entry:\n  Return %x\n"))
        self.assertEqual((done.returncode, done.stderr), (1, "error: line 2: %x is not defined\n"))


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
                "%c0_i64 = arith.constant 0 : i64",
                "%1 = arith.extsi %arg3 : i8 to i64",
                "%2 = arith.addi %0, %1 : i64",
                "%3 = arith.cmpi slt, %2, %arg2 : i64",
            ],
        )

    def test_a_branch_is_rebuilt_with_its_arguments(self):
        lines = self.rewritten(self.EXAMPLE / "simplify.rule", self.EXAMPLE / "sample.mlir")
        self.assertIn("cf.cond_br %3, ^bb1(%2 : i64), ^bb2", lines)

    def test_loads_are_neither_forwarded_nor_merged_across_a_call(self):
        source = """func.func private @g()
        func.func @f(%m: memref<i32>, %x: i32) -> (i32, i32, i32) {
          memref.store %x, %m[] : memref<i32>
          call @g() : () -> ()
          %0 = memref.load %m[] : memref<i32>
          %1 = memref.load %m[] : memref<i32>
          call @g() : () -> ()
          %2 = memref.load %m[] : memref<i32>
          return %0, %1, %2 : i32, i32, i32
        }"""
        lines = self.rewritten(self.EXAMPLE / "simplify.rule", self.write("a.mlir", source))
        self.assertIn("return %0, %0, %1 : i32, i32, i32", lines)

    def test_blocks_may_stand_in_any_order(self):
        source = """func.func @f(%x: index) -> index {
          cf.br ^first
        ^last:
          %1 = arith.muli %x, %x : index
          %2 = arith.subi %1, %0 : index
          return %2 : index
        ^first:
          %0 = arith.muli %x, %x : index
          cf.br ^last
        }"""
        self.assertEqual(
            self.operations(self.EXAMPLE / "simplify.rule", self.write("a.mlir", source)),
            ["%0 = arith.subi %1, %1 : index", "%1 = arith.muli %arg0, %arg0 : index"],
        )

    def test_rules_read_and_write_types_enums_and_flags(self):
        pack = """
        rule stream {
          match   arith.index_cast(memref.load(m, i, nontemporal=false), to=index)
          let     loaded = memref.load(m, i, nontemporal=true)
          rewrite arith.index_cast(arith.addi(loaded, 1, overflowFlags="nsw, nuw"), to=index)
        }
        rule flip {
          match   arith.cmpi(a: index, b, predicate="ugt")
          rewrite arith.xori(arith.cmpi(a, b, predicate="ule"), true)
        }
        rule relax {
          match   arith.negf(a, fastmath="fast")
          rewrite arith.negf(a, fastmath="nnan,ninf")
        }
        """
        source = """func.func @f(%m: memref<4xi16>, %i: index, %x: f32) -> (i1, f32) {
          %0 = memref.load %m[%i] : memref<4xi16>
          %1 = arith.index_cast %0 : i16 to index
          %2 = arith.cmpi ugt, %1, %i : index
          %3 = arith.negf %x fastmath<fast> : f32
          return %2, %3 : i1, f32
        }"""
        self.assertEqual(
            self.rewritten(self.write("p.rule", pack), self.write("a.mlir", source))[4:10],
            [
                "%0 = memref.load %arg0[%arg1] {nontemporal = true} : memref<4xi16>",
                "%1 = arith.addi %0, %c1_i16 overflow<nsw, nuw> : i16",
                "%2 = arith.index_cast %1 : i16 to index",
                "%3 = arith.cmpi ule, %2, %arg1 : index",
                "%4 = arith.xori %3, %true : i1",
                "%5 = arith.negf %arg2 fastmath<nnan,ninf> : f32",
            ],
        )

    def test_an_operation_is_rebuilt_or_erased_with_its_regions(self):
        pack = """
        op scf.if(condition, region0: graph, region1: graph) -> *results
        rule swap {
          match   scf.if(arith.xori(c, true), region0=a, region1=b)
          rewrite scf.if(c, region0=b, region1=a)
        }
        rule drop { match scf.if(false, **_) rewrite 7 }
        """
        source = """func.func @f(%c: i1, %x: i32) -> (i32, i32) {
          %true = arith.constant true
          %false = arith.constant false
          %0 = arith.xori %c, %true : i1
          %1 = scf.if %0 -> i32 {
            %2 = arith.muli %x, %x : i32
            scf.yield %2 : i32
          } else {
            scf.yield %x : i32
          }
          %3 = scf.if %false -> i32 {
            %one = arith.constant 1 : i32
            scf.yield %one : i32
          } else {
            %seven = arith.constant 7 : i32
            scf.yield %seven : i32
          }
          return %1, %3 : i32, i32
        }"""
        self.assertEqual(
            self.rewritten(self.write("p.rule", pack), self.write("a.mlir", source))[3:10],
            [
                "%0 = scf.if %arg0 -> (i32) {",
                "scf.yield %arg1 : i32",
                "} else {",
                "%1 = arith.muli %arg1, %arg1 : i32",
                "scf.yield %1 : i32",
                "}",
                "return %0, %c7_i32 : i32, i32",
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
