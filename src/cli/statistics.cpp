#include "cli/statistics.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace graft::cli {

void Statistics::end_phase(std::string name) {
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double, std::milli> spent = now - phase_start_;
  phases_.push_back({std::move(name), spent.count()});
  phase_start_ = now;
}

void Statistics::count(const Graph& graph, std::uint64_t Operator::*column) {
  for (auto id = static_cast<std::uint32_t>(operators_.size()); id < graph.op_count(); ++id) {
    const OpName op = graph.op_name(OpId{id});
    const std::string name =
        fmt::format("{}{}{}", op.domain, op.domain.empty() ? "" : ".", op.name);
    operators_.push_back({printable(name)});
  }
  for (std::uint32_t id = 0; id < graph.node_count(); ++id) {
    if (graph.is_operation(NodeId{id})) ++(operators_[index_of(graph[NodeId{id}].op)].*column);
  }
  // Counting belongs to no phase.
  phase_start_ = Clock::now();
}

void Statistics::count_before(const Graph& graph) { count(graph, &Operator::before); }

void Statistics::count_after(const Graph& graph) { count(graph, &Operator::after); }

std::string Statistics::text() const {
  std::vector<Operator> present = operators_;
  std::erase_if(present, [](const Operator& op) { return op.before + op.after == 0; });
  std::sort(present.begin(), present.end(),
            [](const Operator& a, const Operator& b) { return a.name < b.name; });

  std::size_t width = std::string_view("operator").size();
  for (const Operator& op : present) width = std::max(width, op.name.size());
  for (const auto& fired : firings_) width = std::max(width, fired.rule.size());
  for (const Phase& phase : phases_) width = std::max(width, phase.name.size());
  constexpr std::size_t widest = 60;
  width = std::min(width, widest);

  std::string out = fmt::format("{:{}} {:>9} {:>9}\n", "operator", width, "before", "after");
  Operator all{"total"};
  const auto add_operator = [&](const Operator& op) {
    out += fmt::format("{:{}} {:9} {:9}\n", op.name, width, op.before, op.after);
  };
  for (const Operator& op : present) {
    add_operator(op);
    all.before += op.before;
    all.after += op.after;
  }
  add_operator(all);

  out += fmt::format("\n{:{}} {:>9}\n", "rule", width, "firings");
  std::uint64_t rewrites = 0;
  for (const auto& fired : firings_) {
    out += fmt::format("{:{}} {:9}\n", fired.rule, width, fired.count);
    rewrites += fired.count;
  }
  out += fmt::format("{:{}} {:9}\n", "total", width, rewrites);

  out += fmt::format("\n{:{}} {:>9}\n", "phase", width, "ms");
  double milliseconds = 0;
  for (const Phase& phase : phases_) {
    out += fmt::format("{:{}} {:9.2f}\n", printable(phase.name), width, phase.milliseconds);
    milliseconds += phase.milliseconds;
  }
  return out + fmt::format("{:{}} {:9.2f}\n", "total", width, milliseconds);
}

}  // namespace graft::cli
