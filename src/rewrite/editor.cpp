#include "rewrite/editor.hpp"

#include <algorithm>

namespace graft {

bool Editor::begin(const Rewrite& rewrite) {
  for (Observer* observer : observers_) {
    if (!observer->allow(rewrite)) return false;
  }
  rewrite_ = &rewrite;
  changes_.created.clear();
  changes_.rewired.clear();
  changes_.recounted.clear();
  ++context_.edits;
  return true;
}

void Editor::finish() {
  erase_orphans();
  for (Observer* observer : observers_) observer->finished(*rewrite_);
  for (const ValueId constant : erased_constants_) graph_.release_constant(constant);
  erased_constants_.clear();
  context_.start = graph_.mark();  // nothing before this is a draft to roll back
  update_facts();
}

bool Editor::commit(Rewrite rewrite, Plan& plan, Duplicates* duplicates) {
  rewrite.sources = plan.sources;
  // Inference can fail in a declaration's expression, so it comes before the first edit.
  for (const NodeId node : plan.new_nodes) {
    if (graph_[node].result_count > 0) context_.facts.type(graph_.result(node));
  }
  if (!begin(rewrite)) return false;
  for (const Replacement& entry : plan.replacements) {
    if (graph_[entry.to].life == Life::draft && graph_.constant(entry.to) == nullptr) {
      context_.facts.adopt(entry.to, graph_.type(entry.from));
    }
  }
  const Origin origin{rewrite.rule, plan.sources};
  create_constants(plan, duplicates, origin);
  for (const NodeId node : plan.new_nodes)
    create_node(node, graph_[plan.sources.front()].position, origin);
  for (const Replacement& entry : plan.replacements) {
    if (graph_[entry.to].life == Life::live) replace(entry.from, entry.to);
  }
  for (std::size_t i = 0; i < plan.root_count; ++i) {
    const NodeId root = plan.sources[i];
    if (graph_[root].life == Life::live && is_unused(root)) erase_node(root);
    // A root that was rewritten to itself may match again, with other nodes.
    if (graph_[root].life == Life::live) changes_.rewired.push_back(root);
  }
  finish();
  return true;
}

bool Editor::remove_dead(Rewrite rewrite, NodeId node) {
  rewrite.sources = {&node, 1};
  if (!begin(rewrite)) return false;
  erase_node(node);
  finish();
  return true;
}

bool Editor::remove_constant(Rewrite rewrite, ValueId constant, ValueId twin) {
  if (!begin(rewrite)) return false;
  if (twin != ValueId::none) replace(constant, twin);
  erase_constant(constant);
  finish();
  return true;
}

void Editor::create_constants(Plan& plan, Duplicates* duplicates, const Origin& origin) {
  reused_.clear();
  for (const ValueId constant : plan.new_constants) {
    const ValueId twin = duplicates != nullptr ? duplicates->find_constant(constant) : constant;
    const auto needs_own = [&](const Replacement& entry) {
      return entry.from == twin || (entry.to == constant && graph_[entry.from].output_count > 0);
    };
    const bool is_body_output = graph_[constant].region != context_.home;
    if (twin != constant && !is_body_output &&
        std::none_of(plan.replacements.begin(), plan.replacements.end(), needs_own)) {
      reused_.push_back({constant, twin});
      graph_.release_constant(constant);
      continue;
    }
    graph_.activate(constant);
    host_.create_constant(constant, origin);
    for (Observer* observer : observers_) observer->constant_created(*rewrite_, constant);
  }
  if (reused_.empty()) return;
  const auto reuse = [this](ValueId value) {
    const auto found =
        std::partition_point(reused_.begin(), reused_.end(),
                             [value](const Replacement& entry) { return entry.from < value; });
    return found != reused_.end() && found->from == value ? found->to : value;
  };
  for (Replacement& entry : plan.replacements) entry.to = reuse(entry.to);
  for (const NodeId node : plan.new_nodes) {
    for (std::uint32_t i = 0; i < graph_[node].operand_count; ++i) {
      graph_.set_operand(node, i, reuse(graph_.operands(node)[i]));
    }
  }
}

void Editor::create_node(NodeId node, std::uint32_t position, const Origin& origin) {
  graph_.activate(node, position);
  cycles_.add(node);
  const auto operands = graph_.operands(node);
  changes_.recounted.insert(changes_.recounted.end(), operands.begin(), operands.end());
  if (graph_[node].op == OpId::none) return;
  context_.operators.import_domain(node);
  host_.create_node(node, origin);
  changes_.created.push_back(node);
  for (Observer* observer : observers_) observer->node_created(*rewrite_, node);
}

void Editor::replace(ValueId from, ValueId to) {
  const bool improves = context_.facts.improves(from, to);
  const std::size_t first = changes_.rewired.size();
  for (UseId use = graph_[from].first_use; use != UseId::none; use = graph_.next_use(use)) {
    changes_.rewired.push_back(graph_.user(use));
  }
  host_.replace(from, to);
  graph_.replace_uses(from, to);
  changes_.recounted.push_back(to);
  for (const NodeId user : std::span(changes_.rewired).subspan(first)) {
    cycles_.update(user, to);
    if (improves) better_informed_.push_back(user);
  }
  for (Observer* observer : observers_) observer->value_replaced(*rewrite_, from, to);
}

bool Editor::is_unused(NodeId node) const {
  for (std::uint32_t i = 0; i < graph_[node].result_count; ++i) {
    if (graph_[graph_.result(node, i)].use_count > 0) return false;
  }
  return true;
}

bool Editor::is_dead(NodeId node) const {
  const Node& record = graph_[node];
  return record.life == Life::live && !record.has_effects && record.result_count > 0 &&
         is_unused(node);
}

void Editor::erase_node(NodeId node) {
  if (graph_[node].has_regions) {
    for (const RegionId body : graph_.bodies(node)) {
      if (graph_[body].owner == node) erase_body(body);
    }
  }
  if (graph_[node].op != OpId::none) {
    for (Observer* observer : observers_) observer->node_erased(*rewrite_, node);
    host_.erase_node(node);
  }
  graph_.erase(node);
  const auto operands = graph_.operands(node);
  orphans_.insert(orphans_.end(), operands.begin(), operands.end());
}

void Editor::erase_body(RegionId body) {
  const std::vector<NodeId> nodes = graph_.sorted_nodes(body);
  if (graph_[body].sink != NodeId::none) erase_node(graph_[body].sink);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) erase_node(*node);
  for (const ValueId constant : graph_[body].constants) {
    if (graph_[constant].life == Life::live) erase_constant(constant);
  }
}

