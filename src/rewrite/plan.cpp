#include "rewrite/plan.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace graft {
namespace {

std::string who_uses(const Context& context, NodeId user) {
  if (user == NodeId::none) return "is used by the replacement";
  if (context.graph[user].op == OpId::none) return "is an output of the graph";
  return fmt::format("is also used by `{}`", printable(context.host.node_name(user)));
}

}  // namespace

// The planner lists the replacements in the order of their old values.
ValueId Plan::replacement_of(ValueId value) const {
  const auto found =
      std::partition_point(replacements.begin(), replacements.end(),
                           [value](const Replacement& entry) { return entry.from < value; });
  return found != replacements.end() && found->from == value ? found->to : ValueId::none;
}

bool shapes_differ(DimTable& dims, const ValueType& old, const ValueType& now) {
  using enum ValueType::Kind;
  if (old.kind != unknown && now.kind != unknown && old.kind != now.kind) return true;
  if (!old.shape || !now.shape || old.shape.begin() == now.shape.begin()) return false;
  return !std::equal(old.shape.begin(), old.shape.end(), now.shape.begin(), now.shape.end(),
                     [&](Dim a, Dim b) { return a == b || dims.equal(a, b) != Truth::no; });
}

std::string describe(Context& context, const Objection& objection) {
  const auto user = [&] { return printable(context.host.node_name(objection.user)); };
  const auto name = [&] { return printable(context.host.value_name(objection.value)); };
  const auto type = [&](ValueId value) {
    return printable(text(context.facts.type(value), context.dims));
  };
  switch (objection.kind) {
    case Objection::Kind::unknown:
      return "the replacement needs a fact that is unknown";
    case Objection::Kind::outside_user:
      return fmt::format("`{}` {}", name(), who_uses(context, objection.user));
    case Objection::Kind::other_output:
      return fmt::format("the root's other output `{}` {}, and is not replaced", name(),
                         who_uses(context, objection.user));
    case Objection::Kind::body_in_use:
      return "a subgraph would belong to two nodes";
    case Objection::Kind::cycle:
      return fmt::format("the replacement of `{}` would depend on itself, which is a cycle",
                         name());
    case Objection::Kind::wrong_shape:
      return fmt::format("the replacement has another shape: `{}` is {}, and would become {}",
                         name(), type(objection.value), type(objection.other));
    case Objection::Kind::wrong_type:
      return fmt::format(
          "the replacement's type cannot be cast to the old one: `{}` is {}, and would become {}",
          name(), type(objection.value), type(objection.other));
    case Objection::Kind::invalid: {
      const NodeId node = context.graph[objection.value].producer;
      return fmt::format("the replacement's {} can never run: {}",
                         printable(context.operators.of(node).name.name),
                         printable(context.facts.fault(node)));
    }
    case Objection::Kind::not_dominated:
      return fmt::format("{} would not be computed yet on every path to `{}`",
                         context.graph[objection.value].life == Life::live ? "`" + name() + "`"
                                                                           : "the replacement",
                         user());
    case Objection::Kind::other_block:
      return fmt::format("`{}` reads or writes in another block than the rest of the rewrite",
                         user());
    case Objection::Kind::out_of_order:
      return fmt::format(
          "`{}` runs before an earlier root, and roots that read or write match in the order "
          "written",
          user());
    case Objection::Kind::crosses_effect:
      return fmt::format("`{}` {} between the reads and writes of the rewrite", user(),
                         context.graph[objection.user].has_effects ? "writes" : "reads");
    case Objection::Kind::repeats_effect:
      return fmt::format(
          "`{}` would stay and write, and so would the replacement: make it a root, and erase it",
          user());
    case Objection::Kind::not_selected:
      return fmt::format("`{}` is not among the nodes that rules may touch", user());
    case Objection::Kind::denied:
      return fmt::format("the target does not allow the replacement's {}",
                         printable(context.operators.of(objection.user).name.name));
    default:
      return "the rewrite would leave the same structure";
  }
}

}  // namespace graft
