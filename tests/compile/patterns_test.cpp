#include <algorithm>

#include "compile/compile.hpp"
#include "tests/compile/support.hpp"

using namespace graft;
using namespace graft::testing_compiler;

namespace {

Instruction last(std::string_view query, Opcode opcode) {
  const Pack pack = compile_query(small_dialect(), query);
  const auto code = pack.program().code;
  const auto found = std::find_if(code.rbegin(), code.rend(),
                                  [&](const Instruction& each) { return each.opcode == opcode; });
  REQUIRE(found != code.rend());
  return *found;
}

// "Relu; 0:Add|Sub; 01:const"
std::string probes(std::string_view query) {
  const Pack pack = compile_query(small_dialect(), query);
  const Program& program = pack.program();
  const auto keys = [&](Slice run) {
    std::vector<std::string> names;
    for (const std::uint32_t key : part(program.indices, run)) {
      names.emplace_back(key == Probe::constant_key ? "const"
                                                    : program[program.operators[key].name]);
    }
    std::sort(names.begin(), names.end());
    std::string text;
    for (const std::string& name : names) text += (text.empty() ? "" : "|") + name;
    return text;
  };
  std::string text = keys(program.rules[0].root_operators);
  for (const Probe& probe : part(program.probes, program.rules[0].probes)) {
    text += "; ";
    for (int i = 0; i < probe.depth; ++i) text += std::to_string(probe.path[i]);
    text += ":" + keys(probe.keys);
  }
  return text;
}

}  // namespace

TEST_CASE("commutative operators take a choice point, unless the order is fixed") {
  CHECK(opcodes("a + b") == "node commute");
  CHECK(opcodes("Add(B=b, A=a)") == "node commute");
  CHECK(opcodes("$op(a, b)") == "any_node operator_of commute");
  CHECK(opcodes("a - b") == "node parameter parameter");
  CHECK(opcodes("exact Add(a, b * c)") == "node parameter parameter node commute");
  CHECK(opcodes("x * x") == "node parameter parameter same");
}

TEST_CASE("code grows linearly with commutative operators") {
  const auto size = [](int operators) {
    std::string text = "x";
    for (int i = 0; i < operators; ++i) text += " * v" + std::to_string(i);
    return compile_query(small_dialect(), text).program().code.size();
  };
  CHECK(size(24) - size(12) == size(36) - size(24));
  CHECK(size(24) < 120);
}

TEST_CASE("alternatives dispatch on distinct operators, and otherwise backtrack") {
  CHECK(opcodes("Relu(x) | Tanh(x)") == "dispatch node parameter jump node parameter");
  CHECK(opcodes("Relu(x) | Relu(1)") == "choice node parameter jump node parameter literal");
  CHECK(opcodes("Relu(x) | x") == "choice node parameter jump");
}

TEST_CASE("all alternatives bind a name to one register, which is not their subject's") {
  const Pack pack = compile_query(small_dialect(), "Neg(x | Relu(x))");
  const Program& program = pack.program();
  const Slot x = part(program.variables, program.rules[0].variables)[0].slot;
  std::vector<Opcode> writers;
  for (const Instruction& each : program.code) {
    if (each.a == x) writers.push_back(each.opcode);
  }
  CHECK(writers == std::vector{Opcode::move, Opcode::parameter});
}

TEST_CASE("absent operands are read before defaults apply") {
  CHECK(opcodes("Conv(x, w, b?)") == "node parameter parameter parameter!");
  CHECK(opcodes("Conv(x, w, none)") == "node parameter parameter parameter! is_none");
  CHECK(opcodes("Squeeze(x, a?: const)") ==
        "node parameter parameter! jump_if_none is_constant jump");
  CHECK(opcodes("Softmax(x, axis=none | 1)") ==
        "node parameter parameter! choice is_none jump parameter literal!");
  // `n` is bound by the shape before the optional input is compared with it.
  CHECK(opcodes("Split(x: _[n], n?: const)") ==
        "node parameter shape_of length item parameter! jump_if_none same is_constant jump same");
  // The second must be absent only if the first is.
  CHECK(opcodes("Squeeze(Squeeze(x, a?), a?: const)") ==
        "node parameter node parameter parameter! parameter! jump_if_none same! is_constant jump "
        "same!");
}

