// Each limit on a running rule, from just below and just above.
#include "base/limits.hpp"

#include <doctest/doctest.h>

#include "chain.hpp"

namespace {

using namespace graft;
using std::to_string;

// `definitions` are on line 1, and the expression starts at 2:34.
std::string evaluate(const std::string& definitions, const std::string& expression) {
  return Chain({"Relu"}).error(definitions + "\nrule r { match Relu(x) let kept = " + expression +
                               " rewrite Abs(x) }");
}

bool says(const std::string& report, const std::string& place, const std::string& words) {
  INFO(report);
  CHECK(report.starts_with(place));
  return report.find(words) != std::string::npos;
}

}  // namespace

TEST_CASE("the depth of calls") {
  const std::string down = "fn down(n) = if n == 1 { 0 } else { down(n - 1) }";
  CHECK(evaluate(down, "down(" + to_string(limits::call_depth) + ")").empty());
  CHECK(says(evaluate(down, "down(" + to_string(limits::call_depth + 1) + ")"),
             "1:37:", "at most 256 deep"));
}

TEST_CASE("the depth of lists") {
  const std::string nest = "fn nest(n) { xs = [] for _ in range(n) { xs = [xs] } return xs }";
  const auto compare = [&](int depth) {
    return evaluate(nest, "nest(" + to_string(depth) + ") == nest(" + to_string(depth) + ")");
  };
  CHECK(compare(limits::evaluation_depth - 10).empty());
  CHECK(says(compare(limits::evaluation_depth), "2:35:", "at most 3000 deep"));
}

TEST_CASE("evaluation steps") {
  // An iteration takes three: the loop's, the comparison and the sum.
  const std::string count = "fn count(n) { i = 0 while i < n { i += 1 } return i }";
  CHECK(evaluate(count, "count(" + to_string(limits::evaluation_steps / 3 - 100) + ")").empty());
  CHECK(says(evaluate(count, "count(" + to_string(limits::evaluation_steps / 3 + 10) + ")"),
             "1:", "20000000 evaluation steps"));
}

TEST_CASE("the length of a list") {
  CHECK(evaluate("", "range(" + to_string(limits::list_length) + ")").empty());
  CHECK(says(evaluate("", "range(" + to_string(limits::list_length + 1) + ")"),
             "2:35:", "at most 4000000 items"));
  CHECK(says(evaluate("", "[0, 0] * 9223372036854775807"), "2:35:", "at most 4000000 items"));
}

TEST_CASE("memory for lists and for tensors") {
  const auto lists = [](int count) {
    return evaluate("", "[len(range(4000000)) for _ in range(" + to_string(count) + ")]");
  };
  CHECK(lists(8).empty());
  CHECK(says(lists(10), "2:", "at most 512 MiB for lists"));

  const std::string grow =
      "fn grow(n) { t = tensor([1], u8) for _ in range(n) { t = Concat(t, t, axis=0) } return t }";
  CHECK(evaluate(grow, "grow(28)").empty());
  CHECK(says(evaluate(grow, "grow(29)"), "1:58:", "at most 512 MiB of tensors"));
}

TEST_CASE("a result far larger than its operands is built") {
  const auto operators = [](std::size_t count) {
    Chain chain({"Relu"});
    chain.apply("rule r { match Relu(x) rewrite x + Cast(ReduceMax(Expand(tensor(1, u8), [" +
                to_string(count) + "])), to=f32) }");
    return chain.operators();
  };
  CHECK(operators(limits::small_result_bytes) == "Add");
  CHECK(operators(limits::small_result_bytes + 1) == "Expand ReduceMax Cast Add");
}

TEST_CASE("nodes built by one rewrite") {
  const std::string tower = "fn tower(x, n) { for _ in range(n) { x = Neg(x) } return x }";
  CHECK(evaluate(tower, "tower(x, " + to_string(limits::built_nodes - 1) + ")").empty());
  CHECK(says(evaluate(tower, "tower(x, " + to_string(limits::built_nodes + 1) + ")"),
             "1:42:", "at most 200000 nodes"));
}

TEST_CASE("backtracking steps") {
  // Each Or doubles the ways to match.
  const auto search = [](int count) {
    std::string rule = "rule r { match Relu(x)";
    for (int i = 0; i < count; ++i) rule += " where x is (_: f32) | (_: float)";
    return Chain({"Relu"}).error(rule + " where x is _: i8 rewrite Abs(x) }");
  };
  CHECK(search(21).empty());
  CHECK(says(search(23), "1:6:", "at most 20000000 backtracking steps"));
}

TEST_CASE("rewrites that follow from one another") {
  const auto count_to = [](std::uint32_t last) {
    return Chain({"Elu"}).error("rule r { match Elu(x, alpha=a) where a <= " + to_string(last) +
                                " rewrite Elu(x, alpha=a + 1) }");
  };
  CHECK(count_to(limits::rewrite_generations).empty());
  CHECK(says(count_to(limits::rewrite_generations + 1), "1:6: the rule 'r' never finishes",
             "at most 20000 rewrites may follow"));
}

TEST_CASE("rewrites and new nodes in a stage") {
  // A node splits in two until its alpha reaches the depth.
  const auto split_to = [](int depth) {
    return Chain({"Elu"}).error("rule r { match Elu(x, alpha=a) where a <= " + to_string(depth) +
                                " rewrite Elu(Elu(x, alpha=a + 1), alpha=a + 1) }");
  };
  CHECK(split_to(16).empty());
  CHECK(says(split_to(17), "1:6:", "at most 100040 rewrites"));

  const auto towers = [](int count) {
    return Chain({"Elu"}).error("rule r { match Elu(x, alpha=a) where a <= " + to_string(count) +
                                " rewrite Elu(tower(x), alpha=a + 1) }\n"
                                "fn tower(x) { for _ in range(99999) { x = Neg(x) } return x }");
  };
  CHECK(towers(20).empty());
  CHECK(says(towers(21), "1:6:", "at most 2000400 nodes"));
}

TEST_CASE("the work of rewrites that follow from one another") {
  const auto count_to = [](std::uint32_t last) {
    return Chain({"Elu"}).error("rule r { match Elu(x, alpha=a) where a <= " + to_string(last) +
                                " and sum(range(941000)) > 0 rewrite Elu(x, alpha=a + 1) }");
  };
  // Each takes just under a million steps.
  CHECK(count_to(limits::free_generations + 20).empty());
  CHECK(says(count_to(limits::free_generations + 21), "1:6:", "may take at most 20000000 steps"));
}
