#include <doctest/doctest.h>

#include <stdexcept>

#include "chain.hpp"

namespace {

using namespace graft;

const std::string pairs = "rule pair { match Neg(Neg(x)) rewrite Abs(x) }";

struct Log final : Observer {
  explicit Log(const Graph& graph) : graph(graph) {}
  std::string op(NodeId node) const { return std::string(graph.op_name(graph[node].op).name); }

  bool allow(const Rewrite& rewrite) override {
    text += std::string(rewrite.file) + ":" + std::to_string(rewrite.line) + " " +
            std::string(rewrite.rule);
    text += " " + std::to_string(rewrite.sources.size()) + ":";
    return allows;
  }
  void node_created(const Rewrite& /*rewrite*/, NodeId node) override { text += " +" + op(node); }
  void value_replaced(const Rewrite& /*rewrite*/, ValueId /*from*/, ValueId /*to*/) override {
    text += " =";
  }
  void node_erased(const Rewrite& /*rewrite*/, NodeId node) override { text += " -" + op(node); }

  const Graph& graph;
  bool allows = true;
  std::string text;
};

}  // namespace

TEST_CASE("a run says why it stopped and what fired") {
  Chain chain({"Neg", "Neg", "Relu", "Neg", "Neg", "Neg", "Neg"});
  RunResult result = chain.apply(pairs, {.max_rewrites = 1});
  CHECK(result.stop == RunResult::Stop::max_rewrites);
  CHECK(chain.operators() == "Abs Relu Neg Neg Neg Neg");

  const std::atomic<bool> cancel = true;
  result = chain.apply(pairs, {.cancel = &cancel});
  CHECK(result.stop == RunResult::Stop::cancelled);
  CHECK(chain.apply(pairs, {.disabled = {"pair"}}).rewrites == 0);

  result = chain.apply(pairs, {.max_rewrites = 2});
  CHECK(result.stop == RunResult::Stop::nothing_fires);
  REQUIRE(result.firings.size() == 1);
  CHECK(result.firings[0].rule == "pair");
  CHECK(result.firings[0].count == 2);
  CHECK(chain.operators() == "Abs Relu Abs Abs");
}

TEST_CASE("an observer sees each edit, and can veto") {
  Chain chain({"Neg", "Neg"});
  Log log(chain.model.graph());
  log.allows = false;
  CHECK(chain.apply(pairs, {.observers = {&log}}).rewrites == 0);
  CHECK(chain.operators() == "Neg Neg");

  log.allows = true;
  log.text.clear();
  chain.apply(pairs, {.observers = {&log}});
  CHECK(log.text == "test.rule:1 pair 2: +Abs = -Neg -Neg");
}

TEST_CASE("print shows plain values, and a graph value's type") {
  std::string printed;
  Chain({"Relu"}).apply(
      R"(rule r { match Relu(x) let _ = print("is", [1, 2.0, f32], x + 1) rewrite Abs(x) })",
      {.print = [&](std::string_view line) { printed = line; }});
  CHECK(printed == "is [1, 2.0, f32] f32[4]");
}

TEST_CASE("an extern function computes, and its exception leaves the graph whole") {
  const std::string rules =
      "extern fn twice(n)\nrule r { match Relu(x) rewrite Abs(x) * twice(len(x)) }";
  PackOptions options;
  options.externs["twice"] = [](std::span<const Argument>) -> Argument {
    throw std::runtime_error("no luck");
  };
  Chain chain({"Relu"});
  const std::string before = chain.model.serialize();
  CHECK(chain.error(rules, options)
            .starts_with("1:11: the extern function 'twice' failed: no luck\n'twice' is running"));
  CHECK(chain.model.serialize() == before);

  options.externs["twice"] = [](std::span<const Argument> given) -> Argument {
    return 2 * std::get<std::int64_t>(given[0]);
  };
  chain.apply(rules, {}, options);
  const Graph& graph = chain.model.graph();
  CHECK(chain.operators() == "Abs Mul");
  CHECK(
      graph.constant(graph.operands(graph[graph.outputs(Chain::region)[0]].producer)[1])->real(0) ==
      8);
}

TEST_CASE("a long chain needs no deep recursion") {
  Chain chain(std::vector<std::string>(200'000, "Relu"));
  chain.apply(
      "rule last { match y @ Relu(x) where is_output(y) and shape(x) == [4] rewrite Shape(x) * 0 + "
      "tensor([0] * 4, f32) }\n"
      "enable dead_nodes\n"
      "rule known { match Shape(x) rewrite shape(x) }");
  CHECK(chain.operators().find("Relu") == std::string::npos);
}