TEST_CASE("runs of inputs and list patterns") {
  CHECK(opcodes("Concat(a, b, axis=_)") == "node input input parameter");
  CHECK(opcodes("Concat(a, *xs, axis=0)") == "node input inputs parameter literal!");
  CHECK(opcodes("Concat(*xs, a, axis=_)") == "node inputs length! item! trim parameter");
  CHECK(opcodes("Concat(*a, Relu(x), *b, axis=_)") ==
        "node inputs length! split item node parameter trim parameter");
  CHECK(opcodes("$_(*xs: const, **_)") == "any_node inputs reset each is_constant jump");
  CHECK(opcodes("$_(*_, x, **_)") == "any_node inputs length! item! check");
  CHECK(opcodes("[0, n, *rest]") == "as_list length! item literal item trim");
  CHECK(opcodes("Squeeze(x, [-1])") == "node parameter parameter as_list length item literal!");
  CHECK(last("Concat(*a, x, y, *b, z, axis=_)", Opcode::split).d == 2);
}

TEST_CASE("types are tested after structure") {
  CHECK(opcodes("MatMul(x: float[n, _], Relu(y))") ==
        "node parameter parameter node parameter dtype_in shape_of length item");
  CHECK(opcodes("MatMul(x: T, y: T)") == "node parameter parameter dtype_of dtype_of same");
  CHECK(opcodes("x: _[]") == "shape_of length");
  CHECK(last("x: (f16 | f32)", Opcode::dtype_in).c ==
        (1U << static_cast<int>(DType::f16) | 1U << static_cast<int>(DType::f32)));
}

TEST_CASE("params, strings and element types compare") {
  CHECK(opcodes("Cast(x, to=f32)") == "node parameter parameter literal");
  CHECK(opcodes("Cast(x, to=float)") == "node parameter parameter check");
  CHECK(opcodes("x - k", "param k = 2") == "node parameter parameter literal");
  CHECK(opcodes("x - k", "param k = 1 + 1") == "node parameter parameter evaluate same");
  CHECK(opcodes("$f($f(x))") == "any_node operator_of input any_node operator_of same input");
}

TEST_CASE("approximate literals") {
  const auto literal = [](std::string_view query) {
    const Pack pack = compile_query(small_dialect(), query);
    return pack.program().literals.back();
  };
  CHECK(literal("~-0.5").real == -0.5);
  CHECK(literal("~-0.5").relative == 1e-5);
  CHECK(literal("~2").widen_to_ulp);
  CHECK(literal("approx(3, rel=1e-2, abs=1)").absolute == 1);
  CHECK(!literal("approx(3, rel=1e-2)").widen_to_ulp);
}

TEST_CASE("the arguments of named patterns") {
  const std::string_view twice = "pattern twice(a) = a - a";
  CHECK(opcodes("twice(Relu(x))", twice) == "node parameter node parameter parameter same");
  CHECK(opcodes("twice(_)", twice) == "node parameter parameter same");
  CHECK(opcodes("twice(2)", twice) == "node parameter literal parameter literal");
  CHECK(opcodes("twice(twice(x))", twice) ==
        "node parameter node parameter parameter same parameter same");
  CHECK(opcodes("wide(y, 2 * 8)", "pattern wide(x, n) = Relu(x) where size(x) > n") ==
        "node parameter check");
  CHECK(opcodes("unary(Relu, x)", "pattern unary(f, x) = $f(x)") ==
        "any_node operator_of evaluate same input");
  CHECK(opcodes("half(x, h) where h > 0", "pattern half(x, h) = x / scalar(d) let h = d / 2") ==
        "node parameter parameter scalar execute check");
}

TEST_CASE("a check waits for its variables, even beyond its alternative") {
  CHECK(opcodes("(a where rank(a) == rank(b)) - b") == "node parameter parameter check");
  CHECK(opcodes("((a where rank(a) == rank(b)) | 1) - b") ==
        "node parameter choice jump literal evaluate jump evaluate jump parameter check");
}

