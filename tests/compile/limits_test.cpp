#include <fmt/format.h>

#include "base/limits.hpp"
#include "tests/compile/support.hpp"

using namespace graft;
using namespace graft::testing_compiler;

namespace {

// The first error says `expected`, and starts where the last `place` in the text does.
void check_refused(std::string_view text, std::string_view expected, std::string_view place) {
  const auto errors = errors_in(text);
  REQUIRE(!errors.empty());
  INFO(render(errors).substr(0, 1000));
  CHECK(errors[0].message.find(expected) != std::string::npos);
  const Location wanted = locate("", text, text.rfind(place), text.size());
  CHECK(errors[0].location.line == wanted.line);
  CHECK(errors[0].location.column == wanted.column);
}

// `make(most)` compiles and `make(most + 1)` does not.
template <class Make>
void check_limit(std::size_t most, std::string_view expected, std::string_view place, Make make) {
  CHECK(render(errors_in(make(most))).substr(0, 200) == "");
  check_refused(make(most + 1), expected, place);
}

// "FILE:LINE:COLUMN: MESSAGE"
std::string first_error(std::string_view text, const PackOptions& options = {}) {
  const auto errors = errors_in(text, options);
  if (errors.empty()) return "";
  const Location& place = errors[0].location;
  return fmt::format("{}:{}:{}: {}", place.file, place.line, place.column, errors[0].message);
}

// `piece` with each of the numbers from 1 to `count` in it.
std::string numbered(std::string_view piece, std::size_t count) {
  std::string text;
  for (std::size_t i = 1; i <= count; ++i) text += fmt::format(fmt::runtime(piece), i);
  return text;
}

std::string matching(const std::string& pattern) {
  return "rule r { match " + pattern + " rewrite 0 }";
}

}  // namespace

TEST_CASE("nesting") {
  const std::string_view message = "nested more than 200 levels deep";
  check_limit(limits::syntax_nesting - 1, message, "1", [](std::size_t n) {
    return "param p = " + repeated("(", n) + "1" + repeated(")", n);
  });
  check_limit(limits::syntax_nesting - 1, message, "x", [](std::size_t n) {
    return matching(repeated("Relu(", n) + "x" + repeated(")", n));
  });
  check_limit(limits::syntax_nesting, message, "1",
              [](std::size_t n) { return "param p = [1" + repeated(" for i in []", n) + "]"; });
  check_limit(limits::syntax_nesting - 2, message, "pass", [](std::size_t n) {
    return "fn f(c) {" + repeated("if c {", n) + "pass = 1" + repeated("}", n + 1);
  });
}

