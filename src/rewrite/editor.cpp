#include "rewrite/editor.hpp"

#include <algorithm>

namespace graft {

void Editor::finish() {
  transaction_.commit();
  ++context_.edits;
  context_.start = graph_.mark();  // Nothing before this is a draft to roll back.
  update_facts();
}

bool Editor::commit(Rewrite rewrite, Plan& plan, Duplicates* duplicates) {
  rewrite.sources = plan.sources;
  // Inference can fail in a declaration's expression, so it comes before the first edit.
  for (const NodeId node : plan.new_nodes) {
    if (graph_[node].result_count > 0) context_.facts.type(graph_.result(node));
  }
  if (!transaction_.begin(rewrite, true, plan.before)) return false;
  for (const Replacement& entry : plan.replacements) {
    if (graph_[entry.to].life == Life::draft && graph_.constant(entry.to) == nullptr) {
      context_.facts.adopt(entry.to, graph_.type(entry.from));
    }
  }
  if (duplicates != nullptr) create_constants(plan, *duplicates);
  create_drafts(context_, plan, transaction_);
  for (const NodeId node : plan.new_nodes) {
    cycles_.add(node);
    ordering_.add(node);
  }
  for (const Replacement& entry : plan.replacements) {
    if (graph_[entry.to].life == Life::live) replace(entry.from, entry.to);
  }
  for (const NodeId root : plan.removed) {
    if (has_unused_results(graph_, root)) transaction_.erase_node(root);
  }
  for (std::size_t i = 0; i < plan.root_count; ++i) {
    const NodeId root = plan.sources[i];
    if (is_dead(graph_, root)) transaction_.erase_node(root);
    // A root that was rewritten to itself may match again, with other nodes.
    if (graph_[root].life == Life::live) transaction_.changes().rewired.push_back(root);
  }
  finish();
  return true;
}

bool Editor::remove_dead(Rewrite rewrite, NodeId node) {
  rewrite.sources = {&node, 1};
  if (!transaction_.begin(rewrite)) return false;
  transaction_.erase_node(node);
  finish();
  return true;
}

bool Editor::remove_constant(const Rewrite& rewrite, ValueId constant, ValueId twin) {
  if (!transaction_.begin(rewrite)) return false;
  if (twin != ValueId::none) replace(constant, twin);
  transaction_.erase_constant(constant);
  finish();
  return true;
}

// A constant that exists already is used in place of a new one.
void Editor::create_constants(Plan& plan, Duplicates& duplicates) {
  reused_.clear();
  for (const ValueId constant : plan.new_constants) {
    const ValueId twin = duplicates.find_constant(constant);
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
    transaction_.create_constant(constant);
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

void Editor::replace(ValueId from, ValueId to) {
  context_.memo.inherit(from, to);
  const bool improves = context_.facts.improves(from, to);
  const std::size_t first = changes().rewired.size();
  transaction_.replace(from, to);
  for (const NodeId user : std::span(changes().rewired).subspan(first)) {
    cycles_.update(user, to);
    if (improves) better_informed_.push_back(user);
  }
}

void Editor::update_facts() {
  std::vector<NodeId>& rewired = transaction_.changes().rewired;
  refined_.clear();
  for (const NodeId node : std::exchange(better_informed_, {})) {
    if (graph_[node].life == Life::live) context_.facts.update(node, refined_);
  }
  for (const ValueId value : refined_) {
    rewired.push_back(graph_[value].producer);
    for (UseId use = graph_[value].first_use; use != UseId::none; use = graph_.next_use(use)) {
      rewired.push_back(graph_.user(use));
    }
  }
}

}  // namespace graft
