#include "interp/invoke.hpp"

#include <algorithm>

#include "interp/convert.hpp"
#include "interp/interpreter.hpp"
#include "interp/materialize.hpp"
#include "program/traits.hpp"

namespace graft {
namespace {

using Kind = Value::Kind;
constexpr TypeSet tensor_types = 0xFFFF'FFFE, sequence_types = ~TypeSet{0} << 32;

const Placement* placement_at(const Operator& op, std::size_t position) {
  const std::uint32_t parameter = op.parameter_at(position);
  return parameter == no_index ? nullptr : &op.newest.placements[parameter];
}

bool is_typed(Value value) { return value.is_tensor() && !is_weak(value); }

// The type that another input forces on this one. Nothing if none does; it may be unknown.
std::optional<DType> forced_dtype(Context& context, const Invocation& call,
                                  const Placement& placement) {
  // Where a declaration says nothing of types, a number follows the first tensor.
  const bool is_untyped = placement.type_variable == no_index && placement.types == any_type;
  if (placement.type_variable == no_index && !is_untyped) return std::nullopt;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    context.spend();
    const Placement* other = placement_at(*call.op, i);
    if (is_untyped && context.element_type(call.inputs[i]).is(Kind::host_type)) continue;
    if (is_typed(call.inputs[i]) && other && other->type_variable == placement.type_variable) {
      return context.dtype(call.inputs[i]);
    }
  }
  return std::nullopt;
}

// With no tensor to follow, the numbers that share a type take one that holds them all.
DType free_dtype(Context& context, const Invocation& call, const Placement& placement, Value own) {
  context.spend_on_items(call.inputs.size());
  for (std::size_t i = 0; placement.type_variable != no_index && i < call.inputs.size(); ++i) {
    const Placement* other = placement_at(*call.op, i);
    const Value input = call.inputs[i];
    if (other && other->type_variable == placement.type_variable && !input.is_none() &&
        plain_category(context, input) > plain_category(context, own)) {
      own = input;
    }
  }
  return preferred_dtype(context, own, placement.types);
}

Value coerce(Context& context, const Invocation& call, std::size_t position) {
  const Value input = call.inputs[position];
  const Placement* placement = placement_at(*call.op, position);
  if (placement == nullptr) return to_tensor(context, input);
  if (has_trait(context.program, *call.op->declaration, "promoting")) {
    const Category kind = input.is_list() && input.items().empty() ? Category::integer
                                                                   : plain_category(context, input);
    return to_tensor(context, input,
                     kind == Category::floating ? DType::f64 : weak_dtype(context, kind));
  }
  const bool takes_tensors = (placement->types & tensor_types) != 0;
  const bool takes_sequences = (placement->types & sequence_types) != 0;
  const bool is_sequence = input.noted_dtype() != DType::unknown;
  if (input.is_list() && takes_sequences && (is_sequence || !takes_tensors)) {
    return to_sequence(context, input);
  }
  const auto forced = forced_dtype(context, call, *placement);
  if (forced == DType::unknown) return Value::unknown();
  const bool fits = forced && (placement->type_variable != no_index ||
                               plain_category(context, input) <= category(*forced));
  if (fits) return to_tensor(context, input, *forced);
  const auto items = input.is_list() ? input.items() : std::span<const Value>();
  if (std::any_of(items.begin(), items.end(), is_typed)) return to_tensor(context, input);
  return to_tensor(context, input, free_dtype(context, call, *placement, input));
}

// False if something is unknown.
bool coerce_inputs(Context& context, Invocation& call) {
  while (!call.inputs.empty() && call.inputs.back().is_none()) call.inputs.pop_back();
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.inputs[i].is_none() || is_typed(call.inputs[i])) continue;
    if (call.inputs[i].is_unknown()) return false;
    call.inputs[i] = as_weak(coerce(context, call, i), false);
    if (call.inputs[i].is_unknown()) return false;
  }
  return true;
}

