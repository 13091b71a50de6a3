// The infix and prefix operators, on plain values and on tensors. No operand may be unknown.
#pragma once

#include "interp/context.hpp"

namespace graft {

Value binary(Context& context, BinaryOp op, Value a, Value b);
Value negative(Context& context, Value value);
Value logical_not(Context& context, Value value);
/// And or Or, by element.
Value logical(Context& context, Word word, Value a, Value b);
/// A two-input operator on the operands' promoted type.
Value promoted_call(Context& context, Word word, Value a, Value b);

/// Python's arithmetic on two plain numbers.
Value number_arithmetic(Context& context, BinaryOp op, Value a, Value b);
/// "//".
std::string_view symbol(BinaryOp op);

}  // namespace graft
