// Each limit on a stage, from just below and just above.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include "base/limits.hpp"
#include "chain.hpp"

namespace {

using namespace graft;

// The error of `rules`, with `number` in the place of "{}", on a chain of `length` Elu nodes. The
// alpha of each starts at 1.
std::string error_of(std::string rules, std::uint64_t number, std::size_t length = 1) {
  rules.replace(rules.find("{}"), 2, std::to_string(number));
  return Chain(std::vector<std::string>(length, "Elu")).error(rules);
}

std::string never_finishes(std::string_view limit) {
  return fmt::format("1:6: the rule 'r' never finishes: it keeps matching what it builds\n{}",
                     limit);
}

// Takes just under a million steps.
const std::string costly = "sum(range(941000)) > 0";

}  // namespace

TEST_CASE("rewrites that follow from one another") {
  const char* count = "rule r { match Elu(x, alpha=a) where a <= {} rewrite Elu(x, alpha=a + 1) }";
  CHECK(error_of(count, limits::rewrite_generations) == "");
  CHECK(error_of(count, limits::rewrite_generations + 1)
            .starts_with(never_finishes("at most 20000 rewrites may follow")));
}

TEST_CASE("rules that undo each other are all named") {
  CHECK(
      Chain({"Relu"})
          .error("rule a { match Relu(x) rewrite Abs(x) } rule b { match Abs(x) rewrite Relu(x) }")
          .starts_with("1:6: the rules 'a' and 'b' never finish: they undo or feed each other\n'b' "
                       "keeps firing too"));
}

TEST_CASE("rewrites in a stage") {
  const char* count = "rule r { match Elu(x, alpha=a) where a <= {} rewrite Elu(x, alpha=a + 1) }";
  CHECK(error_of(count, 10'022, 10) == "");
  CHECK(error_of(count, 10'023, 10)
            .starts_with(never_finishes("a stage may make at most 100220 rewrites")));

  // A node splits in two until its alpha reaches the depth.
  const char* split =
      "rule r { match Elu(x, alpha=a) where a <= {} rewrite Elu(Elu(x, alpha=a + 1), alpha=a + 1) "
      "}";
  CHECK(
      error_of(split, 17).starts_with(never_finishes("a stage may make at most 100040 rewrites")));
}

TEST_CASE("values built in a stage") {
  const char* towers =
      "rule r { match Elu(x) rewrite tower(x) } fn tower(x) { for _ in range({}) { x = Neg(x) } "
      "return x }";
  CHECK(error_of(towers, 100'110, 10) == "");
  CHECK(error_of(towers, 100'111, 10)
            .starts_with(
                "1:6: the rule 'r' builds too much\na stage may build at most 1001100 values"));
}

TEST_CASE("constants added in a stage") {
  // Each rewrite keeps 8 MiB.
  const char* keep =
      "rule r { match Elu(x) rewrite Gather(tensor([0] * {}, i64), Cast(x, to=i64)) }";
  CHECK(error_of(keep, 1 << 20, 32) == "");
  CHECK(error_of(keep, 1 << 20, 33)
            .starts_with(
                "1:6: the rule 'r' builds too much\na stage may add at most 256 MiB of constants"));
}

TEST_CASE("the work of rewrites that follow from one another") {
  const std::string too_much =
      never_finishes("rewrites that follow from one another may take at most 30000000 steps");
  const std::string count =
      "rule r { match Elu(x, alpha=a) where a <= {} rewrite Elu(x, alpha=a + 1) } ";
  const std::string own = "rule r { match Elu(x, alpha=a) where a <= {} and " + costly +
                          " rewrite Elu(x, alpha=a + 1) }";
  CHECK(error_of(own, 31) == "");
  CHECK(error_of(own, 32).starts_with(too_much));

  SUBCASE("counts all the branches of a tree") {
    const std::string tree = "rule r { match Elu(x, alpha=a) where a <= {} and " + costly +
                             " rewrite Elu(Elu(x, alpha=a + 1), alpha=a + 1) }";
    CHECK(error_of(tree, 5) == "");
    CHECK(error_of(tree, 6).starts_with(too_much));
  }
  SUBCASE("counts rules that are tried first and fail") {
    const std::string miss =
        count + "rule m priority 1 { match Elu(x, alpha=_) where not " + costly + " rewrite x }";
    CHECK(error_of(miss, 1000).starts_with(too_much));
  }
  SUBCASE("counts backtracking") {
    std::string search = count + "rule m priority 1 { match Elu(x, alpha=_)";
    for (int i = 0; i < 16; ++i) search += " where x is (_: f32) | (_: float)";
    CHECK(error_of(search + " where x is _: i8 rewrite x }", 1000).starts_with(too_much));
  }
}

TEST_CASE("a row of rewrites ends with its stage") {
  std::string stages;
  for (const int last : {15'000, 30'000}) {
    stages += fmt::format(
        "stage s{0} {{ rule r{0} {{ match Elu(x, alpha=a) where a <= {0} rewrite Elu(x, alpha=a + "
        "1) }} }}",
        last);
  }
  CHECK(Chain({"Elu"}).apply(stages).rewrites == 30'000);
}

TEST_CASE("the work of all long rows") {
  const std::string rows = "rule r { match Elu(x, alpha=a) where a <= {} and (a <= 16 or " +
                           costly + ") rewrite Elu(x, alpha=a + 1) }";
  CHECK(error_of(rows, limits::early_generations + 10, 3) == "");
  CHECK(error_of(rows, limits::early_generations + 11, 3)
            .starts_with(
                never_finishes("all long rows of rewrites may take at most 30004000 steps")));
}
