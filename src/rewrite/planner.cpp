#include "rewrite/planner.hpp"

#include <algorithm>

#include "interp/convert.hpp"
#include "interp/interpreter.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"
#include "rewrite/same_structure.hpp"

namespace graft {
namespace {

using Kind = Objection::Kind;

bool shapes_differ(DimTable& dims, const ValueType& old, const ValueType& now) {
  using enum ValueType::Kind;
  if (old.kind != unknown && now.kind != unknown && old.kind != now.kind) return true;
  if (!old.shape || !now.shape || old.shape.begin() == now.shape.begin()) return false;
  return !std::equal(old.shape.begin(), old.shape.end(), now.shape.begin(), now.shape.end(),
                     [&](Dim a, Dim b) { return a == b || dims.equal(a, b) != Truth::no; });
}

// Plain values take the old value's type, if that is of their category or a higher one.
Value as_tensor_like(Context& context, Value replacement, const ValueType& old) {
  const bool is_sequence =
      old.kind == ValueType::Kind::sequence || replacement.noted_dtype() != DType::unknown;
  if (replacement.is_list() && is_sequence) return to_sequence(context, replacement, old.dtype);
  if (replacement.is_tensor()) return replacement;
  if (!replacement.is_list() && !is_weak(replacement) && !replacement.is(Value::Kind::opaque)) {
    context.fail("a replacement must be a tensor, a number or a list, not {}",
                 kind_name(replacement));
  }
  if (old.dtype == DType::unknown) return Value::unknown();
  const bool fits = plain_category(context, replacement) <= category(old.dtype);
  return to_tensor(context, replacement, fits ? old.dtype : DType::unknown);
}

}  // namespace

Planner::Planner(Context& context)
    : context_(context), graph_(context.graph), cycles_(context.graph), drafts_(context) {}

std::optional<Objection> Planner::plan_match(const Match& match) {
  constexpr std::uint64_t steps_per_plan = 20;
  context_.range = match.rule.rewrite_range;
  context_.spend(steps_per_plan + match.nodes.size());
  plan_.clear();
  plan_.sources.assign(match.roots.begin(), match.roots.end());
  Frame frame(match.registers);
  const auto rewrites = part(context_.program.indices, match.rule.rewrites);
  for (std::size_t i = 0; i < rewrites.size(); ++i) {
    const NodeId root = match.roots[i];
    const Value replacement = evaluate(context_, frame, rewrites[i], graph_[root].result_count);
    context_.range = context_.program.expressions[rewrites[i]].range;
    if (auto objection = replace_root(root, replacement)) return objection;
  }
  context_.range = match.rule.rewrite_range;
  const auto objection = check(match.nodes);
  return objection ? objection : check_validity();
}

// A node that can never run may stand in a branch that is never taken, and can be rewritten there.
std::optional<Objection> Planner::check_validity() {
  const auto is_invalid = [this](NodeId node) { return !context_.facts.fault(node).empty(); };
  const auto is_new_fault = [&](NodeId node) {
    return graph_[node].region == context_.home && is_invalid(node);
  };
  const auto found = std::find_if(plan_.new_nodes.begin(), plan_.new_nodes.end(), is_new_fault);
  if (found == plan_.new_nodes.end() ||
      std::any_of(plan_.sources.begin(), plan_.sources.end(), is_invalid)) {
    return std::nullopt;
  }
  return Objection{Kind::invalid, graph_.result(*found)};
}

std::optional<Objection> Planner::plan_results(NodeId node, std::span<const ValueId> results) {
  start_rule();
  plan_.clear();
  plan_.sources.push_back(node);
  for (std::uint32_t i = 0; i < results.size() && i < graph_[node].result_count; ++i) {
    const ValueId from = graph_.result(node, i);
    if (!graph_[from].omitted && results[i] != ValueId::none)
      plan_.replacements.push_back({from, results[i]});
  }
  return check({});
}

std::optional<Objection> Planner::replace_root(NodeId root, Value replacement) {
  const std::uint32_t count = graph_[root].result_count;
  // Going by the operator lets one list serve a node with any number of its optional outputs.
  const auto may_have_several = [&] {
    Operator& op = context_.operators.of(root);
    return count > 1 || (op.declaration != nullptr && possible_results(context_, op, 2) > 1);
  };
  const bool is_each = replacement.is_list() &&
                       (replacement.has(Value::results) ||
                        (may_have_several() && replacement.noted_dtype() == DType::unknown &&
                         std::any_of(replacement.items().begin(), replacement.items().end(),
                                     [](Value item) { return item.is_tensor(); })));
  if (!is_each) return replace(graph_.result(root), replacement);
  for (std::uint32_t i = 0; i < count && i < replacement.items().size(); ++i) {
    const ValueId from = graph_.result(root, i);
    const Value item = replacement.items()[i];
    if (graph_[from].omitted) {
      // The same call again must not gain a result, which can change what it does.
      const bool is_draft = item.is_graph() && graph_[item.id()].life == Life::draft;
      if (is_draft && replacement.has(Value::results)) graph_.set_omitted(item.id());
    } else if (!item.is_none()) {
      if (auto objection = replace(from, item)) return objection;
    }
  }
  return std::nullopt;
}

std::optional<Objection> Planner::replace(ValueId from, Value replacement) {
  if (replacement.is_unknown()) return Objection{Kind::unknown};
  const ValueType old = context_.facts.type(from);
  replacement = as_tensor_like(context_, replacement, old);
  if (replacement.is_unknown()) return Objection{Kind::unknown};
  ValueId to = to_graph(context_, replacement);
  const ValueType now = context_.facts.type(to);
  if (shapes_differ(context_.dims, old, now)) return Objection{Kind::wrong_shape, from, to};
  if (old.dtype != now.dtype && old.dtype != DType::unknown && now.dtype != DType::unknown) {
    if (category(now.dtype) > category(old.dtype) || category(old.dtype) == Category::other ||
        now.kind == ValueType::Kind::sequence) {
      return Objection{Kind::wrong_type, from, to};
    }
    to = to_graph(context_, cast(context_, Value::of(to), old.dtype));
  }
  if (to != from) plan_.replacements.push_back({from, to});
  return std::nullopt;
}

std::optional<Objection> Planner::check(std::span<const MatchedNode> matched) {
  plan_.root_count = plan_.sources.size();
  std::sort(plan_.replacements.begin(), plan_.replacements.end(),
            [](const Replacement& a, const Replacement& b) { return a.from < b.from; });
  if (auto objection = settle_targets()) return objection;
  if (auto objection = check_structure()) return objection;
  collect_drafts();
  for (const ValueId value : drafts_.referenced) {
    if (context_.has_looked_down && !graph_.encloses(graph_[value].region, context_.home)) {
      context_.refuse("the replacement uses a value that exists only inside another subgraph");
    }
  }
  if (const ValueId through = cycles_.find(plan_, drafts_.referenced, context_.has_looked_down);
      through != ValueId::none) {
    return Objection{Kind::cycle, through};
  }
  return check_users(matched);
}

// Makes each target final, and one that the host accepts.
std::optional<Objection> Planner::settle_targets() {
  for (Replacement& replacement : plan_.replacements) {
    for (std::size_t hops = 0; plan_.replacement_of(replacement.to) != ValueId::none; ++hops) {
      if (hops == plan_.replacements.size()) return Objection{Kind::cycle, replacement.from};
      replacement.to = plan_.replacement_of(replacement.to);
    }
  }
  pending_.clear();  // the values that already stand for an output
  for (Replacement& replacement : plan_.replacements) {
    const bool is_output = graph_[replacement.from].output_count > 0;
    const bool is_taken =
        is_output && std::find(pending_.begin(), pending_.end(), replacement.to) != pending_.end();
    if (is_taken || !context_.host.can_replace(replacement.from, replacement.to)) {
      const Scoped computes(context_.computes, false);
      replacement.to = emit(context_, Word::Identity, {Value::of(replacement.to)}).id();
    }
    if (is_output) pending_.push_back(replacement.to);
  }
  return std::nullopt;
}

std::optional<Objection> Planner::check_structure() {
  // `a + b` to `a + b` is refused in one operand order, and must not fire in the other.
  const Likeness likeness = compare_structure(context_, plan_.replacements);
  if (likeness == Likeness::different || (likeness == Likeness::commuted && !is_in_final_form_)) {
    return std::nullopt;
  }
  is_in_final_form_ = true;
  return Objection{Kind::same_structure};
}

void Planner::collect_drafts() {
  // A node is built for a value that nothing uses only if the whole root was unused.
  const auto is_unused = [&](const Replacement& entry) {
    return graph_[entry.from].use_count == 0;
  };
  const bool all_unused =
      std::all_of(plan_.replacements.begin(), plan_.replacements.end(), is_unused);
  pending_.clear();
  for (const Replacement& entry : plan_.replacements) {
    if (all_unused || !is_unused(entry)) pending_.push_back(entry.to);
  }
  drafts_.collect(pending_, plan_);
}

Planner::Role& Planner::role(NodeId node) {
  if (roles_.size() <= index_of(node)) roles_.resize(graph_.node_count());
  return roles_[index_of(node)];
}

// A matched node stays if something that stays needs it.
void Planner::keep(ValueId value) {
  pending_.assign(1, value);
  while (!pending_.empty()) {
    const ValueId needed = pending_.back();
    pending_.pop_back();
    const NodeId producer = needed == ValueId::none ? NodeId::none : graph_[needed].producer;
    if (producer == NodeId::none || role(producer) != inner) continue;
    role(producer) = kept;
    const auto operands = graph_.operands(producer);
    pending_.insert(pending_.end(), operands.begin(), operands.end());
  }
}

std::optional<Objection> Planner::check_users(std::span<const MatchedNode> matched) {
  const auto roots = std::span(plan_.sources).first(plan_.root_count);
  for (const MatchedNode& entry : matched) role(entry.node) = inner;
  // A root that is rewritten to itself is like any other node of the match that stays.
  for (const NodeId node : roots) role(node) = inner;
  for (const Replacement& entry : plan_.replacements) role(graph_[entry.from].producer) = root;
  for (const NodeId node : roots) keep(graph_.result(node));
  for (const MatchedNode& entry : matched) {
    if (entry.shared || graph_[entry.node].life == Life::draft) keep(graph_.result(entry.node));
  }
  for (const ValueId value : drafts_.referenced) keep(value);

  std::optional<Objection> objection;
  std::sort(drafts_.moved_bodies.begin(), drafts_.moved_bodies.end());
  for (std::size_t i = 0; i < drafts_.moved_bodies.size(); ++i) {
    const Role owner = role(graph_[drafts_.moved_bodies[i]].owner);
    const bool is_repeated = i > 0 && drafts_.moved_bodies[i] == drafts_.moved_bodies[i - 1];
    if (is_repeated || owner == outside || owner == kept) objection = Objection{Kind::body_in_use};
  }
  for (std::size_t i = 0; i < plan_.root_count && !objection; ++i)
    objection = check_dropped(plan_.sources[i]);
  for (std::size_t i = 0; i < matched.size() && !objection; ++i) {
    if (role(matched[i].node) == inner) objection = check_dropped(matched[i].node);
  }
  for (const NodeId node : roots) role(node) = outside;
  for (const MatchedNode& entry : matched) {
    if (std::exchange(role(entry.node), outside) == inner) plan_.sources.push_back(entry.node);
  }
  return objection;
}

std::optional<Objection> Planner::check_dropped(NodeId node) {
  if (role(node) == kept) return std::nullopt;
  const Kind kind = role(node) == root ? Kind::other_output : Kind::outside_user;
  for (std::uint32_t i = 0; i < graph_[node].result_count; ++i) {
    const ValueId value = graph_.result(node, i);
    if (plan_.replacement_of(value) != ValueId::none) continue;
    for (UseId use = graph_[value].first_use; use != UseId::none; use = graph_.next_use(use)) {
      const NodeId user = graph_.user(use);
      if (role(user) == inner || role(user) == root) continue;
      context_.watched.push_back(value);
      return Objection{kind, value, ValueId::none, user};
    }
    if (kind == Kind::other_output &&
        std::find(drafts_.referenced.begin(), drafts_.referenced.end(), value) !=
            drafts_.referenced.end()) {
      return Objection{kind, value};
    }
  }
  return std::nullopt;
}

}  // namespace graft
