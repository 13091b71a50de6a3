#include "compile/compile.hpp"
#include "tests/compile/support.hpp"

using namespace graft;
using namespace graft::testing_compiler;

namespace {

// What the last branch or loop of the function's body carries.
std::string carried(std::string_view body) {
  const Pack pack = compiled("fn f(a, b, c) { " + std::string(body) + " }");
  const Program& program = pack.program();
  std::string names;
  for (const Statement& statement : part(program.statements, program.functions.back().body)) {
    if (statement.body.count == 0) continue;
    names.clear();
    for (const Variable& each : part(program.variables, statement.changed))
      names += program[each.name];
  }
  return names;
}

}  // namespace

TEST_CASE("branches and loops carry only what is read later") {
  CHECK(carried("if c { t = a  b = t } else { t = b  a = t } return a + b") == "ab");
  CHECK(carried("if c { a = 1 } a = 2 return a").empty());
  CHECK(carried("while c { t = a + b  a = t  c = t > 0 } return b") == "ac");
  CHECK(carried("for i in c { a.append(i)  t = b.pop() } return a") == "ab");
  CHECK(carried("for i in c { if i { b = a } a = i } return b") == "ab");
}

TEST_CASE("an expression is the last function of its pack") {
  const SourceFile definitions[] = {{"1", "fn g(x) = 1"}, {"2", "fn g(x, y) = h(x) fn h(x) = x"}};
  const Pack pack =
      compile_expression(small_dialect(), "g(y=1, x=[i for i in [2]])", {}, {}, definitions);
  const Program& program = pack.program();
  const Function& function = program.functions.back();
  CHECK(function.parameters.count == 0);
  CHECK(function.slot_count == 1);
  const Expr& call = program.expressions[program.statements[function.body.first].value];
  REQUIRE(call.kind == ExprKind::call_function);
  CHECK(program.functions[call.a].parameters.count == 2);
  CHECK(program.arguments[call.items.first].key == 1);
}

TEST_CASE("errors in a query lie in the user's own text") {
  try {
    compile_query(small_dialect(), "match Relu(x) where y > 0");
    FAIL("it compiled");
  } catch (const Error& error) {
    CHECK(error.diagnostics().at(0).location.column == 21);
    CHECK(error.diagnostics().at(0).location.excerpt == "match Relu(x) where y > 0");
  }
}

TEST_CASE("promotion names its kind and parameters") {
  const Pack pack = compiled("@promote(int_to_float, b) fn f(a, b) = a");
  CHECK(pack.program().functions.back().promotion == Promotion::int_to_float);
  CHECK(!pack.program().function_parameters[0].promoted);
  CHECK(pack.program().function_parameters[1].promoted);
  check_error("@promote(«int_to_flaot») fn f(a) = a", "did you mean 'int_to_float'?");
  check_error("@promote(default, «z») fn f(a) = a", "no parameter 'z'");
}

TEST_CASE("errors in functions") {
  check_error("fn f(c) { if c { y = 1 } return «y» }", "'y' is not assigned on every path");
  check_error("fn f(c) { for i in c { y = i } return «y» }", "not assigned on every path");
  check_error("fn f(c) { if c { return 1 } «}»", "can end here without returning a value");
  check_error("fn f(c) { if c { return 1 } «return» }", "without returning a value");
  check_error("fn f(c) { «c + 1» }", "never used");
  check_error("fn f(c) { «c[0]» = 1 }", "only names can be assigned");
  check_error("fn f(c) { «a, b» = 1, 2, 3 }", "3 values cannot be unpacked into 2 names");
  check_error("fn f(a, «a») = 1", "defined twice");
  check_error("fn f(a) = f(a, «1»)", "'f' takes 1 argument");
  check_error("fn f(size) = f(«siez»=1)", "did you mean 'size'?");
  check_error("fn f(a) = «len(a, a)»", "'len' takes 1 argument, not 2");
  check_error("fn f(a) = «sahpe»(a)", "did you mean 'shape'?");
  check_error("fn f(a) = «a.shape»()", "values have no method 'shape'");
  check_error("fn f(a) = «a»(1)", "write '$a(…)'");
  check_error("fn f(a) = «True»", "did you mean 'true'?");
  check_error("fn f(a) = «Cast»(a)", "needs its attribute 'to'");
  check_error("fn f(a) = Gelu(a, approximate=«1»)", "is a string");
  check_error("fn f(a) = [i for i in a] + [«i»]", "unknown name 'i'");
  check_pattern_error("[*xs] where «xs.pop()» > 0", "only in a function");
  CHECK(errors_in("fn f(c) { if c { y = 1 } else { return 0 } while true { return y } }").empty());
  CHECK(
      errors_in("fn f(shape, Relu) = [shape(shape), Relu(Relu), Tanh, com.example.Fast]").empty());
}