void Editor::erase_constant(ValueId constant) {
  for (Observer* observer : observers_) observer->constant_erased(*rewrite_, constant);
  host_.erase_constant(constant);
  graph_.erase(constant);
  erased_constants_.push_back(constant);
}

void Editor::erase_orphans() {
  while (!orphans_.empty()) {
    const ValueId value = orphans_.back();
    orphans_.pop_back();
    if (value == ValueId::none || graph_[value].life != Life::live) continue;
    const NodeId producer = graph_[value].producer;
    const bool is_orphan = graph_[value].use_count == 0;
    if (is_orphan && producer != NodeId::none && is_dead(producer)) {
      erase_node(producer);
    } else if (is_orphan && producer == NodeId::none && graph_.constant(value) != nullptr) {
      erase_constant(value);
    } else {
      changes_.recounted.push_back(value);
    }
  }
}

void Editor::update_facts() {
  refined_.clear();
  for (const NodeId node : std::exchange(better_informed_, {})) {
    if (graph_[node].life == Life::live) context_.facts.update(node, refined_);
  }
  for (const ValueId value : refined_) {
    changes_.rewired.push_back(graph_[value].producer);
    for (UseId use = graph_[value].first_use; use != UseId::none; use = graph_.next_use(use)) {
      changes_.rewired.push_back(graph_.user(use));
    }
  }
}

}  // namespace graft
