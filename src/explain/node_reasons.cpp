// The reasons that need no instruction: a wrong operator, and the engine's guards.
#include "base/text.hpp"
#include "explain/lookup.hpp"
#include "explain/reasons.hpp"
#include "interp/convert.hpp"
#include "provenance/words.hpp"

namespace graft {

std::string thing(Context& context, Value value) {
  if (value.is(Value::Kind::node) && value.as_node() != NodeId::none)
    return node_title(context.host, value.as_node());
  if (value.is_none()) return "no input there";
  if (!value.is_graph()) return value_words(context, value);
  const std::string name = ticked(context.host.value_name(value.id()));
  if (context.known_tensor(value) != nullptr) return "the constant " + name;
  const NodeId node = producer_of(context, value);
  return node != NodeId::none ? node_title(context.host, node) : "the input " + name;
}

std::string value_words(Context& context, Value value) {
  std::string words = describe(context, value);
  if (!value.is_graph() || context.graph[value.id()].life != Life::live) return words;
  const std::string name = printable(context.host.value_name(value.id()));
  return fmt::format("`{}` ({})", name, std::string_view(words).substr(name.size() + 2));
}

Cause wrong_operator(Context& context, Value subject, std::span<const DispatchCase> wanted) {
  const Program& program = context.program;
  const NodeId node = producer_of(context, subject);
  const bool has_input = node != NodeId::none && context.graph[node].operand_count > 0;
  const NodeId behind =
      has_input ? producer_of(context, Value::of(context.graph.operands(node)[0])) : NodeId::none;
  std::vector<std::string> names;
  std::string hint;
  for (const DispatchCase& entry : wanted) {
    const OperatorDeclaration& op = program.operators[entry.op];
    names.push_back(printable(full_name({program[op.domain], program[op.name]})));
    // A node that only passes a value on, such as a cast, is a common thing to overlook.
    if (behind != NodeId::none && context.operators.of(behind).index == entry.op &&
        context.graph[node].operand_count == 1) {
      hint = ", with " + node_title(context.host, behind) + " just behind it";
    }
  }
  return {.message = fmt::format("expected {}, found {}{}", listed(names, "or"),
                                 thing(context, subject), hint),
          .nearness = hint.empty() ? Nearness::far : Nearness::same_kind,
          .node = node};
}

Cause cause_of(Context& context, const Match& match, const Objection& objection) {
  const Program& program = context.program;
  if (objection.kind == Objection::Kind::unknown) {
    Cause cause = unknown_fact(context, match, part(program.indices, match.rule.rewrites));
    cause.message = "the replacement cannot be built: " + cause.message;
    if (cause.source.range.source == no_index) cause.source.range = match.rule.rewrite_range;
    return cause;
  }
  Cause cause{describe(context, objection), Nearness::close, {match.rule.rewrite_range}};
  cause.has_details = objection.other != ValueId::none;
  // Any other root could be out of order, so that is the least near of the misses.
  if (objection.kind == Objection::Kind::out_of_order) cause.nearness = Nearness::same_kind;
  if (objection.kind != Objection::Kind::outside_user) return cause;
  const NodeId node = context.graph[objection.value].producer;
  cause.message += ", so " + node_title(context.host, node) +
                   " cannot be dropped: `shared` would match it and leave it there";
  for (std::uint32_t at = match.rule.code.first + match.rule.code.count;
       at-- > match.rule.code.first;) {
    const Instruction& in = program.code[at];
    if ((in.opcode == Opcode::node || in.opcode == Opcode::any_node) &&
        (in.flags & flag::shared) == 0 && program.code_sources[at].routine == no_index &&
        match.registers[in.a].same_bits(Value::of(node))) {
      cause.source = program.code_sources[at];
    }
  }
  return cause;
}

}  // namespace graft