// To rules, a sequence that is known is a list.
Value unpack_sequence(Context& context, Value value) {
  if (!value.is(Kind::tensor) || !value.as_tensor().is_sequence()) return value;
  const Tensor& sequence = value.as_tensor();
  const std::span<Value> items = context.allocate(sequence.items().size());
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = Value::of(&sequence.items()[i]);
  return Value::list(items).with_dtype(sequence.dtype());
}

}  // namespace

std::uint32_t possible_results(Context& context, Operator& op, std::uint32_t wanted) {
  const Form own = context.operators.form(op, context.region);
  // An older form may have more results than the newest, as BatchNormalization does.
  const Form form = own && own->results.count > op.newest->results.count ? own : op.newest;
  if (!form) return wanted;
  const auto results = part(context.program.results, form->results);
  if (results.empty()) return 0;
  std::uint32_t fewest = 1;
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    if (!results[i].optional) fewest = i + 1;
  }
  const bool is_open = results.back().variadic;
  return std::max(fewest, is_open ? wanted : std::min(wanted, form->results.count));
}

Values invoke(Context& context, Invocation& call) {
  constexpr std::uint64_t steps_per_call = 24, steps_per_input = 8;
  context.spend(steps_per_call + steps_per_input * call.inputs.size() + call.result_count);
  Values results;
  if (!coerce_inputs(context, call)) return results;
  const bool must_build =
      call.result_count == 0 || std::any_of(call.inputs.begin(), call.inputs.end(),
                                            [](Value input) { return input.has(Value::stored); });
  if (context.computes && !must_build && compute(context, call, results)) {
    for (Value& result : results) result = unpack_sequence(context, result);
    return results;
  }
  const NodeId node = build(context, call);
  if (node != NodeId::none && call.result_count == 0) results.push_back(Value::of(node));
  for (std::uint32_t i = 0; node != NodeId::none && i < call.result_count; ++i) {
    results.push_back(Value::of(context.graph.result(node, i)));
  }
  return results;
}

Value emit(Context& context, Primitive primitive, std::initializer_list<Value> arguments) {
  if (std::any_of(arguments.begin(), arguments.end(),
                  [](Value argument) { return argument.is_unknown(); }))
    return Value::unknown();
  const Lowering& lowering = context.operators.lowering(primitive);
  if (lowering.function != no_index) {
    const Scoped range(context.range, context.range),
        unknown(context.unknown_range, context.unknown_range);
    const Scoped blamed(context.lowered_range, context.lowered_range.source == no_index
                                                   ? context.range
                                                   : context.lowered_range);
    return call_function(context, lowering.function, {arguments.begin(), arguments.size()});
  }
  // The arguments are the operator's inputs, and then the attributes that it requires.
  Invocation call{lowering.op != no_index ? &context.operators.declared(lowering.op) : nullptr};
  const Value* next = arguments.begin();
  for (std::uint32_t i = 0;
       call.op != nullptr && i < call.op->parameters.size() && next != arguments.end(); ++i) {
    const Placement& placement = call.op->newest.placements[i];
    if (placement.variadic && next->is_list()) {
      call.inputs.insert(call.inputs.end(), next->items().begin(), next->items().end());
      ++next;
    } else if (placement.variadic) {
      call.inputs.insert(call.inputs.end(), std::exchange(next, arguments.end()), arguments.end());
    } else if (placement.kind == Placement::Kind::input ||
               (placement.kind == Placement::Kind::attribute && !placement.optional)) {
      call.set({i, context.program[call.op->parameters[i].name], *next++});
    }
  }
  if (next != arguments.end()) {
    context.fail("this needs the operator {} or a 'lower {}', which the host does not declare",
                 conventional_name(primitive),
                 primitive_signatures[static_cast<std::size_t>(primitive)].name);
  }
  const Values results = invoke(context, call);
  return results.empty() ? Value::unknown() : results.front();
}

}  // namespace graft
