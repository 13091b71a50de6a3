#include "rewrite/planner.hpp"

#include <algorithm>
#include <unordered_map>

#include <graft/target.hpp>
#include "interp/convert.hpp"
#include "interp/interpreter.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"
#include "rewrite/same_structure.hpp"

namespace graft {
namespace {

using Kind = Objection::Kind;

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

Planner::Planner(Context& context, const RunOptions& options)
    : context_(context),
      graph_(context.graph),
      cycles_(context.graph),
      ordering_(context),
      may_touch_(options.may_touch),
      drafts_(context) {
  const Pack& target = options.target != nullptr ? *options.target : context.pack;
  if (!has_target(target)) return;
  target_.emplace(target, context.host, &context.facts);
  if (options.target != nullptr)
    context.target_name = target.program()[target.program().target_blocks[0].name];
}

std::optional<Objection> Planner::plan_match(const Match& match) {
  constexpr std::uint64_t steps_per_plan = 20;
  context_.range = match.rule.rewrite_range;
  context_.spend(steps_per_plan + match.nodes.size());
  plan_.clear();
  plan_.sources.assign(match.roots.begin(), match.roots.end());
  if (auto objection = replace_roots(match)) return objection;
  context_.range = match.rule.rewrite_range;
  if (auto objection = check(match.nodes)) return objection;
  if (auto objection = check_validity()) return objection;
  return check_target();
}

std::optional<Objection> Planner::replace_roots(const Match& match) {
  Frame frame(match.registers);
  const auto rewrites = part(context_.program.indices, match.rule.rewrites);
  const auto named = part(context_.program.indices, match.rule.named_results);
  std::optional<std::span<const Value>> all;
  if (match.rule.has_siblings) {
    const Value values = evaluate(context_, frame, rewrites[0], match.roots.size());
    context_.range = match.rule.rewrite_range;
    if (values.is_unknown()) return Objection{Kind::unknown};
    all = values.is_list() ? values.items() : context_.list({values}).items();
    if (all->size() != match.roots.size())
      context_.fail("the rule has matched {} roots, but rewrites to {} values", match.roots.size(),
                    all->size());
  }
  for (std::size_t i = 0; i < match.roots.size(); ++i) {
    const NodeId root = match.roots[i];
    const Value replacement =
        all ? (*all)[i]
            : evaluate(context_, frame, rewrites[i], std::max(graph_[root].result_count, 1U));
    if (!all) context_.range = context_.program.expressions[rewrites[i]].range;
    const std::size_t count = plan_.replacements.size();
    if (auto objection = replace_root(root, replacement, all ? 1 : named[i])) return objection;
    if (plan_.replacements.size() > count) plan_.removed.push_back(root);
  }
  return std::nullopt;
}

std::optional<Objection> Planner::check_target() {
  if (!target_) return std::nullopt;
  const auto allows = [this](NodeId node) { return target_->allows(node); };
  const auto denied = std::find_if_not(plan_.new_nodes.begin(), plan_.new_nodes.end(), allows);
  if (denied == plan_.new_nodes.end() ||
      !std::all_of(plan_.sources.begin(), plan_.sources.end(), allows))
    return std::nullopt;
  return Objection{Kind::denied, ValueId::none, ValueId::none, *denied};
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
  if (!plan_.replacements.empty()) plan_.removed.push_back(node);
  return check({});
}

// Takes `erase` and the nodes without results out of a replacement. Unset if nothing else is in it.
Value Planner::take_effects(NodeId root, Value replacement) {
  const auto is_node = [](Value item) { return item.is(Value::Kind::node); };
  const auto items =
      replacement.is_list() ? replacement.items() : std::span<const Value>(&replacement, 1);
  if (graph_[root].result_count > 0 && std::none_of(items.begin(), items.end(), is_node))
    return replacement;
  if (items.size() == 1 && items[0].same_bits(Value::of(root))) return {};
  Values values;
  for (const Value item : items) {
    const bool is_new = is_node(item) && item.as_node() != NodeId::none &&
                        graph_[item.as_node()].life == Life::draft;
    if (is_new) {
      plan_.effects.push_back(item.as_node());
    } else if (!is_node(item) && graph_[root].result_count > 0) {
      values.push_back(item);
    } else if (!item.same_bits(Value::of(NodeId::none))) {
      context_.fail(
          "this root can be replaced by itself, by new nodes without results or by 'erase', not by "
          "{}",
          kind_name(item));
    }
  }
  if (values.empty()) plan_.removed.push_back(root);
  return values.empty() ? Value() : context_.list(view(values)).with(Value::results);
}

// Bit N of `named` says whether result N is replaced.
std::optional<Objection> Planner::replace_root(NodeId root, Value replacement,
                                               std::uint32_t named) {
  if (replacement.is_unknown()) return Objection{Kind::unknown};
  replacement = take_effects(root, replacement);
  if (replacement.is(Value::Kind::unset)) return std::nullopt;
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
    } else if (!item.is_none() && (named >> std::min(i, 31U) & 1) != 0) {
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
  const bool is_typed =
      now.kind != ValueType::Kind::unknown && old.kind != ValueType::Kind::unknown;
  if (is_typed && old.host_type != now.host_type) return Objection{Kind::wrong_type, from, to};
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
    if (context_.reads_users && !graph_.encloses(graph_[value].region, context_.home)) {
      context_.refuse("the replacement uses a value that exists only inside another subgraph");
    }
  }
  if (const ValueId through = cycles_.find(plan_, drafts_.referenced, context_.reads_users);
      through != ValueId::none) {
    return Objection{Kind::cycle, through};
  }
  if (auto objection = check_users(matched)) return objection;
  for (const NodeId node : plan_.sources) {
    if (!may_touch(node)) return Objection{Kind::not_selected, ValueId::none, ValueId::none, node};
  }
  return graph_.is_ordered() ? ordering_.place(plan_, matched, drafts_.referenced) : std::nullopt;
}

// Makes each target final, and one that the host accepts.
std::optional<Objection> Planner::settle_targets() {
  for (Replacement& replacement : plan_.replacements) {
    for (std::size_t hops = 0; plan_.replacement_of(replacement.to) != ValueId::none; ++hops) {
      if (hops == plan_.replacements.size()) return Objection{Kind::cycle, replacement.from};
      replacement.to = plan_.replacement_of(replacement.to);
    }
  }
  // For each target, a value that it already stands for: an output, if there is one.
  std::unordered_map<ValueId, ValueId> taken;
  const auto is_output = [this](ValueId value) { return graph_[value].output_count > 0; };
  const auto must_differ = [&](ValueId a, ValueId b) {
    return (is_output(a) && is_output(b)) || !context_.host.can_replace(a, b) ||
           !context_.host.can_replace(b, a);
  };
  for (Replacement& replacement : plan_.replacements) {
    const auto earlier = taken.find(replacement.to);
    const bool is_taken = earlier != taken.end() && must_differ(earlier->second, replacement.from);
    if (is_taken || !context_.host.can_replace(replacement.from, replacement.to)) {
      const Scoped computes(context_.computes, false);
      replacement.to = emit(context_, Primitive::identity, {Value::of(replacement.to)}).id();
    }
    if (&replacement == &plan_.replacements.back()) break;
    ValueId& held = taken.try_emplace(replacement.to, replacement.from).first->second;
    if (is_output(replacement.from)) held = replacement.from;
  }
  return std::nullopt;
}

std::optional<Objection> Planner::check_structure() {
  // `a + b` to `a + b` is refused in one operand order, and must not fire in the other.
  const Likeness likeness = compare_structure(context_, plan_);
  if (likeness == Likeness::different || (likeness == Likeness::commuted && !is_in_final_form_)) {
    return std::nullopt;
  }
  is_in_final_form_ = true;
  return Objection{Kind::same_structure};
}

void Planner::collect_drafts() {
  // A node is built for a value that nothing uses only if the whole root was unused.
  const auto is_unused = [&](const Replacement& entry) {
    const NodeId now = graph_[entry.to].producer;
    const bool writes = graph_.is_ordered() &&
                        (graph_[graph_[entry.from].producer].has_effects ||
                         (now != NodeId::none && context_.operators.of(now).has(Trait::writes)));
    return graph_[entry.from].use_count == 0 && !writes;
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
void Planner::keep(NodeId node) {
  for (pending_.clear();; pending_.pop_back()) {
    if (node != NodeId::none && role(node) == inner) {
      role(node) = kept;
      const auto operands = graph_.operands(node);
      pending_.insert(pending_.end(), operands.begin(), operands.end());
    }
    if (pending_.empty()) return;
    node = pending_.back() == ValueId::none ? NodeId::none : graph_[pending_.back()].producer;
  }
}

std::optional<Objection> Planner::check_users(std::span<const MatchedNode> matched) {
  const auto roots = std::span(plan_.sources).first(plan_.root_count);
  for (const MatchedNode& entry : matched) role(entry.node) = inner;
  // A root that is rewritten to itself is like any other node of the match that stays.
  for (const NodeId node : roots) role(node) = inner;
  for (const NodeId node : plan_.removed) role(node) = root;
  for (const NodeId node : roots) keep(node);
  for (const MatchedNode& entry : matched) {
    if (entry.shared || graph_[entry.node].life == Life::draft) keep(entry.node);
  }
  for (const ValueId value : drafts_.referenced) keep(graph_[value].producer);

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
