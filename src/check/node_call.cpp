#include "check/node_call.hpp"

#include <algorithm>

#include "check/rounding.hpp"
#include "interp/invoke.hpp"

namespace graft::check {

NodeCall::NodeCall(Context& context, NodeId node, std::span<const Tensor> operands, bool is_wide)
    : context_(context), invocation_(invocation_of(context, node)), form_(form_of(context, node)) {
  const auto ids = context.graph.operands(node);
  for (std::size_t i = 0; i < invocation_.inputs.size(); ++i) {
    Value& input = invocation_.inputs[i];
    if (input.is_graph()) {
      const auto position = std::find(ids.begin(), ids.end(), input.id()) - ids.begin();
      input = Value::of(&operands[form_.is_direct ? i : position]);
    } else if (is_wide && input.is_tensor()) {
      input = context.hold(converted(input.as_tensor(), DType::f64));
    }
    operands_.push_back({input.is_tensor(), {}, context.known_tensor(input)});
  }
  for (Attribute attribute : context.graph.attributes(node)) {
    const std::uint32_t parameter = context.operators.parameter_stored_as(form_, attribute.name);
    if (parameter < invocation_.op->input_count) continue;
    const Value value = parameter == no_index ? Value::none() : invocation_.given(parameter);
    if (is_wide && value.is(Value::Kind::dtype) && is_real(value.as_dtype())) {
      attribute.value = static_cast<std::int64_t>(DType::f64);
    } else if (is_wide && value.is(Value::Kind::tensor)) {
      attribute.value = converted(value.as_tensor(), DType::f64);
    }
    attributes_.push_back(std::move(attribute));
  }
  // A definition also sees the types that are left to their defaults.
  for (std::uint32_t i = invocation_.op->input_count; is_wide && i < form_.placements.size(); ++i) {
    if (form_.placements[i].kind != Placement::Kind::attribute ||
        form_.placements[i].type != AttributeType::dtype) {
      continue;
    }
    const Value given = invocation_.given(i);
    const Value type = given.is_none() ? default_of(context, invocation_, form_, i) : given;
    if (!type.is(Value::Kind::dtype) || !is_real(type.as_dtype())) continue;
    invocation_.set(
        {i, context.program[invocation_.op->parameters[i].name], Value::of(DType::f64)});
  }
}

Call NodeCall::call() {
  return {invocation_.op->id, form_ ? form_->since : 0, view(operands_), view(attributes_),
          invocation_.result_count};
}

bool NodeCall::compute(Computation& computation, std::span<Tensor> results) {
  if (!form_) return false;
  if (context_.host.compute(call(), computation, results)) return true;
  if (invocation_.op->declaration->definition == no_index) return false;
  const Scoped folding(context_.is_folding, false);
  const Scoped computing(context_.computes, true);
  Values values;
  try {
    if (!graft::compute(context_, invocation_, values)) return false;
  } catch (const Error&) {
    return false;  // it ran into a limit
  }
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = values[i].as_tensor();
  return true;
}

std::vector<ValueType> NodeCall::infer(std::string& fault) {
  for (Operand& operand : operands_) {
    if (operand.present) operand.type = context_.facts.type_of(*operand.tensor);
  }
  std::vector<ValueType> types(invocation_.result_count);
  Call typed = call();
  typed.fault = &fault;
  context_.host.infer(typed, types);
  return types;
}

}  // namespace graft::check
