// Arithmetic on plain numbers.
#include <cmath>
#include <limits>

#include "interp/arithmetic.hpp"

namespace graft {
namespace {

using enum BinaryOp;

bool power_overflows(std::int64_t base, std::int64_t exponent, std::int64_t* result) {
  *result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1 && __builtin_mul_overflow(*result, base, result)) return true;
    if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return true;
  }
  return false;
}

bool whole_overflows(BinaryOp op, std::int64_t a, std::int64_t b, std::int64_t* result) {
  if (op == add) return __builtin_add_overflow(a, b, result);
  if (op == sub) return __builtin_sub_overflow(a, b, result);
  if (op == mul) return __builtin_mul_overflow(a, b, result);
  if (op == pow) return power_overflows(a, b, result);
  if (b == -1) return __builtin_mul_overflow(op == mod ? 0 : a, -1, result);
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  *result = op == mod ? a % b + (rounded_up ? b : 0) : a / b - (rounded_up ? 1 : 0);
  return false;
}

double real_arithmetic(BinaryOp op, double a, double b) {
  if (op == add) return a + b;
  if (op == sub) return a - b;
  if (op == mul) return a * b;
  if (op == div) return a / b;
  if (op == pow) return std::pow(a, b);
  double remainder = std::fmod(a, b);
  if (remainder != 0 && (remainder < 0) != (b < 0)) remainder += b;
  return op == mod ? remainder : std::round((a - remainder) / b);
}

}  // namespace

std::string_view symbol(BinaryOp op) {
  constexpr std::string_view symbols[] = {
      "+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", "<=", ">", ">=", "in", "not in"};
  return symbols[static_cast<std::size_t>(op)];
}

Value number_arithmetic(Context& context, BinaryOp op, Value a, Value b) {
  const bool divides = op == div || op == floor_div || op == mod;
  if (divides && b.as_real() == 0) context.fail("division by zero");
  if (!a.is_whole() || !b.is_whole() || op == div || (op == pow && b.as_integer() < 0)) {
    return Value::real(real_arithmetic(op, a.as_real(), b.as_real()));
  }
  std::int64_t result = 0;
  if (whole_overflows(op, a.as_integer(), b.as_integer(), &result)) {
    context.fail("{} {} {} does not fit in 64 bits", a.as_integer(), symbol(op), b.as_integer());
  }
  return Value::integer(result);
}

}  // namespace graft
