#include "rewrite/same_structure.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "interp/node_view.hpp"

namespace graft {
namespace {

bool is_default_for(Context& context, NodeId node, std::uint32_t parameter, Value value) {
  const Form form = form_of(context, node);
  return form && parameter != no_index &&
         is_default(context, invocation_of(context, node), form, parameter, value) == Truth::yes;
}

// Each attribute of `a` is in `b` too, or is the default there.
bool has_attributes_of(Context& context, NodeId b, NodeId a, bool ignore_bodies) {
  const Form form = form_of(context, a);
  for (const Attribute& attribute : copied(context.graph.attributes(a))) {
    context.spend_on_items(context.graph[b].attribute_count);
    if (ignore_bodies && std::holds_alternative<RegionId>(attribute.value)) continue;
    if (const Attribute* twin = find_attribute(context.graph.attributes(b), attribute.name)) {
      if (!identical(attribute.value, twin->value)) return false;
      continue;
    }
    const std::uint32_t parameter = context.operators.parameter_stored_as(form, attribute.name);
    if (parameter == no_index ||
        !is_default_for(context, b, parameter, parameter_of(context, a, parameter))) {
      return false;
    }
  }
  return true;
}

class Comparison {
 public:
  explicit Comparison(Context& context) : context_(context), graph_(context.graph) {}

  Likeness run(const Plan& plan) {
    // The roots that go without a value in their place meet the new nodes without results, in
    // order.
    auto effect = plan.effects.begin();
    for (const NodeId root : plan.removed) {
      bool is_replaced = false;
      for (std::uint32_t i = 0; i < graph_[root].result_count && !is_replaced; ++i)
        is_replaced = plan.replacement_of(graph_.result(root, i)) != ValueId::none;
      if (is_replaced) continue;
      if (effect == plan.effects.end() || graph_[root].op != graph_[*effect].op ||
          !same_node(root, *effect++))
        return Likeness::different;
    }
    if (effect != plan.effects.end()) return Likeness::different;
    for (const Replacement& entry : plan.replacements) {
      // Turning a Constant node into a plain constant is a change, where the host has those.
      const bool is_stored = graph_[entry.to].producer == NodeId::none;
      const bool is_fresh = graph_[entry.to].life == Life::draft;
      if (!is_fresh || (is_stored && !graph_[graph_[entry.from].region].constants_are_nodes)) {
        return Likeness::different;
      }
      pending_.push_back({entry.from, entry.to, ValueId::none});
    }
    while (!pending_.empty()) {
      const Pair pair = pending_.back();
      pending_.pop_back();
      kept_by_ = pair.kept_by;
      if (!same_value(pair.from, pair.to)) return Likeness::different;
    }
    return is_commuted_ ? Likeness::commuted : Likeness::same;
  }

 private:
  struct Pair {
    ValueId from, to;
    ValueId kept_by;  // `from` or what reads it, if that has other users
  };

  void push(ValueId old, ValueId now) {
    const bool is_shared = old != ValueId::none && graph_[old].use_count > 1;
    pending_.push_back({old, now, kept_by_ == ValueId::none && is_shared ? old : kept_by_});
  }

  // As far as can be told without looking at operands.
  bool looks_alike(ValueId old, ValueId now) const {
    if (old == now) return true;
    if (old == ValueId::none || now == ValueId::none) return false;
    const Tensor* old_tensor = graph_.constant(old);
    const Tensor* new_tensor = graph_.constant(now);
    if (old_tensor != nullptr && new_tensor != nullptr) return identical(*old_tensor, *new_tensor);
    const NodeId a = graph_[old].producer, b = graph_[now].producer;
    return graph_[now].life == Life::draft && a != NodeId::none && b != NodeId::none &&
           graph_[a].op == graph_[b].op && graph_[a].opset == graph_[b].opset &&
           graph_[a].result_count == graph_[b].result_count &&
           graph_.result_position(old) == graph_.result_position(now);
  }

  // Two operands of one operator, as in `x[0] * x[3]`, are often told apart by their constants.
  bool may_pair(ValueId old, ValueId now) const {
    if (!looks_alike(old, now)) return false;
    if (old == now || graph_.constant(now) != nullptr) return true;
    const auto before = graph_.operands(graph_[old].producer);
    const auto after = graph_.operands(graph_[now].producer);
    const auto is_constant = [&](ValueId value) {
      return value != ValueId::none && graph_.constant(value) != nullptr;
    };
    for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
      if (is_constant(before[i]) && is_constant(after[i]) && !looks_alike(before[i], after[i]))
        return false;
    }
    return true;
  }

  bool same_value(ValueId old, ValueId now) {
    if (!looks_alike(old, now)) return false;
    if (old == now || graph_.constant(now) != nullptr) return true;
    return same_node(graph_[old].producer, graph_[now].producer);
  }

  bool same_node(NodeId a, NodeId b) {
    const auto [twin, is_new] = twins_.try_emplace(index_of(b), a);
    if (!is_new) return twin->second == a;
    return same_attributes(context_, a, b) && push_operands(a, b);
  }

  bool push_operands(NodeId a, NodeId b) {
    const auto old = copied(graph_.operands(a)), now = copied(graph_.operands(b));
    const Form form = form_of(context_, a);
    if (form && form->commutative && old.size() == 2 && now.size() == 2 &&
        !(may_pair(old[0], now[0]) && may_pair(old[1], now[1]))) {
      // A commuted copy of a node that stays is only a duplicate.
      is_commuted_ |= kept_by_ == ValueId::none;
      if (kept_by_ != ValueId::none) context_.watched.push_back(kept_by_);
      push(old[0], now[1]);
      push(old[1], now[0]);
      return true;
    }
    for (std::size_t i = 0; i < std::max(old.size(), now.size()); ++i) {
      const ValueId before = i < old.size() ? old[i] : ValueId::none;
      const ValueId after = i < now.size() ? now[i] : ValueId::none;
      if (!spells_default(context_, a, i, after)) push(before, after);
    }
    return true;
  }

  Context& context_;
  const Graph& graph_;
  SmallVector<Pair> pending_;
  boost::unordered_flat_map<std::uint32_t, NodeId> twins_;
  bool is_commuted_ = false;
  ValueId kept_by_ = ValueId::none;  // of the pair in hand
};

}  // namespace

Likeness compare_structure(Context& context, const Plan& plan) {
  return Comparison(context).run(plan);
}

bool same_attributes(Context& context, NodeId a, NodeId b, bool ignore_bodies) {
  return has_attributes_of(context, b, a, ignore_bodies) &&
         has_attributes_of(context, a, b, ignore_bodies);
}

bool spells_default(Context& context, NodeId node, std::size_t position, ValueId value) {
  const auto operands = context.graph.operands(node);
  const bool is_absent = position >= operands.size() || operands[position] == ValueId::none;
  const bool is_single = position < context.operators.of(node).input_count;
  return is_absent && is_single && value != ValueId::none && form_of(context, node).is_direct &&
         is_default_for(context, node, context.operators.of(node).parameter_at(position),
                        Value::of(value));
}

}  // namespace graft
