#include "interp/infer.hpp"

#include "compile/compile.hpp"
#include "interp/context.hpp"
#include "interp/interpreter.hpp"

namespace graft {

void infer_types(const Pack& pack, Host& host) { Context(pack, host).facts.complete(); }

std::optional<InvalidNode> first_invalid_node(const Pack& pack, Host& host) {
  Context context(pack, host);
  for (const NodeId node : context.graph.sorted_nodes(RegionId{0})) {
    context.begin(RegionId{0});
    const std::string_view fault = context.facts.fault(node);
    if (!fault.empty()) return InvalidNode{node, std::string(fault)};
  }
  return std::nullopt;
}

Argument evaluate(const Dialect& dialect, Host& host, std::string_view expression) {
  const Pack pack = compile_expression(dialect, expression);
  Context context(pack, host);
  context.begin(RegionId{0});
  try {
    const Value value = call_function(context, context.program.functions.size() - 1, {});
    if (value.is_unknown() || context.is_staged(value))
      context.fail("this value cannot be computed");
    Argument result = to_argument(context, value);
    context.roll_back();
    return result;
  } catch (const Refusal& refusal) {
    context.roll_back();
    context.fail(refusal.reason);
  } catch (const Error&) {
    context.roll_back();
    throw;
  }
}

}  // namespace graft