TEST_CASE("an extern function must be supplied") {
  check_error("extern fn «ask»(a)", "nothing supplies the extern function 'ask'");
  PackOptions options;
  options.externs["ask"] = [](std::span<const Argument>) { return Argument(true); };
  CHECK(compiled("extern fn ask(a)", options).extern_function("ask") != nullptr);
  CHECK(errors_in("extern fn ask(a)", {.allow_missing_externs = true}).empty());
}

TEST_CASE("the versions of an operator share its newest form's parameters") {
  const Pack pack = compiled(R"(
    op d.Pad(data, pads, value = 0, mode: string = "a") -> out since 11 until 30
    front_axes op d.Pad(data in T, value: float = 0.0 was "fill", pads: ints, old: int = 1 written,
                        mode: string = "a") -> out in T for T in [f32, seq(f32)] where old == outputs
    define d.Pad(mode, data) = data)");
  const Program& program = pack.program();
  const OperatorDeclaration& op = program.operators[program.find_operator("d", "Pad").value()];
  CHECK(op.input_count == 3);
  CHECK(program[part(program.parameters, op.parameters)[4].name] == "old");
  const auto versions = part(program.versions, op.versions);
  CHECK((versions[0].front_axes && versions[0].agrees != no_index && versions[0].slot_count == 6));
  CHECK((versions[1].since == 11 && versions[1].until == 30));
  const auto old = part(program.placements, versions[0].placements);
  CHECK(old[0].types == (TypeSet{2} | TypeSet{2} << 32));
  CHECK(old[1].kind == Placement::Kind::attribute);
  CHECK((program[old[2].name] == "fill" && !old[2].has_newest_default));
  CHECK((old[3].has_newest_default && old[4].written));
  CHECK(part(program.placements, versions[1].placements)[4].kind == Placement::Kind::missing);
  const Function& definition = program.functions[op.definition];
  CHECK(definition.parameters.count == 6);
  CHECK(program.expressions[program.statements[definition.body.first].value].a == 0);
}

TEST_CASE("errors in operator declarations") {
  check_error("op d.A(x, n: «itn») -> y", "did you mean 'int'?");
  check_error("op d.A(x in «T») -> y", "unknown type variable 'T'");
  check_error("op d.A(x in [«f33»]) -> y", "not an element type");
  check_error("op d.A(«*xs», z) -> y", "only the last can be variadic");
  check_error("op d.A(n: int = «0.5») -> y", "the default must be an integer");
  check_error("op d.A(x) -> y op «d.A»(z, n: int) -> y", "defined twice");
  check_error("op d.A(«old») -> y op d.A(x) -> y since 2", "the newest form has no input 'old'");
  check_error("op «Relu»(x) -> y", "the host already declares Relu");
  check_error("define Relu(«x») = x", "Relu has no parameter 'x'");
  CHECK(errors_in("op com.example.Fast(a, b) -> y fn f(x) = com.example.Fast(x, b=x)").empty());
}

TEST_CASE("tests") {
  const Pack pack = compiled(R"(test "t" { opset 13 given x: f32[n, _, 3], w: const i64[n]
                                           let y = Relu(x) input y, w expect unchanged })");
  const Program& program = pack.program();
  const Test& test = program.tests[0];
  CHECK((test.opset == 13 && test.lets.count == 1 && test.inputs.count == 2 &&
         test.expected.count == 0));
  CHECK((program.givens[1].constant && program.givens[1].dtype == DType::i64));
  CHECK(program.given_dims[0].slot == program.given_dims[3].slot);
  CHECK((program.given_dims[1].size == -1 && program.given_dims[2].size == 3));
  check_error("test \"t\" { given x: «float»[1] input x expect x }", "not an element type");
  check_error("test \"t\" { given x: f32[«-1»] input x expect x }", "expected an integer from 0");
}
