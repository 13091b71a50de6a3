#include <fmt/core.h>

#include "base/limits.hpp"
#include "tests/compile/support.hpp"

using namespace graft;
using namespace graft::testing_compiler;

namespace {

void check_refused(std::string_view text, std::string_view expected,
                   const PackOptions& options = {}) {
  const auto errors = errors_in(text, options);
  REQUIRE(!errors.empty());
  INFO(errors[0].message);
  CHECK(errors[0].message.find(expected) != std::string::npos);
  CHECK(errors[0].location.line > 0);
}

// `make(most)` compiles and `make(most + 1)` does not.
template <class Make>
void check_limit(std::size_t most, std::string_view expected, Make make) {
  CHECK(render(errors_in(make(most))).substr(0, 200) == "");
  check_refused(make(most + 1), expected);
}

std::string matching(const std::string& pattern) {
  return "rule r { match " + pattern + " rewrite 0 }";
}

}  // namespace

TEST_CASE("nesting") {
  const std::string_view message = "nested more than 200 levels deep";
  check_limit(limits::syntax_nesting - 1, message, [](std::size_t n) {
    return "param p = " + repeated("(", n) + "1" + repeated(")", n);
  });
  check_limit(limits::syntax_nesting - 1, message, [](std::size_t n) {
    return matching(repeated("Relu(", n) + "x" + repeated(")", n));
  });
  check_limit(limits::syntax_nesting, message,
              [](std::size_t n) { return "param p = [1" + repeated(" for i in []", n) + "]"; });
  check_limit(limits::syntax_nesting - 2, message, [](std::size_t n) {
    return "fn f(c) {" + repeated("if c {", n) + repeated("}", n + 1);
  });
}

TEST_CASE("whatever repeats without end is refused, and needs no deep stack") {
  for (const char* piece : {"(", "[", "-", "not ", "f(", "a[", "2 ** ", "if a {", "[a for a in ",
                            "f(*", "if a {1} else "}) {
    check_refused("param p = " + repeated(piece, 100'000), "nested more than");
  }
  for (const char* piece : {"(", "[", "-", "Relu(", "a @ ", "shared ", "exact ", "[*", "x: _[",
                            "x: (", "(a where a is "}) {
    check_refused("rule r { match " + repeated(piece, 100'000), "nested more than");
  }
  check_refused("fn f(a) {" + repeated("if a {} else ", 100'000), "nested more than");
  check_refused("param p = a" + repeated("[0]", 100'000), "operators are chained");
  check_refused(repeated("stage s {", 100'000), "expected '}' to close the stage");
}

TEST_CASE("flat chains") {
  const std::string_view message = "more than 1000 operators are chained";
  check_limit(limits::chain_length, message,
              [](std::size_t n) { return "param p = 1" + repeated(" + 1", n); });
  check_limit(limits::chain_length, message,
              [](std::size_t n) { return matching("x" + repeated(" * 2", n)); });
  const std::string half = repeated(" + 1", limits::chain_length / 2 + 1);
  check_refused("param p = (1" + half + ")" + half, message);
}

TEST_CASE("the size of patterns") {
  const std::string_view message = "more than 100000 parts";
  check_limit(limits::pattern_size - 1, message,
              [](std::size_t n) { return matching("[" + repeated("1,", n) + "]"); });
  std::string doubling = "pattern p0(x) = Relu(x)";
  for (int i = 1; i < 60; ++i)
    doubling += fmt::format(" pattern p{}(x) = p{}(x) | p{}(x)", i, i - 1, i - 1);
  check_refused(doubling + matching("p59(x)"), message);
  check_refused(
      "pattern twice(x) = x | x " + matching(repeated("twice(", 60) + "y" + repeated(")", 60)),
      message);

  std::string large = "pattern big(x) = [x, " + repeated("_,", limits::pattern_size / 2) + "]";
  for (int i = 0; i < 39; ++i) large += fmt::format(" rule r{} {{ match big(x) rewrite x }}", i);
  CHECK(errors_in(large).empty());
  check_refused(large + matching("big(x)"), "more than 2000000 parts in all");
}

TEST_CASE("the depth of named patterns") {
  check_limit(limits::expanded_nesting - 2, "nested more than 2000 levels deep", [](std::size_t n) {
    std::string text = matching(fmt::format("p{}()", n)) + " pattern p0() = _";
    for (std::size_t i = 1; i <= n; ++i) text += fmt::format(" pattern p{}() = p{}()", i, i - 1);
    return text;
  });
}

TEST_CASE("a long chain of functions needs no deep stack") {
  std::string text = "fn f20000() = 1";
  for (int i = 0; i < 20'000; ++i) text += fmt::format(" fn f{}() = f{}()", i, i + 1);
  CHECK(errors_in(text).empty());
}

TEST_CASE("the variables of a function") {
  check_limit(limits::function_variables, "more than 2000 variables", [](std::size_t n) {
    std::string text = "fn f() {";
    for (std::size_t i = 0; i < n; ++i) text += fmt::format(" if true {{ v{} = 1 }}", i);
    return text + "}";
  });
}

TEST_CASE("imports") {
  const auto chain = [](int length, std::string_view link) {
    std::map<std::string, std::string, std::less<>> packs{
        {fmt::format("p{}", length), "enable inlining"}};
    for (int i = 1; i < length; ++i)
      packs[fmt::format("p{}", i)] = fmt::format(fmt::runtime(link), i + 1);
    return with_packs(packs);
  };
  CHECK(errors_in("use p1", chain(limits::import_depth, "use p{}")).empty());
  check_refused("use p1", "nested more than 64 deep", chain(limits::import_depth + 1, "use p{}"));
  check_refused("include p1", "more than 1000 stages",
                chain(60, "stage a {{ include p{0} }} stage b {{ include p{0} }}"));
  check_limit(limits::stages, "more than 1000 stages", [](std::size_t n) {
    std::string text;
    for (std::size_t i = 0; i < n; ++i) text += fmt::format("stage s{} {{ enable inlining }}", i);
    return text;
  });
}

TEST_CASE("the size of a source") {
  check_limit(limits::source_bytes, "longer than 16777216 bytes",
              [](std::size_t n) { return std::string(n, '#'); });
}

TEST_CASE("the number of errors") {
  CHECK(errors_in(repeated("rule a 1\n", limits::reported_errors)).size() ==
        limits::reported_errors);
  const auto errors = errors_in(repeated("rule a\n", 100'000));
  REQUIRE(errors.size() == limits::reported_errors + 1);
  CHECK(errors.back().message == "only the first 100 are shown");
}
