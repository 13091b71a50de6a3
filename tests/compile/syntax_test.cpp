#include <random>

#include "syntax/parser.hpp"
#include "tests/compile/support.hpp"

using namespace graft;
using namespace graft::testing_compiler;

namespace {

std::string bracketed(syntax::Ref node) {
  if (node.size() == 0) return std::string(node.text());
  std::string text;
  for (const syntax::Ref child : node) text += (text.empty() ? "" : " ") + bracketed(child);
  return (node.is(syntax::Kind::negate) ? "(neg " : "(") + text + ")";
}

std::string shape_of(std::string text, syntax::Start start) {
  syntax::Tree tree{.text = std::move(text)};
  syntax::parse(tree, start);
  REQUIRE(tree.errors.empty());
  const syntax::Ref first = syntax::Ref(tree)[0];
  return bracketed(start == syntax::Start::query ? first[0] : first);
}
std::string pattern(std::string text) { return shape_of(std::move(text), syntax::Start::query); }
std::string value(std::string text) { return shape_of(std::move(text), syntax::Start::expression); }

}  // namespace

TEST_CASE("operators have Python's precedence") {
  CHECK(value("a - b - c * d") == "((a - b) - (c * d))");
  CHECK(value("-2 ** -x ** y") == "(neg (2 ** (neg (x ** y))))");
  CHECK(value("not a < b <= c and d or e") == "((((a < b <= c)) d) e)");
  CHECK(value("a not in b") == "(a not in b)");
  CHECK(value("f(x)[1:, 2]") == "((f x) (1 ) 2)");
  CHECK(pattern("a + b * c | d") == "((a + (b * c)) d)");
  CHECK(pattern("y @ Relu(x) * b?: const") == "((y (Relu x)) * ((b) const))");
}

TEST_CASE("a minus sign belongs to a number, except before a power or after an operand") {
  CHECK(pattern("x * -2") == "(x * -2)");
  CHECK(pattern("-2 ** x") == "(neg (2 ** x))");
  CHECK(pattern("a -1") == "(a - 1)");
  CHECK(pattern("x ** -1") == "(x ** -1)");
  CHECK(pattern("~-0.5") == "(-0.5)");
}

TEST_CASE("a bracket calls or indexes only what it touches") {
  CHECK(errors_in("fn f(a) { b = a\n (c, d) = b\n return c }").empty());
  check_error("fn f(a) = a «[»0]", "remove the space before '['");
  check_pattern_error("Relu «(»x)", "remove the space before '('");
}

TEST_CASE("words that start declarations are names elsewhere") {
  CHECK(errors_in(R"(
    op d.Odd(input, rule?, if: int = 0, op: int = 1,) -> test
    pattern weights(param) = param: const
    @promote(default) fn f(input, use) = input + use
    rule stage { match d.Odd(input, if=opset, op=op,), where op > 0 rewrite input, }
    test "t" { given input: f32[2], opset: f32[2], input input, expect opset, }
  )")
            .empty());
}

TEST_CASE("syntax errors say what was expected") {
  check_error("rule r { match Relu(x «rewrite» x }", "expected ',' or ')', found 'rewrite'");
  check_error("rule r { match Relu(x) «}»", "expected 'where', 'let' or 'rewrite', found '}'");
  check_error("rule r { «Relu»(x) rewrite x }", "expected 'match'");
  check_error("rule r { match x + «rewrite» x }", "expected a pattern");
  check_error("rule r { match x rewrite x«»\n\n", "expected '}' to close the rule, found the end");
  check_error("«rul» r { match x rewrite x }", "expected a declaration");
  check_error("fn f(a) = a «&&» a", "write 'and'");
  check_error("rule r { match Relu(x) «=>» x }", "follows the word 'rewrite'");
  check_error("fn f(a) = a «if» a else a", "'if c { a } else { b }'");
  check_error("fn f(a) { return a «is» none }", "expressions have no 'is'");
  check_error("param p = \"open«»\nparam q = 1", "closing quote");
  check_error("param p = \"a\\«q»\"", "after a backslash");
  check_error("param p = 12«px»", "the end of the number");
  check_error("param p = «18446744073709551616»", "does not fit in 64 bits");
  check_error("param p = «1e999»", "outside the range");
  CHECK(errors_in("param p = [-9223372036854775808, 0xff, 1_000, .5, 1., 'a']").empty());
}

