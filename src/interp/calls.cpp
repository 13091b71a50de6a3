// Calls of operators and functions.
#include "base/limits.hpp"
#include "base/text.hpp"
#include "interp/collections.hpp"
#include "interp/convert.hpp"
#include "interp/interpreter.hpp"
#include "interp/invoke.hpp"
#include "interp/promotion.hpp"

namespace graft {
namespace {

using Kind = Value::Kind;
using ArgumentKind = CallArgument::Kind;

Value evaluate_operator(Context& context, Frame& frame, const Expr& call) {
  if (call.kind == ExprKind::call_operator) return Value::of(&context.operators.declared(call.a));
  const Value op = evaluate(context, frame, call.a);
  context.range = call.range;
  if (!op.is(Kind::op) && !op.is_unknown()) {
    context.fail("`$` needs an operator, not {}", kind_name(op));
  }
  return op;
}

void set_by_name(Context& context, Invocation& call, std::string_view name, Value value) {
  context.spend_on_items(call.attributes.size());
  call.set({context.operators.parameter_named(*call.op, name), name, value});
}

void spread_attributes(Context& context, Invocation& call, Value attributes) {
  attributes = as_record(context, attributes);
  for (std::size_t i = 0; i < attributes.items().size(); i += 2) {
    set_by_name(context, call, attributes.items()[i].as_text(), attributes.items()[i + 1]);
  }
}

std::uint32_t output_count(Context& context, Operator& op, Value given) {
  const std::int64_t count = whole_number(context, given, "`outputs`").value_or(0);
  const bool is_in_range = count >= 1 && static_cast<std::size_t>(count) <= limits::built_nodes;
  if (!is_in_range || possible_results(context, op, count) < count) {
    context.fail("{} cannot have {} outputs", op.name.name, describe(context, given));
  }
  return count;
}

// Keywords come last, so that they override what is spread. `listed` gets an `outputs=`.
bool evaluate_arguments(Context& context, Frame& frame, const Expr& expr, Invocation& call,
                        std::uint32_t& listed) {
  const auto arguments = part(context.program.arguments, expr.items);
  for (const CallArgument& argument : arguments) {
    const bool is_positional =
        argument.kind == ArgumentKind::positional || argument.kind == ArgumentKind::spread;
    if (is_positional && !evaluate_item(context, frame, argument, call.inputs)) return false;
  }
  for (const ArgumentKind kind : {ArgumentKind::spread_named, ArgumentKind::named}) {
    for (const CallArgument& argument : arguments) {
      if (argument.kind != kind) continue;
      const Value value = evaluate(context, frame, argument.value);
      if (value.is_unknown()) return false;
      context.range = context.program.expressions[argument.value].range;
      if (kind == ArgumentKind::spread_named) {
        spread_attributes(context, call, value);
      } else if (argument.key == no_index && context.program[argument.name] == "outputs") {
        listed = output_count(context, *call.op, value);
      } else if (expr.kind == ExprKind::call_operator) {
        call.set({argument.key, context.program[call.op->parameters[argument.key].name], value});
      } else {
        set_by_name(context, call, context.program[argument.name], value);
      }
    }
  }
  return true;
}

void fill_defaults(Context& context, const Function& function, Frame& frame) {
  const auto parameters = part(context.program.function_parameters, function.parameters);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!frame.slots[i].is(Kind::unset)) continue;
    if (parameters[i].default_value == no_index) {
      context.fail("'{}' needs the argument '{}'", context.program[function.name],
                   context.program[parameters[i].name]);
    }
    frame.slots[i] = evaluate(context, frame, parameters[i].default_value);
  }
}

Value run_body(Context& context, const Function& function, Frame& frame) {
  if (function.is_extern) {
    return call_extern(context, function, frame.slots.first(function.parameters.count));
  }
  if (!execute(context, frame, function.body)) return Value::unknown();
  return frame.result.is(Kind::unset) ? Value::none() : frame.result;
}

