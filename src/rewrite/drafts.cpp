#include "rewrite/drafts.hpp"

#include <algorithm>

namespace graft {

bool Drafts::reach(NodeId node, std::vector<ValueId>& wanted) {
  if (std::exchange(nodes_[index_of(node) - context_.start.nodes], 1) != 0) return false;
  const auto operands = graph_.operands(node);
  wanted.insert(wanted.end(), operands.begin(), operands.end());
  return true;
}

void Drafts::reach_bodies(NodeId node, std::vector<ValueId>& wanted) {
  for (const RegionId body : graph_.bodies(node)) {
    if (index_of(body) < context_.start.regions) {
      moved_bodies.push_back(body);
    } else if (graph_[body].sink != NodeId::none) {
      reach(graph_[body].sink, wanted);
    }
  }
}

void create_drafts(Context& context, const Plan& plan, Transaction& transaction) {
  for (const ValueId constant : plan.new_constants) {
    if (context.graph[constant].life == Life::draft && context.graph.constant(constant) != nullptr)
      transaction.create_constant(constant);
  }
  for (const NodeId node : plan.new_nodes) {
    if (context.graph[node].op != OpId::none) context.operators.import_domain(node);
    transaction.create_node(node);
  }
}

void Drafts::collect(std::vector<ValueId>& wanted, Plan& plan) {
  const Graph::Mark& start = context_.start;
  nodes_.assign(graph_.node_count() - start.nodes, 0);
  values_.assign(graph_.value_count() - start.values, 0);
  referenced.clear();
  moved_bodies.clear();
  for (const NodeId effect : plan.effects) {
    if (reach(effect, wanted) && graph_[effect].has_regions) reach_bodies(effect, wanted);
  }
  while (!wanted.empty()) {
    const ValueId value = wanted.back();
    wanted.pop_back();
    if (value == ValueId::none) continue;
    const NodeId producer = graph_[value].producer;
    if (index_of(value) < start.values) {
      referenced.push_back(value);
      wanted.push_back(plan.replacement_of(value));  // which is never itself replaced
    } else if (producer == NodeId::none) {
      const bool is_new = std::exchange(values_[index_of(value) - start.values], 1) == 0;
      if (is_new && graph_.constant(value) != nullptr) plan.new_constants.push_back(value);
    } else if (reach(producer, wanted) && graph_[producer].has_regions) {
      reach_bodies(producer, wanted);
    }
  }
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    if (nodes_[i] != 0) plan.new_nodes.push_back(static_cast<NodeId>(start.nodes + i));
  }
  std::sort(plan.new_constants.begin(), plan.new_constants.end());
}

}  // namespace graft
