// Arithmetic on plain numbers.
#include <cmath>
#include <limits>

#include "interp/arithmetic.hpp"

namespace graft {
namespace {

using enum BinaryOp;

bool power_overflows(Wide base, Wide exponent, Wide* result) {
  *result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1 && __builtin_mul_overflow(*result, base, result)) return true;
    if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return true;
  }
  return false;
}

bool whole_overflows(BinaryOp op, Wide a, Wide b, Wide* result) {
  if (op == shift_left) return __builtin_mul_overflow(a, Wide{1} << std::min<Wide>(b, 65), result);
  if (is_bitwise(op)) {
    *result = op == bit_and   ? a & b
              : op == bit_or  ? a | b
              : op == bit_xor ? a ^ b
                              : a >> std::min<Wide>(b, 65);
    return false;
  }
  if (op == add) return __builtin_add_overflow(a, b, result);
  if (op == sub) return __builtin_sub_overflow(a, b, result);
  if (op == mul) return __builtin_mul_overflow(a, b, result);
  if (op == pow) return power_overflows(a, b, result);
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

Value wrapped(Value number, int bits, bool is_signed) {
  const Wide range = Wide{1} << bits, low = number.as_wide() & (range - 1);
  return Value::of_wide(is_signed && low >= range / 2 ? low - range : low).value_or(number);
}

Value number_arithmetic(Context& context, BinaryOp op, Value a, Value b) {
  const bool divides = op == div || op == floor_div || op == mod;
  if (divides && b.as_real() == 0) context.fail("division by zero");
  if ((op == shift_left || op == shift_right) && b.as_real() < 0)
    context.fail("a shift cannot be negative");
  if (!a.is_integral() || !b.is_integral() || op == div || (op == pow && b.as_wide() < 0)) {
    return Value::real(real_arithmetic(op, a.as_real(), b.as_real()));
  }
  Wide result = 0;
  if (!whole_overflows(op, a.as_wide(), b.as_wide(), &result)) {
    if (const auto fitting = Value::of_wide(result)) return *fitting;
  }
  context.fail("{} {} {} does not fit in 64 bits", a.as_wide(), symbol(op), b.as_wide());
}

}  // namespace graft
