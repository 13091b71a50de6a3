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

std::string describe(Context& context, const Objection& objection) {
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
    default:
      return "the rewrite would leave the same structure";
  }
}

}  // namespace graft
