// Runs expressions, statements and functions. Whatever is unknown makes its user unknown too.
#pragma once

#include <vector>

#include "interp/context.hpp"

namespace graft {

/// The variables of a rule or of one call.
class Frame {
 public:
  explicit Frame(std::span<Value> registers) : slots(registers) {}
  Frame(Context& context, std::size_t slot_count) : own_(slot_count) {
    context.spend();
    context.spend_on_items(slot_count);
    slots = {own_.data(), own_.size()};
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  std::span<Value> slots;
  /// A graph value when only the running model can tell.
  Value returned = Value::boolean(false);
  Value result;
  std::uint32_t wanted_results = 1;

 private:
  SmallVector<Value, 12> own_;
};

/// In `wanted_results`: the results are unpacked, so even a single one comes in a list.
inline constexpr std::uint32_t unpacking = 1U << 31;

/// An operator that gives the expression its value is built with `wanted_results`, if it can be.
Value evaluate(Context& context, Frame& frame, const Expr& expr, std::uint32_t wanted_results);
inline Value evaluate(Context& context, Frame& frame, ExprId id, std::uint32_t wanted_results = 1) {
  const Expr& expr = context.program.expressions[id];
  if (expr.kind != ExprKind::slot) return evaluate(context, frame, expr, wanted_results);
  Value& variable = frame.slots[expr.a];
  if (variable.has(Value::owned)) variable = variable.with(Value::owned, false);
  return variable;
}
/// For a caller that keeps no part of a list's storage, which then stays its variable's own.
inline Value peek(Context& context, Frame& frame, ExprId id) {
  const Expr& expr = context.program.expressions[id];
  return expr.kind == ExprKind::slot ? frame.slots[expr.a] : evaluate(context, frame, expr, 1);
}
/// Adds the values of positional and spread arguments. False if one is unknown.
bool evaluate_item(Context& context, Frame& frame, const CallArgument& argument, Values& values);

/// These give false if they met something unknown. `changed` is Statement::changed of the enclosing
/// branch or loop.
bool execute(Context& context, Frame& frame, Slice statements, Slice changed = {});
bool assign(Context& context, Frame& frame, std::uint32_t target, Value value);

Value evaluate_operator_call(Context& context, Frame& frame, const Expr& call,
                             std::uint32_t wanted_results);
Value evaluate_function_call(Context& context, Frame& frame, const Expr& call,
                             std::uint32_t wanted_results);
Value evaluate_builtin_call(Context& context, Frame& frame, const Expr& call);
/// Arguments that are unset or missing take their defaults.
Value call_function(Context& context, std::uint32_t function, std::span<const Value> arguments,
                    std::uint32_t wanted_results = 1);
/// The same, even if the function is cached.
Value run_function(Context& context, std::uint32_t function, std::span<const Value> arguments,
                   std::uint32_t wanted_results);
/// The value as an `extern fn` gets it.
Argument to_argument(Context& context, Value value);
Value call_extern(Context& context, const Function& function, std::span<const Value> arguments);

}  // namespace graft
