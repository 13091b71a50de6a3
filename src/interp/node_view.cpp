#include "interp/node_view.hpp"

#include <algorithm>

#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/interpreter.hpp"

namespace graft {
namespace {

template <class T, class Convert>
Value list_of(Context& context, std::span<const T> items, Convert convert) {
  const std::span<Value> list = context.allocate(items.size());
  std::transform(items.begin(), items.end(), list.begin(), convert);
  return Value::list(list);
}

// Hosts keep float attributes in single precision, unless the number shows otherwise.
Value real_attribute(double number) {
  return Value::real(number, round_to(DType::f32, number) == number ? DType::f32 : DType::f64);
}

Value typed_integer(Value number, AttributeType type) {
  const std::int64_t code = number.as_integer();
  if (type == AttributeType::boolean) return Value::boolean(code != 0);
  const bool is_dtype = type == AttributeType::dtype && code > 0 && code < dtype_count;
  return is_dtype ? Value::of(static_cast<DType>(code)) : number;
}

// An input that an old opset holds as an attribute, or leaves to a default, is a tensor too.
Value as_input(Context& context, const Operator& op, std::uint32_t parameter, Value first_input,
               Value plain) {
  if (!plain.is_number() && !plain.is_list()) return plain;
  const Placement& placement = op.newest.placements[parameter];
  const bool follows_first = placement.type_variable != no_index && first_input.is_tensor() &&
                             placement.type_variable == op.newest.placements[0].type_variable;
  const DType type =
      follows_first ? context.dtype(first_input) : preferred_dtype(context, plain, placement.types);
  if (!is_arithmetic(type)) return Value::unknown();
  return plain_tensor(context, plain, type).value_or(Value::unknown());
}

ExprId default_expression(const Operator& op, const Form& form, std::uint32_t parameter) {
  const ExprId own = form.placements[parameter].default_value;
  return own != no_index ? own : op.newest.placements[parameter].default_value;
}

std::optional<Value> literal_default(const Context& context, const Operator& op, const Form& form,
                                     std::uint32_t parameter) {
  const ExprId id = default_expression(op, form, parameter);
  if (id == no_index) return Value::none();
  const Expr& expression = context.program.expressions[id];
  if (expression.kind != ExprKind::literal) return std::nullopt;
  const Value value = literal_value(context.program, context.program.literals[expression.a]);
  const AttributeType type = form.placements[parameter].type;
  if (type == AttributeType::real && value.is_number()) {
    return Value::real(round_to(DType::f32, value.as_real()), DType::f32);
  }
  return value.is_whole() ? typed_integer(value, type) : value;
}

}  // namespace

Value Invocation::given(std::uint32_t parameter) const {
  if (parameter < op->input_count) {
    return parameter < inputs.size() ? inputs[parameter] : Value::none();
  }
  for (const NamedValue& attribute : attributes) {
    if (attribute.parameter == parameter) return attribute.value;
  }
  return Value::none();
}

void Invocation::set(const NamedValue& argument) {
  if (argument.parameter < op->input_count) {
    if (inputs.size() <= argument.parameter) inputs.resize(argument.parameter + 1, Value::none());
    inputs[argument.parameter] = argument.value;
    return;
  }
  const auto old = std::find_if(attributes.begin(), attributes.end(), [&](const NamedValue& other) {
    return other.name == argument.name;
  });
  if (old != attributes.end()) attributes.erase(old);
  if (!argument.value.is_none()) attributes.push_back(argument);
}

Value literal_value(const Program& program, const Literal& literal) {
  switch (literal.kind) {
    case Literal::Kind::boolean:
      return Value::boolean(literal.integer != 0);
    case Literal::Kind::integer:
      return Value::of_wide(literal.is_large ? Wide{static_cast<std::uint64_t>(literal.integer)}
                                             : literal.integer)
          .value_or(Value());
    case Literal::Kind::host_type:
      return Value::host_type(program[literal.text]);
    case Literal::Kind::real:
      return Value::real(literal.real);
    case Literal::Kind::text:
      return Value::text(program[literal.text]);
    case Literal::Kind::dtype:
      return Value::of(literal.dtype);
    default:
      return Value::none();
  }
}

Value attribute_value(Context& context, const Attribute::Payload& payload, AttributeType type) {
  if (const auto* number = std::get_if<std::int64_t>(&payload)) {
    return typed_integer(Value::integer(*number), type);
  }
  if (const auto* numbers = std::get_if<std::span<const std::int64_t>>(&payload)) {
    return list_of(context, *numbers, Value::integer);
  }
  if (const auto* number = std::get_if<double>(&payload)) {
    return type == AttributeType::wide_real ? Value::real(*number) : real_attribute(*number);
  }
  if (const auto* text = std::get_if<std::string_view>(&payload)) {
    return type == AttributeType::dtype ? Value::host_type(*text) : Value::text(*text);
  }
  if (const auto* tensor = std::get_if<Tensor>(&payload)) return context.hold(*tensor);
  if (const auto* region = std::get_if<RegionId>(&payload)) return Value::of(*region);
  if (const auto* numbers = std::get_if<std::span<const double>>(&payload)) {
    return list_of(context, *numbers, real_attribute);
  }
  if (const auto* texts = std::get_if<std::span<const std::string_view>>(&payload)) {
    return list_of(context, *texts, Value::text);
  }
  return Value::of(std::get<Opaque>(payload));
}

Value parameter_of(Context& context, NodeId node, std::uint32_t parameter) {
  const Graph& graph = context.graph;
  Operator& op = context.operators.of(node);
  const Placement& placement = form_of(context, node).placements[parameter];
  const auto operands = graph.operands(node);
  if (placement.kind == Placement::Kind::input) {
    return placement.position < operands.size() ? Value::of(operands[placement.position])
                                                : Value::none();
  }
  if (placement.kind == Placement::Kind::missing) return Value::none();
  const Attribute* found = find_attribute(graph.attributes(node), context.program[placement.name]);
  if (found == nullptr) return Value::none();
  Value value = attribute_value(context, found->value, placement.type);
  if (parameter >= op.input_count) return value;
  // As an input, a count such as TopK's is a list of one; only an axis stays a scalar.
  if (value.is_whole() && !op.parameters[parameter].is_axis) value = context.list({value});
  return as_input(context, op, parameter, operands.empty() ? Value::none() : Value::of(operands[0]),
                  value);
}

Value input_of(Context& context, NodeId node, std::uint32_t position) {
  if (!form_of(context, node).is_direct) {
    const bool is_declared = position < context.operators.of(node).input_count;
    return is_declared ? parameter_of(context, node, position) : Value::none();
  }
  const auto operands = context.graph.operands(node);
  return position < operands.size() ? Value::of(operands[position]) : Value::none();
}

Values inputs_of(Context& context, NodeId node) {
  Values inputs;
  if (form_of(context, node).is_direct) {
    for (const ValueId operand : context.graph.operands(node)) inputs.push_back(Value::of(operand));
  } else {
    const std::uint32_t count = context.operators.of(node).input_count;
    for (std::uint32_t i = 0; i < count; ++i) inputs.push_back(parameter_of(context, node, i));
  }
  while (!inputs.empty() && inputs.back().is_none()) inputs.pop_back();
  return inputs;
}

Invocation invocation_of(Context& context, NodeId node) {
  Operator& op = context.operators.of(node);
  const Form form = form_of(context, node);
  Invocation call{&op, true, inputs_of(context, node), {}, context.graph[node].result_count};
  for (const Attribute& attribute : context.graph.attributes(node)) {
    const std::uint32_t parameter = context.operators.parameter_stored_as(form, attribute.name);
    if (parameter == no_index) {
      call.attributes.push_back({no_index, attribute.name,
                                 attribute_value(context, attribute.value, AttributeType::any)});
    } else if (parameter >= op.input_count) {
      call.attributes.push_back(
          {parameter, context.program[op.parameters[parameter].name],
           attribute_value(context, attribute.value, form.placements[parameter].type)});
    }
  }
  return call;
}

Value named_of(Context& context, NodeId node, std::string_view name, bool raw) {
  const std::uint32_t parameter =
      context.operators.parameter_named(context.operators.of(node), name);
  if (parameter == no_index || !form_of(context, node)) {
    const Attribute* found = find_attribute(context.graph.attributes(node), name);
    return found != nullptr ? attribute_value(context, found->value, AttributeType::any)
                            : Value::none();
  }
  const Value given = parameter_of(context, node, parameter);
  return given.is_none() && !raw ? default_of(context, node, parameter) : given;
}

Value argument_of(Context& context, const Invocation& call, std::uint32_t parameter) {
  const Operator& op = *call.op;
  if (parameter >= op.input_count || !op.newest.placements[parameter].variadic)
    return call.given(parameter);
  return context.list(
      view(call.inputs).subspan(std::min<std::size_t>(parameter, call.inputs.size())));
}

Value evaluate_for(Context& context, const Invocation& call, const Form& form, ExprId expression) {
  const Operator& op = *call.op;
  const auto count = static_cast<std::uint32_t>(op.parameters.size());
  Frame frame(context, std::max({form->slot_count, op.newest->slot_count, count + 1}));
  for (std::uint32_t i = 0; i < count; ++i) {
    Value value = argument_of(context, call, i);
    if (value.is_none() && i >= op.input_count) {
      value = literal_default(context, op, form, i).value_or(value);
    }
    frame.slots[i] = value.is(Value::Kind::opaque) ? Value::unknown() : value;
  }
  frame.slots[count] = Value::integer(call.result_count);
  const Scoped range(context.range, context.range);
  const Scoped computes(context.computes, true);
  const Scoped deeper(context.depth, context.depth + declaration_levels);
  try {
    return evaluate(context, frame, expression);
  } catch (const Refusal&) {
    return Value::unknown();
  } catch (const Error&) {
    // A declaration's expression holds for valid nodes, and says nothing of others.
    if (op.name.domain.empty() || op.declaration->is_borrowed) return Value::unknown();
    throw;
  }
}

Value default_of(Context& context, const Invocation& call, const Form& form,
                 std::uint32_t parameter) {
  const Operator& op = *call.op;
  const auto literal = literal_default(context, op, form, parameter);
  const Value value =
      literal ? *literal
              : evaluate_for(context, call, form, default_expression(op, form, parameter));
  return parameter < op.input_count ? as_input(context, op, parameter, call.given(0), value)
                                    : value;
}

Value default_of(Context& context, NodeId node, std::uint32_t parameter) {
  const Operator& op = context.operators.of(node);
  const Form form = form_of(context, node);
  if (parameter >= op.input_count) {
    if (const auto literal = literal_default(context, op, form, parameter)) return *literal;
  }
  return default_of(context, invocation_of(context, node), form, parameter);
}

Truth is_default(Context& context, const Invocation& call, const Form& form,
                 std::uint32_t parameter, Value value) {
  const Value usual = default_of(context, call, form, parameter);
  if (usual.is_none()) return value.is_none() ? Truth::yes : Truth::no;
  if (!call.op->parameters[parameter].is_axis || form->expanding || !call.given(0).is_tensor()) {
    return same_argument(context, value, usual);
  }
  return same_axes(context, value, usual, [&] { return context.rank(call.given(0)); });
}

Truth agrees(Context& context, const Invocation& call, const Form& form) {
  if (form->agrees == no_index) return Truth::yes;
  const Value verdict = evaluate_for(context, call, form, form->agrees);
  return context.is_staged(verdict) ? Truth::unknown : truth(context, verdict);
}

std::optional<int> axis_rank(Context& context, NodeId node) {
  const Form form = form_of(context, node);
  const Value subject =
      form && form->expanding ? Value::of(context.graph.result(node)) : input_of(context, node, 0);
  return subject.is_tensor() ? context.rank(subject) : std::nullopt;
}

}  // namespace graft