Value run_promoted(Context& context, const Function& function, Frame& frame) {
  const auto parameters = part(context.program.function_parameters, function.parameters);
  Values promoted;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].promoted) promoted.push_back(frame.slots[i]);
  }
  const DType common = common_dtype(context, view(promoted));
  if (common == DType::unknown) return Value::unknown();
  const PromotedTypes types = promote(common, function.promotion);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].promoted)
      frame.slots[i] = cast_tensors(context, frame.slots[i], types.computation);
  }
  const Value result = run_body(context, function, frame);
  context.range = function.range;
  return cast_tensors(context, result, types.result);
}

}  // namespace

Value evaluate_operator_call(Context& context, Frame& frame, const Expr& expr,
                             std::uint32_t wanted_results) {
  const Value op = evaluate_operator(context, frame, expr);
  if (op.is_unknown()) return op;
  Invocation call{&op.as_operator(), op.has(Value::own_meaning)};
  std::uint32_t listed = 0;
  if (!evaluate_arguments(context, frame, expr, call, listed)) return Value::unknown();
  context.range = expr.range;
  const std::uint32_t wanted = listed > 0 ? listed : wanted_results & ~unpacking;
  call.result_count = possible_results(context, *call.op, wanted);
  const Values results = invoke(context, call);
  if (results.empty()) return Value::unknown();
  // Unpacking a call with one fixed result indexes that result: `let (n, c) = Shape(x)`.
  const bool as_list =
      (wanted_results & unpacking) != 0 ? possible_results(context, *call.op, 2) > 1 : wanted > 1;
  if ((!as_list && listed == 0) || call.result_count == 0) return results.front();
  return context.list(view(results).first(std::min<std::size_t>(wanted, results.size())))
      .with(Value::results);
}

Value evaluate_function_call(Context& context, Frame& frame, const Expr& call,
                             std::uint32_t wanted_results) {
  const Function& function = context.program.functions[call.a];
  const auto items = part(context.program.arguments, call.items);
  Values arguments;
  for (const CallArgument& item : items) {
    if (item.kind != ArgumentKind::named && !evaluate_item(context, frame, item, arguments)) {
      return Value::unknown();
    }
  }
  context.range = call.range;
  if (arguments.size() > function.parameters.count) {
    context.fail("'{}' takes {} arguments, and got {}", context.program[function.name],
                 function.parameters.count, arguments.size());
  }
  arguments.resize(function.parameters.count);
  for (const CallArgument& item : items) {
    if (item.kind != ArgumentKind::named) continue;
    if (!arguments[item.key].is(Kind::unset)) context.fail("an argument is given twice");
    arguments[item.key] = evaluate(context, frame, item.value);
    if (arguments[item.key].is_unknown()) return Value::unknown();
  }
  context.range = call.range;
  return call_function(context, call.a, view(arguments), wanted_results);
}

Value call_function(Context& context, std::uint32_t index, std::span<const Value> arguments,
                    std::uint32_t wanted_results) {
  if (context.program.functions[index].is_cached && arguments[0].is_graph() &&
      context.graph[arguments[0].id()].life == Life::live) {
    return context.memo.call(index, arguments[0].id());
  }
  return run_function(context, index, arguments, wanted_results);
}

Value run_function(Context& context, std::uint32_t index, std::span<const Value> arguments,
                   std::uint32_t wanted_results) {
  const Function& function = context.program.functions[index];
  if (context.calls.size() >= limits::call_depth) {
    context.fail("calls may nest at most {} deep", limits::call_depth);
  }
  Frame frame(context, std::max(function.slot_count, function.parameters.count));
  std::copy(arguments.begin(), arguments.end(), frame.slots.begin());
  frame.wanted_results = wanted_results;

  struct Return {
    std::vector<Context::CallSite>& calls;
    ~Return() { calls.pop_back(); }
  };
  const SourceRange site = context.range;
  fill_defaults(context, function, frame);
  context.calls.push_back({index, site});
  const Return on_exit{context.calls};
  return function.promotion == Promotion::off ? run_body(context, function, frame)
                                              : run_promoted(context, function, frame);
}

}  // namespace graft
