#include "rewrite/cycles.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

namespace graft {

void Cycles::assign_levels(RegionId region, std::uint32_t& next) {
  for (const NodeId node : graph_.sorted_nodes(region)) {
    if (graph_[node].has_regions) {
      for (const RegionId body : graph_.bodies(node)) assign_levels(body, next);
    }
    levels_[index_of(node)] = next++;
  }
  if (graph_[region].sink != NodeId::none) levels_[index_of(graph_[region].sink)] = next++;
}

void Cycles::add(NodeId node) {
  if (levels_.empty()) return;
  levels_.resize(std::max<std::size_t>(levels_.size(), graph_.node_count()));
  std::vector<ValueId> needs;
  push_needs(node, needs);
  for (const ValueId need : needs) raise(node, need);
}

void Cycles::raise(NodeId start, ValueId operand) {
  if (operand == ValueId::none || graph_[operand].producer == NodeId::none) return;
  const std::uint32_t level = levels_[index_of(graph_[operand].producer)];
  SmallVector<NodeId> pending{start};
  while (!pending.empty()) {
    const NodeId node = pending.back();
    pending.pop_back();
    if (node == NodeId::none || graph_[node].is_phi || levels_[index_of(node)] >= level) continue;
    levels_[index_of(node)] = level;
    pending.push_back(graph_[graph_[node].region].owner);
    for (std::uint32_t i = 0; i < graph_[node].result_count; ++i) {
      for (UseId use = graph_[graph_.result(node, i)].first_use; use != UseId::none;
           use = graph_.next_use(use)) {
        pending.push_back(graph_.user(use));
      }
    }
  }
}

// A node needs its operands and all that its bodies read.
void Cycles::push_needs(NodeId node, std::vector<ValueId>& needs) const {
  if (graph_[node].is_phi) return;
  const auto operands = graph_.operands(node);
  needs.insert(needs.end(), operands.begin(), operands.end());
  if (!graph_[node].has_regions) return;
  for (const RegionId body : graph_.bodies(node)) {
    if (graph_[body].sink != NodeId::none) push_needs(graph_[body].sink, needs);
    for (const NodeId inner : graph_[body].nodes) {
      if (graph_[inner].life == Life::live) push_needs(inner, needs);
    }
  }
}

ValueId Cycles::find(const Plan& plan, std::span<const ValueId> referenced, bool reads_users) {
  const bool is_local = plan.root_count == 1 && !reads_users;
  // All that a match with one root reaches lies above that root, except its own results.
  if (is_local && std::none_of(referenced.begin(), referenced.end(), [&](ValueId value) {
        return plan.replacement_of(value) != ValueId::none;
      })) {
    return ValueId::none;
  }
  if (!is_local && levels_.empty()) {
    levels_.resize(graph_.node_count());
    std::uint32_t next = 0;
    for (std::uint32_t region = 0; region < graph_.region_count(); ++region) {
      if (graph_[RegionId{region}].parent == RegionId::none) assign_levels(RegionId{region}, next);
    }
  }
  std::uint32_t lowest = ~0U;
  for (std::size_t i = 0; !is_local && i < plan.root_count; ++i) {
    lowest = std::min(lowest, levels_[index_of(plan.sources[i])]);
  }

  // Depth first through the graph as it would be. A step without a value closes its node.
  struct Step {
    ValueId value;
    NodeId closes;
  };
  boost::unordered_flat_map<std::uint32_t, bool> is_open;
  std::vector<Step> stack;
  std::vector<ValueId> needs;
  for (const Replacement& start : plan.replacements) {
    for (stack.push_back({start.to, NodeId::none}); !stack.empty();) {
      const Step step = stack.back();
      stack.pop_back();
      if (step.closes != NodeId::none) is_open[index_of(step.closes)] = false;
      if (step.value == ValueId::none) continue;
      const ValueId later = plan.replacement_of(step.value);
      const NodeId node = graph_[later == ValueId::none ? step.value : later].producer;
      if (node == NodeId::none) continue;
      if (graph_[node].life == Life::live && (is_local || levels_[index_of(node)] < lowest))
        continue;
      const auto [state, is_new] = is_open.try_emplace(index_of(node), true);
      if (!is_new && state->second) return start.from;
      if (!is_new) continue;
      stack.push_back({ValueId::none, node});
      needs.clear();
      push_needs(node, needs);
      for (const ValueId need : needs) stack.push_back({need, NodeId::none});
    }
  }
  return ValueId::none;
}

}  // namespace graft
