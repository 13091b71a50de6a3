// Graphs that the SSA example cannot make: with block arguments, without blocks, and ill formed.
#include <doctest/doctest.h>

#include <ostream>
#include <utility>

#include <graft/check.hpp>
#include <graft/rewrite.hpp>

#include "ssa_support.hpp"

namespace graft::ssa_tests {
namespace {

// An index with no IR behind it.
struct BareIndex {
  NodeId add(std::string_view op, const std::vector<ValueId>& operands,
             BlockId block = BlockId::none, std::uint32_t results = 1) {
    const NodeId node = graph.add_node(region, graph.intern_op("", op), operands, results);
    if (block != BlockId::none) graph.set_block(node, block);
    return node;
  }
  ValueId value(std::string_view op, const std::vector<ValueId>& operands,
                BlockId block = BlockId::none) {
    return graph.result(add(op, operands, block));
  }
  ValueId effect(std::string_view op, const std::vector<ValueId>& operands) {
    const NodeId node = add(op, operands);
    graph.set_has_effects(node);
    return graph.result(node);
  }
  // The operators in the order in which they run, with a bar between blocks.
  std::string operators() const {
    std::string text;
    BlockId block{0};
    for (const NodeId node : graph.sorted_nodes(region)) {
      if (graph.block_count() > 0 && std::exchange(block, graph.block(node)) != graph.block(node))
        text += " |";
      text += " " + std::string(graph.op_name(graph[node].op).name);
    }
    return text.substr(1);
  }

  std::unique_ptr<Host> host = memory_host();
  Graph& graph = host->graph();
  RegionId region{0};
  ValueType scalar{ValueType::Kind::tensor, DType::i32, graph.dims().list({})};
  ValueId a = graph.add_input(region, scalar), b = graph.add_input(region, scalar);
};

// It declares no effects.
Pack plain_pack(const std::string& rules) {
  static const Dialect plain(SourceFile{"plain", R"(
    commutative op Add(a, b) -> y = a
    op Sub(a, b) -> y = a
    op Neg(a) -> y = a
    op Widen(a) -> y
    op Load(address) -> y = address
    op Store(address, value) -> done = value
  )"});
  return Pack::compile(plain, {"test.rule", rules});
}

TEST_CASE_FIXTURE(BareIndex, "rules fire in a loop through a block's argument") {
  const BlockId entry = graph.add_block(region), loop = graph.add_block(region);
  graph.add_edge(entry, loop);
  graph.add_edge(loop, loop);
  const ValueId negative = value("Neg", {b}, entry);
  add("Jump", {a}, entry, 0);
  const ValueId counter = graph.add_block_argument(loop, scalar);
  const NodeId jump = add("Jump", {value("Add", {counter, negative}, loop)}, loop, 0);
  graph.set_outputs(region, {});

  apply(plain_pack("enable dead_nodes rule r { match x + -y rewrite x - y }"), *host);
  CHECK(operators() == "Jump | Sub Jump");
  CHECK(graph.operands(graph[graph.operands(jump)[0]].producer)[0] == counter);
}

TEST_CASE_FIXTURE(BareIndex, "a block's argument exists only where its block dominates") {
  const BlockId entry = graph.add_block(region), next = graph.add_block(region);
  graph.add_edge(entry, next);
  add("Jump", {value("Neg", {a}, entry)}, entry, 0);
  const ValueId argument = graph.add_block_argument(next, scalar);
  add("Return", {value("Sub", {a, argument}, next)}, next, 0);
  graph.set_outputs(region, {});
  CHECK(why_not(plain_pack("rule r { match -x, d @ (x - y) rewrite y, d }"), "r", *host) ==
        "`%3` would not be computed yet on every path to `Neg_0`");
}

TEST_CASE_FIXTURE(BareIndex, "a node that only set_has_effects marks passes that on when rebuilt") {
  const ValueId first = effect("Load", {a});
  effect("Store", {value("Neg", {value("Neg", {b})}), a});
  const ValueId second = effect("Load", {value("Neg", {value("Neg", {a})})});
  graph.set_outputs(region, std::vector{value("Sub", {first, second})});

  apply(plain_pack(R"(
    rule load  { match Load(-(-p))      rewrite Load(p) }
    rule store { match Store(-(-p), v)  rewrite Store(p, v) }
    stage sweep { enable dead_nodes, duplicates })"),
        *host);
  CHECK(operators() == "Load Store Load Sub");
}

TEST_CASE_FIXTURE(BareIndex, "such a node is not moved past another") {
  const ValueId loaded = effect("Load", {a});
  effect("Store", {b, b});
  graph.set_outputs(region, std::vector{value("Neg", {loaded})});
  CHECK(
      why_not(plain_pack("rule r { match -Load(p) rewrite Load(-p) }"), "r", *host) ==
      "`Load_0` would stay and write, and so would the replacement: make it a root, and erase it");
}

TEST_CASE_FIXTURE(BareIndex,
                  "duplicates keeps apart the nodes that differ only in their result's type") {
  const std::vector results{value("Widen", {a}), value("Widen", {a}), value("Widen", {a}),
                            value("Widen", {a}), value("Widen", {a})};
  graph.set_type(results[0], scalar);
  graph.set_type(results[1], {ValueType::Kind::tensor, DType::i64, scalar.shape});
  graph.set_type(results[2], graph.host_type("index"));
  graph.set_type(results[3], graph.host_type("ptr"));
  graph.set_type(results[4], graph.host_type("ptr"));
  graph.set_outputs(region, results);
  apply(plain_pack("enable duplicates"), *host);
  CHECK(operators() == "Widen Widen Widen Widen");
}

TEST_CASE_FIXTURE(BareIndex, "a graph that the engine cannot take is an error") {
  const BlockId entry = graph.add_block(region);
  const NodeId sum = add("Add", {a, b}, entry);
  std::string message;
  SUBCASE("a loop without a phi") {
    graph.set_operand(sum, 0, graph.result(sum));
    message = "`Add_0` depends on itself";
  }
  SUBCASE("a node in no block") {
    add("Neg", {a});
    message = "`Neg_1` is in no block, though its region has blocks";
  }
  graph.set_outputs(region, {});
  try {
    apply(plain_pack("rule r { match -(-x) rewrite x }"), *host);
    FAIL("no error");
  } catch (const Error& error) {
    CHECK(error.diagnostics().front().message == message);
  }
}

}  // namespace
}  // namespace graft::ssa_tests