TEST_CASE("named outputs") {
  CHECK(last("Relu((_, i) @ TopK(x, k))", Opcode::node).d == 1);
  CHECK(last("(_, i) @ TopK(x, k)", Opcode::node).d == 0);
  CHECK(last("Relu(i) where i is (v, i) @ TopK(x, k)", Opcode::node).d == 1);
  CHECK(opcodes("(a, *rest) @ Split(x)") == "node parameter results length! item trim");

  const Pack pack = compiled("rule r { match (_, b, c) @ Split(x) rewrite x, x }");
  const Program& program = pack.program();
  REQUIRE(program.rules[0].rewrites.count == 1);
  const Expr& list = program.expressions[program.indices[program.rules[0].rewrites.first]];
  REQUIRE(list.items.count == 3);
  CHECK(program.expressions[program.arguments[list.items.first].value].kind == ExprKind::literal);
}

TEST_CASE("a later root is found from the nearest shared value that is no constant") {
  const Instruction near = last("MatMul(x, y), MatMul(Relu(x), y)", Opcode::climb);
  CHECK(std::pair(near.c, near.d) == std::pair(1U, 1U));
  CHECK(last("MatMul(x, w: const), MatMul(Relu(x), w)", Opcode::climb).c == 2);
  const Instruction either = last("Relu(x), Tanh(x | Neg(Neg(x)))", Opcode::climb);
  CHECK(std::pair(either.c, either.d) == std::pair(1U, 3U));
}

// Position 255 is some input, and 254 every input.
TEST_CASE("probes are necessary conditions") {
  CHECK(probes("Relu(Neg(x / 2))") == "Relu; 0:Neg; 00:Div; 001:const");
  CHECK(probes("Relu(x) + Tanh(y)") == "Add; 0:Relu|Tanh; 1:Relu|Tanh");
  CHECK(probes("Relu(x) + y") == "Add");
  CHECK(probes("Neg(Relu(x) | Tanh(x)) | Relu(Neg(x))") == "Neg|Relu; 0:Neg|Relu|Tanh");
  CHECK(probes("Neg(Relu(x) | x)") == "Neg");
  CHECK(probes("Neg(v) where v is Relu(v)") == "Neg; 0:Relu");
  CHECK(probes("Neg((v where v is Relu(_)) | Tanh(_))") == "Neg; 0:Relu|Tanh");
  CHECK(probes("Squeeze(x, a: const)") == "Squeeze");
  CHECK(probes("Conv(x, w: const, Relu(b)?)") == "Conv; 1:const");
  CHECK(probes("Concat(Relu(a), *xs, Tanh(b), axis=_)") == "Concat; 0:Relu; 255:Tanh");
  CHECK(probes("Relu(Constant(**_))") == "Relu; 0:Constant|const");
  CHECK(probes("Relu(x) | c: const").empty());
  CHECK(probes("$op(Relu(x))") == "; 255:Relu");
  CHECK(probes("$op(*xs: const)") == "; 254:const");
}

TEST_CASE("a rule's depth follows 'is' clauses") {
  const auto depth = [](std::string_view query) {
    return compile_query(small_dialect(), query).program().rules[0].depth;
  };
  CHECK(depth("x") == 0);
  CHECK(depth("Softmax(x, axis=a)") == 1);
  CHECK(depth("Relu(Neg(v)) where v is Concat(*_, axis=0)") == 3);
}

