#include "rewrite/ordering.hpp"

#include <algorithm>

namespace graft {
namespace {

using Kind = Objection::Kind;

bool accesses_memory(const Node& node) { return node.has_effects || node.reads; }

template <class Items, class Item>
bool holds(const Items& items, Item item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

}  // namespace

bool Ordering::Earlier::operator()(NodeId a, NodeId b) const {
  const auto place = [this](NodeId node) {
    return std::pair((*graph)[node].region, graph->block(node));
  };
  return place(a) != place(b) ? place(a) < place(b) : graph->precedes(a, b);
}

Ordering::Ordering(Context& context)
    : context_(context),
      graph_(context.graph),
      dominators_(graph_),
      declares_effects_(std::any_of(context.program.operators.begin(),
                                    context.program.operators.end(),
                                    [](const OperatorDeclaration& op) {
                                      return op.has(Trait::reads) || op.has(Trait::writes);
                                    })),
      writes_(Earlier{&graph_}),
      accesses_(Earlier{&graph_}) {
  if (declares_effects_) graph_.keep_order();
  if (!graph_.is_ordered()) return;
  for (std::uint32_t id = 0; id < graph_.node_count(); ++id) {
    if (!graph_.is_operation(NodeId{id})) continue;
    const Node& node = graph_[NodeId{id}];
    if (node.has_effects) writing_operators_.insert(node.op);
    if (node.reads) reading_operators_.insert(node.op);
    mark(NodeId{id});
  }
  for (std::uint32_t id = 0; id < graph_.node_count(); ++id) {
    if (graph_.is_operation(NodeId{id})) add(NodeId{id});
  }
}

// Where operators declare their effects, one that is not declared may have any.
void Ordering::mark(NodeId node) {
  const Node record = graph_[node];
  if (record.is_phi) {
    phi_operators_.insert(record.op);
    nodes_after_phis_.try_emplace(graph_.block(node));
    return;
  }
  const Operator& op = context_.operators.of(node);
  const bool is_constant =
      record.result_count == 1 && graph_.constant(graph_.result(node)) != nullptr;
  const bool is_unknown = op.declaration == nullptr && declares_effects_ && !is_constant;
  const bool writes =
      record.has_effects || record.result_count == 0 || is_unknown || op.has(Trait::writes);
  const bool reads = record.reads || op.has(Trait::reads);
  // A node does whatever its bodies do.
  for (; node != NodeId::none; node = graph_[graph_[node].region].owner) {
    if (writes) graph_.set_has_effects(node);
    if (reads) graph_.set_reads(node);
    if (record.life == Life::draft) break;
  }
}

void Ordering::add(NodeId node) {
  if (graph_[node].has_effects) writes_.insert(node);
  if (accesses_memory(graph_[node])) accesses_.insert(node);
  const auto block = nodes_after_phis_.find(graph_.block(node));
  if (block != nodes_after_phis_.end() && !graph_[node].is_phi) block->second.push_back(node);
}

// What only the host knew of a node passes to each new one of its operator, and to what takes its
// place.
void Ordering::mark_new_nodes(const Plan& plan, std::span<const MatchedNode> matched) {
  const auto inherit = [this](NodeId node, const Node& old) {
    if (old.has_effects) graph_.set_has_effects(node);
    if (old.reads) graph_.set_reads(node);
  };
  for (const Replacement& entry : plan.replacements) {
    const NodeId old = graph_[entry.from].producer, now = graph_[entry.to].producer;
    const Operator& op = context_.operators.of(old);
    const bool is_declared = op.has(Trait::reads) || op.has(Trait::writes);
    if (!is_declared && now != NodeId::none && graph_[now].life == Life::draft)
      inherit(now, graph_[old]);
  }
  for (const NodeId node : plan.new_nodes) {
    if (graph_[node].op == OpId::none) continue;
    mark(node);
    if (writing_operators_.contains(graph_[node].op)) graph_.set_has_effects(node);
    if (reading_operators_.contains(graph_[node].op)) graph_.set_reads(node);
    for (const MatchedNode& entry : matched) {
      if (graph_[entry.node].op == graph_[node].op) inherit(node, graph_[entry.node]);
    }
    if (!graph_[node].has_regions) continue;
    for (const RegionId body : graph_.bodies(node)) {
      for (const NodeId inner : graph_[body].nodes) inherit(node, graph_[inner]);
      for (const NodeId inner : plan.new_nodes) {
        if (graph_[inner].region == body) inherit(node, graph_[inner]);
      }
    }
  }
}

// The node of `region` that `node` is or lies within, if there is one.
NodeId Ordering::lifted(NodeId node, RegionId region) const {
  while (node != NodeId::none && graph_[node].region != region)
    node = graph_[graph_[node].region].owner;
  return node;
}

bool Ordering::dominates(NodeId a, NodeId b) const {
  b = lifted(b, graph_[a].region);
  if (b == NodeId::none) return false;
  return graph_.block(a) == graph_.block(b)
             ? graph_.precedes(a, b)
             : dominators_.dominates(graph_.block(a), graph_.block(b));
}

bool Ordering::is_available(ValueId value, NodeId at) const {
  if (graph_[value].producer != NodeId::none) return dominates(graph_[value].producer, at);
  if (graph_.block(value) == BlockId::none) return true;
  at = lifted(at, graph_[value].region);
  return at != NodeId::none && dominators_.dominates(graph_.block(value), graph_.block(at));
}

NodeId Ordering::last_write(NodeId node) {
  for (auto next = writes_.lower_bound(node); next != writes_.begin();) {
    const NodeId write = *--next;
    if (graph_[write].region != graph_[node].region || graph_.block(write) != graph_.block(node))
      break;
    if (graph_[write].life == Life::live) return write;
    next = writes_.erase(next);
  }
  return NodeId::none;
}

NodeId Ordering::after_phis(NodeId phi) {
  NodeId first = NodeId::none;
  for (const NodeId node : nodes_after_phis_[graph_.block(phi)]) {
    if (graph_[node].life != Life::live) continue;
    if (first == NodeId::none || graph_.precedes(node, first)) first = node;
  }
  return first;
}

std::optional<Objection> Ordering::place(Plan& plan, std::span<const MatchedNode> matched,
                                         std::span<const ValueId> referenced) {
  mark_new_nodes(plan, matched);
  for (const NodeId node : plan.new_nodes) {
    if (phi_operators_.contains(graph_[node].op)) context_.refuse("a rule cannot build a phi");
  }
  std::optional<Objection> first;
  for (const NodeId root : plan.removed) {
    plan.before = graph_[root].is_phi && !plan.new_nodes.empty() ? after_phis(root) : root;
    if (plan.before == NodeId::none) context_.refuse("the block has no place after its phis");
    auto objection = check_place(plan, root, referenced);
    if (!objection) objection = check_effects(plan, matched, referenced);
    if (!objection) return std::nullopt;
    if (!first) first = objection;
  }
  // Removing a node anywhere between may clear the way.
  context_.reads_beyond_pattern = true;
  return first;
}

std::optional<Objection> Ordering::check_place(const Plan& plan, NodeId root,
                                               std::span<const ValueId> referenced) const {
  for (const NodeId node : plan.new_nodes) {
    for (const ValueId old : graph_.operands(node)) {
      if (old == ValueId::none || !holds(referenced, old)) continue;
      const ValueId operand =
          plan.replacement_of(old) != ValueId::none ? plan.replacement_of(old) : old;
      if (graph_[operand].life == Life::draft || !is_available(operand, root) ||
          (graph_[root].is_phi && graph_.block(operand) == graph_.block(root))) {
        return Objection{Kind::not_dominated, operand, ValueId::none, root};
      }
    }
  }
  for (const Replacement& entry : plan.replacements) {
    const NodeId old = graph_[entry.from].producer;
    const bool is_new = graph_[entry.to].life == Life::draft;
    if (is_new && graph_[entry.to].producer == NodeId::none) continue;
    const auto reaches = [&](NodeId user) {
      return is_new ? user == root || dominates(root, user) : is_available(entry.to, user);
    };
    // Work in another block might run where it did not, and trap.
    const bool is_beside =
        graph_.block(old) == (is_new ? graph_.block(root) : graph_.block(entry.to));
    if (reaches(old) && (is_beside || !is_new) && !(is_beside && graph_[old].is_phi && !is_new))
      continue;
    if (!is_beside || graph_[old].is_phi)
      return Objection{Kind::not_dominated, entry.to, ValueId::none, old};
    // The new value comes later in the block, so it still reaches every user outside it.
    for (UseId use = graph_[entry.from].first_use; use != UseId::none; use = graph_.next_use(use)) {
      const NodeId user = graph_.user(use);
      if (graph_[user].is_phi || graph_[user].op == OpId::none || reaches(user)) continue;
      if (!holds(plan.removed, user))
        return Objection{Kind::not_dominated, entry.to, ValueId::none, user};
    }
  }
  return std::nullopt;
}

// A rule sees its reads and writes as if they followed one another, so nothing else that could
// matter to them may lie between.
std::optional<Objection> Ordering::check_effects(const Plan& plan,
                                                 std::span<const MatchedNode> matched,
                                                 std::span<const ValueId> referenced) const {
  const auto roots = std::span(plan.sources).first(plan.root_count);
  const auto writes = [this](NodeId node) { return graph_[node].has_effects; };
  const auto accesses = [this](NodeId node) { return accesses_memory(graph_[node]); };
  const bool builds_write = std::any_of(plan.new_nodes.begin(), plan.new_nodes.end(), writes);
  const bool builds_access = std::any_of(plan.new_nodes.begin(), plan.new_nodes.end(), accesses);
  Accesses involved(Earlier{&graph_});
  for (const MatchedNode& entry : matched) {
    if (graph_[entry.node].life != Life::live || !accesses(entry.node)) continue;
    involved.insert(entry.node);
    const bool stays_unused = writes(entry.node) && !holds(roots, entry.node) &&
                              !holds(referenced, graph_.result(entry.node));
    if (builds_write && stays_unused)
      return Objection{Kind::repeats_effect, ValueId::none, ValueId::none, entry.node};
  }
  if (builds_access) involved.insert(plan.before);
  if (involved.size() < 2) return std::nullopt;
  const NodeId first = *involved.begin(), last = *involved.rbegin();
  if (graph_[first].region != graph_[last].region || graph_.block(first) != graph_.block(last)) {
    return Objection{Kind::other_block, ValueId::none, ValueId::none, first};
  }
  NodeId previous = NodeId::none;
  for (const NodeId root : roots) {
    if (!accesses(root)) continue;
    if (previous != NodeId::none && graph_.precedes(root, previous))
      return Objection{Kind::out_of_order, ValueId::none, ValueId::none, root};
    previous = root;
  }
  const Accesses& barriers =
      builds_write || std::any_of(plan.removed.begin(), plan.removed.end(), writes) ? accesses_
                                                                                    : writes_;
  for (auto next = barriers.upper_bound(first);
       next != barriers.end() && Earlier{&graph_}(*next, last); ++next) {
    const bool goes =
        holds(plan.removed, *next) ||
        (!writes(*next) && holds(std::span(plan.sources).subspan(plan.root_count), *next));
    if (graph_[*next].life != Life::live || (involved.contains(*next) && (!builds_access || goes)))
      continue;
    return Objection{Kind::crosses_effect, ValueId::none, ValueId::none, *next};
  }
  return std::nullopt;
}

}  // namespace graft