TEST_CASE("parsing goes on after an error, and a broken definition causes no more") {
  const auto errors = errors_in(R"(pattern p(x) = Relu(x
fn f(x) = x +* 2
stage s {
  rule a { match p(x) rewrite }
  rule b { match p(x) rewrite f(y) }
  rule c { match Relu(x)) rewrite x }
}
stage 1 { rule d { match Relu(x) rewrite x } }
rule e { match Rleu(x) rewrite x })");
  INFO(render(errors));
  std::vector<std::uint32_t> lines;
  lines.reserve(errors.size());
  for (const Diagnostic& error : errors) lines.push_back(error.location.line);
  CHECK(lines == std::vector<std::uint32_t>{2, 2, 4, 5, 6, 8, 9});
}

TEST_CASE("files work as people save them") {
  for (const std::string_view line_end : {"\n", "\r\n", "\r"}) {
    std::string text;
    for (const char* line :
         {"\xEF\xBB\xBF# 注释 \xFF", "param p = \"é→\"", "\trule r {\tmatch Relu(x) # c"}) {
      text.append(line).append(line_end);
    }
    const Pack pack = compiled(text.append("rewrite x } # end"));
    CHECK(pack.program().rules[0].line == 3);
    CHECK(pack.program()[pack.program().rules[0].name] == "r");
  }
  check_error("param p = «“»a”", "curly quotes");
  check_error("param p =«\xC2\xA0»1", "no-break space");
  check_error("param p = \"caf«\xE9»\"", "not valid UTF-8");
  check_error("param p = «−»1", "use the ASCII '-'");
  using namespace std::string_view_literals;
  for (const auto text : {"\xFF\xFEr\0u\0"sv, "\xFE\xFF\0r\0u"sv, "r\0u\0l\0e\0"sv}) {
    const auto errors = errors_in(text);
    REQUIRE(errors.size() == 1);
    CHECK(errors[0].message == "the file is in UTF-16");
  }
}

TEST_CASE("any damage to a pack gives a pack or located errors") {
  const std::string original = R"(
    param k = 2
    op d.Two(a, b?, n: int = k) -> (y = a, z?) since 2 for T in [f32] where n > 0
    define d.Two(a, n) = [a * n, a]
    pattern p(a, b=_) = (a * b with t = 1) | (a / b with t = 2) where t > 0 let u = t
    @promote(default, x) fn f(x, n=1) { ys = [] for i in range(n) { ys.append(x[i:]) }
      while n > 0 { n -= 1 if n == 2 { return ys.pop() } } return [y for y in ys if y] }
    stage s { enable dead_nodes
      rule r priority -1 { match (v, i) @ TopK(p(x, ~0.5), c?: const i64[*_, n]), shared $o(x, *r: const, **a)
        where x is Concat(*l, exact Add(w, scalar(e)), *m, axis=-1 | none) let (g, h) = Split(f(w))
        where n > 1 else "no" rewrite g, h } }
    test "t" { opset 3 given x: const f32[2, n] let y = Relu(x) input y expect unchanged })";
  REQUIRE(errors_in(original).empty());
  std::mt19937 random(7);
  for (int round = 0; round < 3000; ++round) {
    std::string text = original;
    const std::size_t from = random() % text.size(), to = random() % text.size();
    text.replace(to, random() % 6, original.substr(from, random() % 6));
    for (const Diagnostic& error : errors_in(text)) {
      if (error.location.line == 0) FAIL(text, "\n", error.message);
    }
  }
}