TEST_CASE("errors in patterns") {
  check_pattern_error("«Rleu»(x)", "did you mean 'Relu'?");
  check_pattern_error("«Fast»(x)", "did you mean 'com.example.Fast'?");
  check_pattern_error("«op.Relu»(x)", "did you mean 'Relu'?");
  check_error(R"(test "t" { input Relu(«x») expect unchanged })", "as in 'given x: f32[2, 3]'");
  check_pattern_error("«my.Unheard»(x)", "declare it with 'op', or put its name in quotes");
  check_pattern_error("Softmax(x, «axsi»=-1)", "has no attribute 'axsi' | did you mean 'axis'?");
  check_pattern_error("Softmax(x, «-1»)", "Softmax takes 1 input");
  check_pattern_error("Softmax(x, axis=«0.5»)", "'axis' is an integer");
  check_pattern_error("Conv(x, w, pads=«1»)", "'pads' is a list of integers");
  check_pattern_error("Softmax(x, «input»=y)", "'input' is given twice");
  check_pattern_error("Softmax(axis=1, «x»)", "cannot follow one by name");
  check_pattern_error("«MatMul»(x)", "needs its input 'B'");
  check_pattern_error("«Concat»(*xs)", "write 'axis=_' to match any");
  check_pattern_error("x «**» 2", "Pow, which this host does not have");
  check_pattern_error("«(a, b, c)» @ TopK(x, k)", "TopK has 2 outputs, not 3");
  check_pattern_error("Relu((*_, «b») @ Split(x))", "needs a fixed position");
  check_pattern_error("(a, b) @ «x»", "only a node pattern has outputs");

  check_pattern_error("Relu(«shape»(x))", "is a function");
  check_pattern_error("x * ~«y»", "a number that is written out");
  check_pattern_error("(Relu(x) | Tanh(y)) where «x» == 1", "only some alternatives bind 'x'");
  check_pattern_error("(Relu(x) | Tanh(y)) - «y»", "with y = none");
  check_pattern_error("((a with k = «b») | (a with k = 1)) - b", "'b' is not bound yet");
  check_pattern_error("Relu(x) where «y» > 0 where x is Neg(y)", "only a later clause binds it");
  check_pattern_error("Relu(value) where «valeu» is Neg(y)", "did you mean 'value'?");
  check_error("rule r { match Relu(x), «Tanh(y)» rewrite x, y }", "shares no variable");
  check_error("rule r { match Relu(x), «Tanh(x | y)» rewrite 1, 2 }", "shares no variable");
  check_error("rule r { match Relu(x) «rewrite x, x» }", "has 1 root but rewrites to 2 values");
  check_error("pattern p(x) = Relu(x) | «p(x)»", "uses itself with no node between");
  check_error("pattern p(x) = x - y rule r { match p(a) rewrite «y» }", "local to the pattern 'p'");
  check_error("pattern p(x, y) = x - y rule r { match «p(a)» rewrite a }",
              "needs its argument 'y'");
  check_error("pattern unused(x) = «Rleu»(x)", "no operator or pattern named 'Rleu'");
}

TEST_CASE("a rule that an earlier one always hides gets a warning") {
  const auto hidden = [](std::string_view first, std::string_view second) {
    const Pack pack =
        compiled("rule a { match " + std::string(first) + " }\nrule b " + std::string(second));
    if (pack.warnings().empty()) return false;
    CHECK(pack.warnings()[0].message == "the rule 'b' is hidden by 'a'");
    CHECK(pack.warnings()[0].location.line == 2);
    return true;
  };
  CHECK(hidden("Relu(x) rewrite x", "{ match Relu(y) rewrite Tanh(y) }"));
  CHECK(hidden("Relu(x) rewrite x", "{ match Relu(Neg(y: f32)) where rank(y) > 1 rewrite y }"));
  CHECK(hidden("x * 1 rewrite x", "{ match 1 * Relu(y) rewrite y }"));
  CHECK(!hidden("Relu(x) rewrite x", "priority 1 { match Relu(Neg(y)) rewrite y }"));
  CHECK(!hidden("Relu(x) where rank(x) > 1 rewrite x", "{ match Relu(y) rewrite y }"));
  CHECK(!hidden("Relu(x) rewrite Gelu(x)", "{ match Relu(y) rewrite y }"));
  CHECK(!hidden("x - x rewrite x", "{ match x - y rewrite y }"));
  CHECK(!hidden("Relu(Neg(x)) rewrite x", "{ match Relu(shared Neg(y)) rewrite y }"));
  CHECK(!hidden("Softmax(x) rewrite x", "{ match Softmax(y, axis=0) rewrite y }"));
}

TEST_CASE("names that look like mistakes get a warning") {
  CHECK(compiled("rule r { match Neg(Relu) rewrite 0 }").warnings().at(0).location.column == 20);
  CHECK(compiled("rule r { match x: float32 rewrite x }").warnings().at(0).message ==
        "'float32' is a variable here, and matches any type");
}
