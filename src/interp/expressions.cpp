#include <algorithm>

#include "base/limits.hpp"
#include "interp/arithmetic.hpp"
#include "interp/collections.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/interpreter.hpp"
#include "interp/node_view.hpp"
#include "interp/staging.hpp"

namespace graft {
namespace {

using Kind = Value::Kind;
using Clauses = std::span<const CallArgument>;

bool add_item(Context& context, const CallArgument& argument, Value value, Values& values) {
  if (value.is_unknown()) return false;
  if (argument.kind != CallArgument::Kind::spread) {
    if (values.size() >= Values::static_capacity) context.spend();
    values.push_back(value);
    return true;
  }
  context.range = context.program.expressions[argument.value].range;
  const auto items = fixed_items(context, value);
  if (!items) return false;
  if (values.size() + items->size() > limits::list_length) {
    context.allocate(values.size() + items->size());  // This reports the limit.
  }
  context.spend_on_items(items->size());
  values.insert(values.end(), items->begin(), items->end());
  return true;
}

Value evaluate_param(Context& context, std::uint32_t index) {
  const std::size_t place = context.place_of_param(index);
  if (context.params[place].is(Kind::unset)) {
    const Param& param = context.program.params[index];
    Frame frame(context, param.slot_count);
    const Value value = evaluate(context, frame, param.value);  // this can move the table
    context.params[place] = value;
  }
  return context.params[place];
}

Value evaluate_list(Context& context, Frame& frame, const Expr& expr) {
  Value list = Value::list({});
  Values items;  // those that follow `list`
  for (const CallArgument& item : part(context.program.arguments, expr.items)) {
    const Value value = evaluate(context, frame, item.value);
    // A long list that is spread may be able to grow where it lies.
    constexpr std::size_t longest_copied = 16;
    const bool is_spread = item.kind == CallArgument::Kind::spread;
    if (is_spread && list.items().empty() && value.is_list() &&
        value.items().size() > longest_copied) {
      list = concatenate(context, Value::list(view(items)), value);
      items.clear();
    } else if (!add_item(context, item, value, items)) {
      return Value::unknown();
    }
  }
  context.range = expr.range;
  return list.items().empty() ? context.list(view(items))
                              : concatenate(context, list, Value::list(view(items)));
}

// A later field takes the place of an earlier one of its name.
Value evaluate_record(Context& context, Frame& frame, const Expr& expr) {
  Values fields;
  const auto set = [&](Value name, Value value) {
    context.spend_on_items(fields.size());
    std::size_t i = 0;
    while (i < fields.size() && fields[i].as_text() != name.as_text()) i += 2;
    if (i == fields.size()) fields.insert(fields.end(), {name, value});
    fields[i + 1] = value;
  };
  for (const CallArgument& item : part(context.program.arguments, expr.items)) {
    const Value value = evaluate(context, frame, item.value);
    if (value.is_unknown()) return value;
    if (item.kind == CallArgument::Kind::named) {
      set(Value::text(context.program[item.name]), value);
      continue;
    }
    context.range = context.program.expressions[item.value].range;
    const auto more = as_record(context, value).items();
    for (std::size_t i = 0; i < more.size(); i += 2) set(more[i], more[i + 1]);
  }
  return Value::list(context.list(view(fields)).items(), Kind::attributes);
}

Value operators_with(Context& context, std::uint8_t trait) {
  Values operators;
  for (const std::uint32_t op : context.program.operator_order) {
    if (context.program.operators[op].has(Trait{trait}))
      operators.push_back(Value::of(&context.operators.declared(op)));
  }
  context.spend_on_items(context.program.operators.size());
  return context.list(view(operators));
}

// Appends to `list` an element for each way through `clauses`.
bool comprehend(Context& context, Frame& frame, const Expr& expr, Clauses clauses, Value& list) {
  const Nested nested(context);
  const CallArgument* clause = clauses.empty() ? nullptr : &clauses.front();
  const Value value = evaluate(context, frame, clause ? clause->value : expr.a);
  if (value.is_unknown()) return false;
  context.range = clause ? context.program.expressions[clause->value].range : expr.range;
  if (clause == nullptr) {
    list = append(context, list, value);
    return !list.is_unknown();
  }
  const auto go_on = [&] { return comprehend(context, frame, expr, clauses.subspan(1), list); };
  const StagedVariable state[] = {{&list, "the list"}};
  if (clause->kind == CallArgument::Kind::if_clause) {
    if (context.is_staged(value))
      return stage_if(context, value, state, go_on, [] { return true; });
    const Truth holds = truth(context, value);
    return holds == Truth::yes ? go_on() : holds == Truth::no;
  }
  const auto step = [&](Value item) {
    context.spend();
    return assign(context, frame, clause->key, item) && go_on();
  };
  const auto items = fixed_items(context, value);
  if (!items) return stage_for(context, value, state, step);
  return std::all_of(items->begin(), items->end(), step);
}

Value evaluate_comprehension(Context& context, Frame& frame, const Expr& expr) {
  Value list = Value::list({});
  if (!comprehend(context, frame, expr, part(context.program.arguments, expr.items), list)) {
    return Value::unknown();
  }
  return list.is_list() ? Value::list(list.items()) : list;
}

// Tensors go by element, so only a plain value can cut the evaluation short.
template <class Right>
Value connect(Context& context, SourceRange range, bool is_and, Value left, Right evaluate_right) {
  if (!left.is_tensor()) {
    const Truth holds = truth(context, left);
    if (holds == Truth::unknown) return Value::unknown();
    return (holds == Truth::yes) == is_and ? evaluate_right() : left;
  }
  const Value right = evaluate_right();
  context.range = range;
  return right.is_unknown()
             ? right
             : logical(context, is_and ? Primitive::logical_and : Primitive::logical_or, left,
                       right);
}

Value compare_chain(Context& context, Frame& frame, const Expr& expr, Value left, Clauses rest) {
  const Nested nested(context);
  if (rest.size() > 1) context.spend();
  const Value right = evaluate(context, frame, rest.front().value);
  if (right.is_unknown()) return right;
  context.range = expr.range;
  const Value holds = binary(context, static_cast<BinaryOp>(rest.front().key), left, right);
  if (rest.size() == 1) return holds;
  return connect(context, expr.range, true, holds,
                 [&] { return compare_chain(context, frame, expr, right, rest.subspan(1)); });
}

Value evaluate_conditional(Context& context, Frame& frame, const Expr& expr, Value condition,
                           std::uint32_t wanted) {
  if (!context.is_staged(condition)) {
    context.range = context.program.expressions[expr.a].range;
    const Truth holds = truth(context, condition);
    if (holds == Truth::unknown) return Value::unknown();
    return evaluate(context, frame, holds == Truth::yes ? expr.b : expr.c, wanted);
  }
  Value result;
  const StagedVariable state[] = {{&result, "the result"}};
  const auto take = [&](ExprId branch) {
    result = evaluate(context, frame, branch, wanted);
    return !result.is_unknown();
  };
  const bool is_built = stage_if(
      context, condition, state, [&] { return take(expr.b); }, [&] { return take(expr.c); });
  return is_built ? result : Value::unknown();
}

Value evaluate_slice(Context& context, Frame& frame, const Expr& expr, Value subject) {
  Value bounds[3];
  for (std::size_t i = 0; i < std::size(bounds); ++i) {
    const ExprId bound = context.program.arguments[expr.items.first + i].value;
    bounds[i] = bound == no_index ? Value::none() : evaluate(context, frame, bound);
    if (bounds[i].is_unknown()) return bounds[i];
  }
  context.range = expr.range;
  return slice(context, subject, bounds[0], bounds[1], bounds[2],
               static_cast<std::int8_t>(expr.code));
}

Value evaluate_with_operand(Context& context, Frame& frame, const Expr& expr,
                            std::uint32_t wanted) {
  // An index that is computed could change the list, so only a plain one lets it be peeked at.
  const bool peeks =
      expr.kind == ExprKind::index && context.program.expressions[expr.b].kind == ExprKind::literal;
  const Value first = peeks ? peek(context, frame, expr.a) : evaluate(context, frame, expr.a);
  if (first.is_unknown()) return first;
  context.range = expr.range;
  switch (expr.kind) {
    case ExprKind::negate:
      return negative(context, first);
    case ExprKind::invert:
      return inverted(context, first);
    case ExprKind::logical_not:
      return logical_not(context, first);
    case ExprKind::logical_and:
    case ExprKind::logical_or:
      return connect(context, expr.range, expr.kind == ExprKind::logical_and, first,
                     [&] { return evaluate(context, frame, expr.b); });
    case ExprKind::comparison:
      return compare_chain(context, frame, expr, first,
                           part(context.program.arguments, expr.items));
    case ExprKind::conditional:
      return evaluate_conditional(context, frame, expr, first, wanted);
    case ExprKind::slice:
      return evaluate_slice(context, frame, expr, first);
    default:
      break;
  }
  const Expr& right = context.program.expressions[expr.b];
  const auto op = static_cast<BinaryOp>(expr.code);
  if (right.kind == ExprKind::trait && expr.kind == ExprKind::binary && op >= BinaryOp::in &&
      (first.is(Kind::op) || first.is_none())) {
    return Value::boolean((!first.is_none() && first.as_operator().has(Trait{right.code})) ==
                          (op == BinaryOp::in));
  }
  const Value second = evaluate(context, frame, expr.b);
  if (second.is_unknown()) return second;
  context.range = expr.range;
  return expr.kind == ExprKind::index
             ? index(context, first, second, static_cast<std::int8_t>(expr.code))
             : binary(context, op, first, second);
}

Value evaluate_compound(Context& context, Frame& frame, const Expr& expr, std::uint32_t wanted) {
  switch (expr.kind) {
    case ExprKind::param:
      return evaluate_param(context, expr.a);
    case ExprKind::operator_name:
      return Value::of(&context.operators.declared(expr.a));
    case ExprKind::list:
      return evaluate_list(context, frame, expr);
    case ExprKind::record:
      return evaluate_record(context, frame, expr);
    case ExprKind::trait:
      return operators_with(context, expr.code);
    case ExprKind::erase:
      return Value::of(NodeId::none);
    case ExprKind::comprehension:
      return evaluate_comprehension(context, frame, expr);
    case ExprKind::call_operator:
    case ExprKind::call_variable:
      return evaluate_operator_call(context, frame, expr, wanted);
    case ExprKind::call_function:
      return evaluate_function_call(context, frame, expr, wanted);
    case ExprKind::call_builtin:
      return evaluate_builtin_call(context, frame, expr);
    case ExprKind::pop:
      return pop(context, frame.slots[expr.a]);
    default:
      return evaluate_with_operand(context, frame, expr, wanted);
  }
}

}  // namespace

Value evaluate(Context& context, Frame& frame, const Expr& expr, std::uint32_t wanted_results) {
  if (expr.kind == ExprKind::literal) {
    return literal_value(context.program, context.program.literals[expr.a]);
  }
  context.range = expr.range;
  context.spend();
  const Nested nested(context);
  const Value value = evaluate_compound(context, frame, expr, wanted_results);
  if (value.is_unknown() && context.unknown_range.source == no_index) {
    context.unknown_range = expr.range;
  }
  return value;
}

bool evaluate_item(Context& context, Frame& frame, const CallArgument& argument, Values& values) {
  return add_item(context, argument, evaluate(context, frame, argument.value), values);
}

}  // namespace graft