TEST_CASE("whatever repeats without end is refused, and needs no deep stack") {
  const auto check = [](const std::string& start, std::string_view piece, std::string_view words) {
    const std::string error = first_error(start + repeated(piece, 100'000));
    INFO(piece, ": ", error);
    CHECK(error.find(words) != std::string::npos);
    // The place is where the limit is passed, however much follows.
    CHECK(error == first_error(start + repeated(piece, limits::chain_length + 2)));
  };
  for (const char* piece : {"(", "[", "-", "not ", "f(", "a[", "2 ** ", "if a {", "[a for a in ",
                            "f(*", "if a {1} else "}) {
    check("param p = ", piece, "nested more than");
  }
  for (const char* piece : {"(", "[", "-", "Relu(", "a @ ", "shared ", "exact ", "[*", "x: _[",
                            "x: (", "(a where a is "}) {
    check("rule r { match ", piece, "nested more than");
  }
  check("fn f(a) {", "if a {} else ", "nested more than");
  check("param p = a", "[0]", "operators are chained");
  check("", "stage s {", "1:10: expected '}' to close the stage");
  check("rule r { ", "\"\\", "1:10: expected 'match'");
}

TEST_CASE("flat chains") {
  const std::string_view message = "more than 1000 operators are chained";
  check_limit(limits::chain_length, message, " + 1",
              [](std::size_t n) { return "param p = 1" + repeated(" + 1", n); });
  check_limit(limits::chain_length, message, " * 2",
              [](std::size_t n) { return matching("x" + repeated(" * 2", n)); });
  const std::string half = repeated(" + 1", limits::chain_length / 2);
  check_refused("param p = (1" + half + ")" + half + " + 2", message, " + 2");
}

TEST_CASE("the size of patterns") {
  const std::string_view message = "more than 100000 parts";
  check_limit(limits::pattern_size - 1, message, "match",
              [](std::size_t n) { return matching("[" + repeated("1,", n) + "]"); });
  std::string doubling = "pattern p0(x) = Relu(x)";
  for (int i = 1; i < 60; ++i)
    doubling += fmt::format(" pattern p{}(x) = p{}(x) | p{}(x)", i, i - 1, i - 1);
  CHECK(first_error(doubling + matching("p59(x)")).ends_with(message));
  CHECK(first_error("pattern twice(x) = x | x " +
                    matching(repeated("twice(", 60) + "y" + repeated(")", 60)))
            .ends_with(message));

  std::string large = "pattern big(x) = [x, " + repeated("_,", limits::pattern_size / 2) + "]";
  large += numbered(" rule r{} {{ match big(x) rewrite x }}", 39);
  CHECK(errors_in(large).empty());
  const auto errors = errors_in(large + "\n" + matching("big(x)"));
  REQUIRE(errors.size() == 1);
  CHECK(errors[0].message.ends_with("more than 2000000 parts in all"));
  CHECK(render(errors).find("main.rule:2:16") != std::string::npos);
}

TEST_CASE("the depth of named patterns") {
  check_limit(limits::expanded_nesting - 2, "nested more than 2000 levels deep", "_",
              [](std::size_t n) {
                std::string text = matching(fmt::format("p{}()", n)) + " pattern p0() = _";
                for (std::size_t i = 1; i <= n; ++i)
                  text += fmt::format(" pattern p{}() = p{}()", i, i - 1);
                return text;
              });
}

TEST_CASE("a long chain of functions needs no deep stack") {
  std::string text = "fn f20000() = 1";
  for (int i = 0; i < 20'000; ++i) text += fmt::format(" fn f{}() = f{}()", i, i + 1);
  CHECK(errors_in(text).empty());
}

TEST_CASE("variables and parameters") {
  check_limit(limits::function_variables, "more than 2000 variables", "f()", [](std::size_t n) {
    return "fn f() {" + numbered(" if true {{ v{} = 1 }}", n) + "}";
  });
  check_limit(limits::function_variables, "at most 2000 names", "(v1,",
              [](std::size_t n) { return "fn f(c) = [0 for (" + numbered("v{},", n) + ") in c]"; });
  check_limit(limits::function_parameters, "more than 256 parameters", "a257",
              [](std::size_t n) { return "fn f(" + numbered("a{},", n) + ") = 1"; });
  check_limit(limits::function_parameters, "more than 256 parameters", "a257", [](std::size_t n) {
    return matching("p(" + repeated("_,", n) + ")") + "pattern p(" + numbered("a{},", n) + ") = _";
  });
}

TEST_CASE("the declaration of an operator") {
  check_limit(limits::operator_parameters, "at most 64 parameters", "a65",
              [](std::size_t n) { return "op d.A(" + numbered("a{},", n) + ") -> y"; });
  check_limit(limits::operator_parameters, "at most 64 type variables", "T65",
              [](std::size_t n) { return "op d.A(x) -> y for " + numbered("T{} in [f32],", n); });
  check_limit(limits::operator_versions, "at most 100 versions", "d.A",
              [](std::size_t n) { return numbered("op d.A(x) -> y since {}\n", n); });
}

TEST_CASE("many operators are all found") {
  const Pack pack =
      compiled(numbered("op d{0}.Op{0}(x) -> y\n", 20'000) + "op com.example.Fast(a, b) -> y");
  const Program& program = pack.program();
  CHECK(program.operator_order.size() == program.operators.size() - 1);
  for (const std::uint32_t index : program.operator_order) {
    const OperatorDeclaration& op = program.operators[index];
    if (program.find_operator(program[op.domain], program[op.name]) != index) FAIL(index);
  }
  CHECK(program.operators[program.find_operator("com.example", "Fast").value()].input_count == 2);
}

TEST_CASE("indices") {
  check_limit(limits::indices, "more than 8 indices", "x[",
              [](std::size_t n) { return "fn f(x) = x[" + repeated("0,", n) + "]"; });
}

TEST_CASE("imports") {
  const auto chain = [](int length, std::string_view link) {
    std::map<std::string, std::string, std::less<>> packs{
        {fmt::format("p{}", length), "enable inlining"}};
    for (int i = 1; i < length; ++i)
      packs[fmt::format("p{}", i)] = fmt::format(fmt::runtime(link), i + 1);
    return with_packs(packs);
  };
  CHECK(first_error("use p1", chain(limits::import_depth, "use p{}")) == "");
  CHECK(first_error("use p1", chain(limits::import_depth + 1, "use p{}")) ==
        "p64.rule:1:5: imports are nested more than 64 deep");
  const PackOptions many = chain(limits::imported_packs + 1, "# {}");
  CHECK(first_error(numbered("use p{}\n", limits::imported_packs), many) == "");
  CHECK(first_error(numbered("use p{}\n", limits::imported_packs + 1), many) ==
        "main.rule:1001:5: more than 1000 packs are imported");
  CHECK(
      first_error("include p1", chain(60, "stage a {{ include p{0} }} stage b {{ include p{0} }}"))
          .ends_with(": the pack has more than 1000 stages"));
}

TEST_CASE("stages") {
  check_limit(limits::stages, "more than 1000 stages", "s1001",
              [](std::size_t n) { return numbered("stage s{} {{ enable inlining }}", n); });
  const std::size_t rules = 5000, most = limits::included_rules / rules;
  const PackOptions options =
      with_packs({{"p", numbered("rule r{} {{ match $o(x) rewrite x }}", rules)}});
  CHECK(first_error(numbered("stage s{} {{ include p }}\n", most), options) == "");
  CHECK(first_error(numbered("stage s{} {{ include p }}\n", most + 1), options) ==
        "main.rule:801:22: more than 4000000 rules are included in all");
}

TEST_CASE("the size of a source") {
  CHECK(first_error(std::string(limits::source_bytes, '#')) == "");
  CHECK(first_error(std::string(limits::source_bytes + 1, '#')) ==
        "main.rule:1:1: the text is longer than 8388608 bytes");
}

TEST_CASE("the number of errors") {
  CHECK(errors_in(repeated("rule a 1\n", limits::reported_errors)).size() ==
        limits::reported_errors);
  for (const std::size_t count : {limits::reported_errors + 1, std::size_t{100'000}}) {
    const auto errors = errors_in(repeated("rule a 1\n", count));
    REQUIRE(errors.size() == limits::reported_errors + 1);
    CHECK(errors[limits::reported_errors - 1].location.line == limits::reported_errors);
    CHECK(errors.back().message == "only the first 100 are shown");
  }
}

TEST_CASE("a huge name is shortened in a report") {
  const std::string name(100'000, 'a');
  const std::string report =
      render(errors_in("param p = " + name + "() fn " + name + "() = b" + name));
  CHECK(report.starts_with("error: unknown name 'baaa"));
  CHECK(report.size() < 4000);
}

TEST_CASE("errors far into a file have their exact places") {
  for (const std::string_view filler : {"#é\r\n", "#注\n\n", "\xEF\xBB\xBF", "注释", " "}) {
    std::string text;
    for (int i = 0; i < 20; ++i) {
      const bool has_lines = filler.ends_with('\n');
      const std::string padding = repeated(filler, 1000 + 397 * i);
      text += fmt::format(
          fmt::runtime(has_lines ? "param p{} = [{} oops] " : "param p{} = ['{}', oops] "), i,
          padding);
    }
    const auto errors = errors_in(text);
    REQUIRE(errors.size() == 20);
    std::size_t at = 0;
    for (Diagnostic wanted : errors) {
      const std::string found = to_json({&wanted, 1}) + render({&wanted, 1});
      at = text.find("oops", at + 1);
      wanted.location = locate("main.rule", text, at, at + 4);
      CHECK(found == to_json({&wanted, 1}) + render({&wanted, 1}));
    }
  }
}
