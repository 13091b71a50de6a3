#include "ir/transaction.hpp"

#include <algorithm>

namespace graft {

bool has_unused_results(const Graph& graph, NodeId node) {
  for (std::uint32_t i = 0; i < graph[node].result_count; ++i) {
    if (graph[graph.result(node, i)].use_count > 0) return false;
  }
  return true;
}

bool is_dead(const Graph& graph, NodeId node) {
  const Node& record = graph[node];
  return record.life == Life::live && !record.has_effects && record.result_count > 0 &&
         has_unused_results(graph, node);
}

bool Transaction::begin(const Rewrite& rewrite, bool can_be_vetoed, NodeId before) {
  for (Observer* observer : observers_) {
    if (!observer->allow(rewrite) && can_be_vetoed) return false;
  }
  if (before == NodeId::none && !rewrite.sources.empty()) before = rewrite.sources.front();
  rewrite_ = rewrite;
  origin_ = {rewrite.rule, rewrite.sources, before};
  changes_.created.clear();
  changes_.rewired.clear();
  changes_.recounted.clear();
  return true;
}

void Transaction::commit() {
  erase_orphans();
  for (Observer* observer : observers_) observer->finished(rewrite_);
  for (const ValueId constant : erased_constants_) graph_.release_constant(constant);
  erased_constants_.clear();
}

void Transaction::create_constant(ValueId draft) {
  graph_.activate(draft);
  host_.create_constant(draft, origin_);
  for (Observer* observer : observers_) observer->constant_created(rewrite_, draft);
}

void Transaction::create_node(NodeId draft) {
  if (origin_.before != NodeId::none) {
    graph_.insert(draft, origin_.before);
  } else {
    graph_.activate(draft, index_of(draft));
  }
  const auto operands = graph_.operands(draft);
  changes_.recounted.insert(changes_.recounted.end(), operands.begin(), operands.end());
  if (graph_[draft].op == OpId::none) return;
  host_.create_node(draft, origin_);
  changes_.created.push_back(draft);
  for (Observer* observer : observers_) observer->node_created(rewrite_, draft);
}

ValueId Transaction::add_constant(RegionId region, Tensor tensor) {
  const ValueId constant = graph_.add_constant(region, std::move(tensor), Life::draft);
  create_constant(constant);
  return constant;
}

ValueId Transaction::add_input(RegionId region, const ValueType& type) {
  const ValueId input = graph_.add_draft_input(region, type);
  create_input(input);
  return input;
}

void Transaction::create_input(ValueId draft) {
  std::vector<ValueId> inputs = graph_[graph_[draft].region].inputs;
  inputs.push_back(draft);
  graph_.set_inputs(graph_[draft].region, inputs);
  for (Observer* observer : observers_) observer->input_created(rewrite_, draft);
}

void Transaction::replace(ValueId from, ValueId to) {
  for (UseId use = graph_[from].first_use; use != UseId::none; use = graph_.next_use(use)) {
    changes_.rewired.push_back(graph_.user(use));
  }
  host_.replace(from, to);
  graph_.replace_uses(from, to);
  changes_.recounted.push_back(to);
  for (Observer* observer : observers_) observer->value_replaced(rewrite_, from, to);
}

void Transaction::set_inputs(RegionId region, std::span<const ValueId> inputs) {
  const std::vector<ValueId> old = graph_[region].inputs;
  graph_.set_inputs(region, inputs);
  for (const ValueId input : old) {
    if (graph_[input].life == Life::live) continue;
    for (Observer* observer : observers_) observer->input_erased(rewrite_, input);
  }
}

void Transaction::set_outputs(RegionId region, std::span<const ValueId> outputs) {
  const auto old = graph_.outputs(region);
  orphans_.insert(orphans_.end(), old.begin(), old.end());
  graph_.set_outputs(region, outputs);
}

void Transaction::erase_node(NodeId node) {
  if (graph_[node].has_regions) {
    for (const RegionId body : graph_.bodies(node)) {
      if (graph_[body].owner == node) erase_body(body);
    }
  }
  if (graph_[node].op != OpId::none) {
    for (Observer* observer : observers_) observer->node_erased(rewrite_, node);
    host_.erase_node(node);
  }
  graph_.erase(node);
  const auto operands = graph_.operands(node);
  orphans_.insert(orphans_.end(), operands.begin(), operands.end());
}

void Transaction::erase_body(RegionId body) {
  const std::vector<NodeId> nodes = graph_.sorted_nodes(body);
  if (graph_[body].sink != NodeId::none) erase_node(graph_[body].sink);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) erase_node(*node);
  for (const ValueId constant : graph_[body].constants) {
    if (graph_[constant].life == Life::live) erase_constant(constant);
  }
}

void Transaction::erase_constant(ValueId constant) {
  for (Observer* observer : observers_) observer->constant_erased(rewrite_, constant);
  host_.erase_constant(constant);
  graph_.erase(constant);
  erased_constants_.push_back(constant);
}

void Transaction::erase_dead(RegionId region) {
  const std::vector<NodeId> nodes = graph_.sorted_nodes(region);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (is_dead(graph_, *node)) erase_node(*node);
  }
  const std::vector<ValueId>& constants = graph_[region].constants;
  orphans_.insert(orphans_.end(), constants.begin(), constants.end());
  erase_orphans();
}

void Transaction::erase_orphans() {
  while (!orphans_.empty()) {
    const ValueId value = orphans_.back();
    orphans_.pop_back();
    if (value == ValueId::none || graph_[value].life != Life::live) continue;
    const NodeId producer = graph_[value].producer;
    const bool is_orphan = graph_[value].use_count == 0;
    if (is_orphan && producer != NodeId::none && is_dead(graph_, producer)) {
      erase_node(producer);
    } else if (is_orphan && producer == NodeId::none && graph_.constant(value) != nullptr) {
      erase_constant(value);
    } else {
      changes_.recounted.push_back(value);
    }
  }
}

}  // namespace graft
