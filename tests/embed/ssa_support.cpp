#include "ssa_support.hpp"

#include <fstream>
#include <random>
#include <sstream>

#include <graft/onnx.hpp>
#include <graft/query.hpp>

namespace graft::ssa_tests {

Dialect dialect_without(std::initializer_list<std::string_view> words) {
  std::ostringstream file;
  file << std::ifstream("examples/ssa/dialect.rule").rdbuf();
  std::string text = file.str();
  for (const std::string_view word : words) {
    while (text.find(word) != std::string::npos) text.erase(text.find(word), word.size());
  }
  return {{"dialect.rule", text}, onnx::dialect()};
}

const Dialect& dialect() {
  static const Dialect whole = dialect_without({});
  return whole;
}

const Pack& peepholes() {
  static const Pack pack = Pack::load(dialect(), "examples/ssa/rules");
  return pack;
}

void mark_loads_and_calls(Graph& graph) {
  const OpId load = graph.intern_op("", "Load"), call = graph.intern_op("", "Call");
  for (const NodeId node : graph[RegionId{0}].nodes) {
    if (graph[node].op == load || graph[node].op == call) graph.set_has_effects(node);
  }
}

// In the first run all the pointers are the same, and in the second they overlap.
std::string behaviour(const ssa::Function& function) {
  std::mt19937_64 random(0);
  std::string seen;
  for (int run = 0; run < 4; ++run) {
    std::vector<std::uint64_t> arguments(function.parameters.size(), 1);
    for (std::size_t i = 0; i < arguments.size() && run > 0; ++i) {
      arguments[i] = run == 1 ? 3 * i : random();
    }
    seen += ssa::run(function, arguments, 12);
  }
  return seen;
}

std::string why_not(const Pack& pack, std::string_view rule, Host& host) {
  const Explanation explanation = explain_by_rewriting({&pack, 1}, rule, host);
  std::string messages = explanation.fired.empty() ? "" : "it fires";
  for (const Miss& miss : explanation.misses) {
    if (miss.obstacles.empty()) continue;
    messages += (messages.empty() ? "" : "\n") + miss.obstacles.front().front().message;
  }
  return messages;
}

}  // namespace graft::ssa_tests
