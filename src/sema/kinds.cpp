// Comparisons whose answer follows from the kinds of their sides, and so is not what was meant.
#include <algorithm>

#include <fmt/format.h>

#include "sema/expressions.hpp"
#include "sema/signature.hpp"

namespace graft::sema {

ExpressionCompiler::StaticKind ExpressionCompiler::kind_of(ExprId id) const {
  using enum StaticKind;
  const Expr& expression = draft_.expressions[id];
  switch (expression.kind) {
    case ExprKind::literal: {
      // In the order of Literal::Kind.
      constexpr StaticKind kinds[] = {unknown, number, number, number, text, dtype, dtype};
      return kinds[static_cast<std::size_t>(draft_.literals[expression.a].kind)];
    }
    case ExprKind::operator_name:
      return op;
    case ExprKind::list:
    case ExprKind::trait:
      return list;
    case ExprKind::negate:
      return kind_of(expression.a) == number ? number : unknown;
    case ExprKind::binary:
      return kind_of(expression.b) == number && kind_of(expression.a) == number ? number : unknown;
    case ExprKind::index: {
      const Expr& indexed = draft_.expressions[expression.a];
      const bool is_shape = indexed.kind == ExprKind::call_builtin &&
                            static_cast<Builtin>(indexed.code) == Builtin::shape;
      return is_shape ? number : unknown;
    }
    case ExprKind::slot: {
      const OperatorParameter held = variables_.attribute_in(expression.a);
      if (held.op == no_index) return unknown;
      // In the order of AttributeType.
      constexpr StaticKind kinds[] = {number, number, text, dtype,   unknown, unknown,
                                      list,   list,   list, unknown, number,  number};
      return kinds[static_cast<std::size_t>(
          Signature(compilation_, site_, held.op).type_of(held.parameter))];
    }
    case ExprKind::call_builtin:
      break;
    default:
      return unknown;
  }
  // clang-format off
  switch (static_cast<Builtin>(expression.code)) {
    case Builtin::len: case Builtin::size: case Builtin::rank: case Builtin::bytes:
    case Builtin::users: case Builtin::opset: case Builtin::index: case Builtin::known:
    case Builtin::proven: case Builtin::is_const: case Builtin::is_output: case Builtin::is_float:
    case Builtin::is_new: case Builtin::is_rewired: case Builtin::has_default:
    case Builtin::is_int: case Builtin::matches: case Builtin::bit_width: case Builtin::popcount:
    case Builtin::trailing_zeros: case Builtin::to_unsigned: case Builtin::to_signed:
      return number;
    case Builtin::node_name: case Builtin::value_name: case Builtin::metadata: case Builtin::target:
    case Builtin::type_name:
      return text;
    case Builtin::shape: case Builtin::operands: case Builtin::consumers: case Builtin::results:
      return list;
    case Builtin::dtype: return dtype;
    case Builtin::producer: return op;
    default: return unknown;
  }
  // clang-format on
}

void ExpressionCompiler::check_choices(OperatorParameter attribute, ExprId value) {
  const Expr& expression = draft_.expressions[value];
  if (attribute.op == no_index) return;
  if (expression.kind == ExprKind::literal) {
    Signature(compilation_, site_, attribute.op)
        .check_choice(attribute.parameter, draft_.literals[expression.a], expression.range);
  } else if (expression.kind == ExprKind::conditional) {
    for (const ExprId branch : {expression.b, expression.c}) check_choices(attribute, branch);
  } else if (expression.kind == ExprKind::list) {
    for (const CallArgument& item : part(draft_.arguments, expression.items))
      check_choices(attribute, item.value);
  }
}

void ExpressionCompiler::check_comparison(BinaryOp sign, ExprId left, ExprId right,
                                          SourceRange range) {
  const Expr& other = draft_.expressions[right];
  if (sign == BinaryOp::in || sign == BinaryOp::not_in) {
    if (other.kind != ExprKind::list) return;
    for (const CallArgument& item : part(draft_.arguments, other.items)) {
      if (item.kind == CallArgument::Kind::spread) continue;
      check_comparison(BinaryOp::equal, left, item.value, draft_.expressions[item.value].range);
    }
    return;
  }
  using enum StaticKind;
  const StaticKind a = kind_of(left), b = kind_of(right);
  if (a == unknown || b == unknown) return;
  if (a == b) {
    for (const auto& [variable, value] : {std::pair(left, right), std::pair(right, left)}) {
      const Expr& read = draft_.expressions[variable];
      if (read.kind == ExprKind::slot && sign <= BinaryOp::not_equal)
        check_choices(variables_.attribute_in(read.a), value);
    }
    return;
  }
  // A model stores an element type as a number.
  if (std::minmax(a, b) == std::minmax(number, dtype)) return;
  constexpr std::string_view nouns[] = {"",       "a number",        "a string",
                                        "a list", "an element type", "an operator"};
  const bool is_quoted = (a == text && b != list) || (b == text && a != list);
  compilation_.error(range, site_.frame,
                     fmt::format("{} never equals {}", nouns[static_cast<std::size_t>(a)],
                                 nouns[static_cast<std::size_t>(b)]),
                     is_quoted ? "write it without quotes" : "");
}

}  // namespace graft::sema
