// Nodes as rules see them: in their operator's newest form, whatever the model's opset.
#pragma once

#include "interp/context.hpp"

namespace graft {

struct NamedValue {
  std::uint32_t parameter = no_index;  // no_index if the operator does not declare it
  std::string_view name;
  Value value;
};

/// An operator with its arguments: a call in a rule, or a node that was read.
// NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates
struct Invocation {
  Operator* op = nullptr;
  bool own_meaning = false;  // it means what the model's opset says, not what the newest does
  Values inputs;
  SmallVector<NamedValue, 4> attributes;
  std::uint32_t result_count = 1;

  /// What was given for a parameter, or none.
  Value given(std::uint32_t parameter) const;
  /// Sets an input or attribute; none removes it.
  void set(const NamedValue& argument);
};

Value literal_value(const Program& program, const Literal& literal);
Value attribute_value(Context& context, const Attribute::Payload& payload, AttributeType type);

inline Form form_of(Context& context, NodeId node) { return context.operators.form(node); }
/// How rules hold a node: by its first result, or by itself if it has none.
inline Value handle_of(const Graph& graph, NodeId node) {
  return graph[node].result_count > 0 ? Value::of(graph.result(node)) : Value::of(node);
}
/// The node that gives a value, or that a handle stands for. None for anything else.
inline NodeId producer_of(const Context& context, Value value) {
  if (value.is_graph()) return context.graph[value.id()].producer;
  return value.is(Value::Kind::node) ? value.as_node() : NodeId::none;
}
/// Without the absent ones at the end.
Values inputs_of(Context& context, NodeId node);
/// None if it is absent.
Value input_of(Context& context, NodeId node, std::uint32_t position);
Value parameter_of(Context& context, NodeId node, std::uint32_t parameter);
/// The input or attribute of that name; if absent, its default unless `raw`, or else none.
Value named_of(Context& context, NodeId node, std::string_view name, bool raw);
Invocation invocation_of(Context& context, NodeId node);
/// As Invocation::given, but a variadic parameter is the list of its inputs.
Value argument_of(Context& context, const Invocation& call, std::uint32_t parameter);

/// Runs an expression of the declaration behind `form`. Unknown if it cannot be told.
Value evaluate_for(Context& context, const Invocation& call, const Form& form, ExprId expression);
/// What a parameter is when `form` leaves it out: none if it has no default. Maybe unknown.
Value default_of(Context& context, const Invocation& call, const Form& form,
                 std::uint32_t parameter);
Value default_of(Context& context, NodeId node, std::uint32_t parameter);
/// Whether leaving `value` out of `form` would change nothing.
Truth is_default(Context& context, const Invocation& call, const Form& form,
                 std::uint32_t parameter, Value value);
/// Whether `form` means what the newest does, for these arguments.
Truth agrees(Context& context, const Invocation& call, const Form& form);
/// The rank in which a node's axes count.
std::optional<int> axis_rank(Context& context, NodeId node);

}  // namespace graft
