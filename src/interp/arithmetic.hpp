// The infix and prefix operators, on plain values and on tensors. No operand may be unknown.
#pragma once

#include "interp/context.hpp"

namespace graft {

Value binary(Context& context, BinaryOp op, Value a, Value b);
Value negative(Context& context, Value value);
Value logical_not(Context& context, Value value);
Value inverted(Context& context, Value value);
/// `and` or `or`, by element.
Value logical(Context& context, Primitive primitive, Value a, Value b);
/// A two-input operator on the operands' promoted type.
Value promoted_call(Context& context, Primitive primitive, Value a, Value b);

/// Python's arithmetic on two plain numbers.
Value number_arithmetic(Context& context, BinaryOp op, Value a, Value b);
/// The low `bits` of a whole number, read with or without a sign.
Value wrapped(Value number, int bits, bool is_signed);
/// "//".
inline std::string_view symbol(BinaryOp op) { return binary_signs[static_cast<std::size_t>(op)]; }
inline bool is_bitwise(BinaryOp op) {
  return op >= BinaryOp::bit_and && op <= BinaryOp::shift_right;
}

}  // namespace graft
