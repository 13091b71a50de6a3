// Patterns and functions that repeat, on graphs far deeper and wider than the C++ stack allows.
#include <doctest/doctest.h>

#include "chain.hpp"

namespace {

using namespace graft;

constexpr std::size_t length = 10'000;

Chain below(const std::string& top, const std::string& op, const std::string& bottom) {
  std::vector<std::string> operators(length + 2, op);
  operators.front() = bottom;
  operators.back() = top;
  return Chain(operators);
}

const std::string signs = R"(
  pattern signs(x, count) = (-signs(x, fewer) with count = fewer + 1) | (Relu(x) with count = 0)
  rule all_at_once { match Abs(signs(x, count)) where count == 10_000 rewrite Relu(x) })";

}  // namespace

TEST_CASE("a pattern that uses itself matches a long chain") {
  Chain chain = below("Abs", "Neg", "Relu");
  CHECK(chain.apply(signs).rewrites == 1);
  CHECK(chain.operators() == "Relu");
  CHECK(below("Abs", "Neg", "Exp").apply(signs).rewrites == 0);
}

TEST_CASE("a cached function recurses through a long chain") {
  const std::string rules = R"(
    @cached fn is_positive(x) = producer(x) == Exp or producer(x) == Sqrt and is_positive(operands(x)[0])
    rule drop { match Abs(x) where is_positive(x) rewrite x })";
  CHECK(below("Abs", "Sqrt", "Exp").apply(rules).rewrites == 1);
  CHECK(below("Abs", "Sqrt", "Neg").apply(rules).rewrites == 0);
}

TEST_CASE("a cached result follows the rewrites above it") {
  Chain chain({"Softplus", "Sqrt", "Abs"});
  chain.apply(R"(
    @cached fn is_exp(x) = producer(x) == Exp or producer(x) == Sqrt and is_exp(operands(x)[0])
    rule drop { match Abs(x) where is_exp(x) rewrite x }
    stage later {
      rule change { match Softplus(x) rewrite Exp(x) }
      rule drop_again { match Abs(x) where is_exp(x) rewrite x }
    })");
  CHECK(chain.operators() == "Exp Sqrt");
}

TEST_CASE("a cached result follows the rewrites below it") {
  Chain chain({"Abs", "Sqrt", "Softplus"});
  chain.apply(R"(
    @cached fn feeds_exp(x) = any(producer(y) == Exp or feeds_exp(y) for y in consumers(x))
    rule drop { match y @ Abs(x) where feeds_exp(y) rewrite x }
    rule change { match Softplus(x) rewrite Exp(x) })");
  CHECK(chain.operators() == "Sqrt Exp");
}

TEST_CASE("all the siblings of a value are one rewrite") {
  Chain chain({"Exp"});
  Graph& graph = chain.model.graph();
  const ValueId shared = graph.outputs(Chain::region)[0];
  std::vector<ValueId> signs;
  for (std::size_t i = 0; i < length; ++i) {
    const NodeId node = graph.add_node(Chain::region, graph.intern_op("", "Sign"), {&shared, 1}, 1);
    signs.push_back(graph.result(node));
  }
  const ValueId sum =
      graph.result(graph.add_node(Chain::region, graph.intern_op("", "Sum"), signs, 1));
  graph.set_outputs(Chain::region, {&sum, 1});
  const RunResult result = chain.apply(R"(
    rule share {
      match   Sign(x), *(others @ Sign(x))
      where   len(others) > 0
      let     one = Abs(Sign(x))
      rewrite one, [one for _ in others]
    })");
  CHECK(result.rewrites == 1);
  CHECK(chain.operators() == "Exp Sign Abs Sum");
}
