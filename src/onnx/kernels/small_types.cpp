#include "onnx/kernels/small_types.hpp"

#include <cmath>

#include "onnx/kernels/convert.hpp"

namespace graft::onnx::kernels {
namespace {

struct FloatFormat {
  int mantissa_bits, bias;
  int sign;      // The sign bit.
  int largest;   // The code of the largest finite number.
  int infinity;  // 0 if there is none.
  int nan;       // 0 if there is none. It is `sign` in the formats without a negative zero.

  double decode(int code) const {
    const int magnitude = code & (sign - 1);
    const double unit = (code & sign) != 0 ? -1 : 1;
    if (nan == sign && code == nan) return NAN;
    if (magnitude > largest) return magnitude == infinity ? unit * HUGE_VAL : NAN;
    const int exponent = std::max(magnitude >> mantissa_bits, 1);
    const int digits = magnitude - ((exponent - 1) << mantissa_bits);
    return unit * std::ldexp(digits, exponent - bias - mantissa_bits);
  }

  int encode(double number, bool saturates) const {
    const int sign_bit = std::signbit(number) ? sign : 0;
    if (std::isnan(number)) {
      require(nan != 0);
      return sign_bit | nan;
    }
    const double size = std::min(std::abs(number), 0x1p20);
    const int exponent = size == 0 ? 1 : std::max(std::ilogb(size) + bias, 1);
    const double digits = std::nearbyint(std::ldexp(size, mantissa_bits + bias - exponent));
    const int magnitude = ((exponent - 1) << mantissa_bits) + static_cast<int>(digits);
    if (magnitude == 0 && nan == sign) return 0;
    if (magnitude <= largest) return sign_bit | magnitude;
    return sign_bit | (saturates || nan == 0 ? largest : infinity != 0 ? infinity : nan);
  }
};

FloatFormat format_of(DType type) {
  // clang-format off
  switch (type) {
    case DType::f8e4m3fn: return {3, 7, 0x80, 0x7E, 0, 0x7F};
    case DType::f8e4m3fnuz: return {3, 8, 0x80, 0x7F, 0, 0x80};
    case DType::f8e5m2: return {2, 15, 0x80, 0x7B, 0x7C, 0x7E};
    case DType::f8e5m2fnuz: return {2, 16, 0x80, 0x7F, 0, 0x80};
    default: return {1, 1, 0x8, 0x7, 0, 0};
  }
  // clang-format on
}

// f8e8m0 holds the powers of two from 2^-127 to 2^127, and NaN.
constexpr int power_bias = 127, power_nan = 255;

int encode_power(double number, bool saturates, std::string_view rounding) {
  if (std::isnan(number)) return power_nan;
  require(!std::signbit(number));
  if (number < 0x1p-127) return saturates ? 0 : power_nan;
  if (number > 0x1p127) return saturates ? power_nan - 1 : power_nan;
  const int exponent = std::ilogb(number);
  const double fraction = std::ldexp(number, -exponent);
  require(rounding == "up" || rounding == "down" || rounding == "nearest");
  const bool goes_up = rounding == "up" ? fraction > 1 : rounding == "nearest" && fraction >= 1.5;
  return exponent + power_bias + (goes_up ? 1 : 0);
}

double decode(DType type, int code) {
  if (type == DType::f8e8m0) return code == power_nan ? NAN : std::ldexp(1.0, code - power_bias);
  if (category(type) == Category::floating) return format_of(type).decode(code);
  const int count = 1 << bit_width(type);
  return is_signed(type) && code >= count / 2 ? code - count : code;
}

}  // namespace

Tensor unpacked(const Tensor& tensor) {
  const DType type = tensor.dtype();
  if (!is_small(type)) return tensor;
  const int bits = bit_width(type);
  float numbers[256];
  for (int code = 0; code < 1 << bits; ++code)
    numbers[code] = static_cast<float>(decode(type, code));
  Tensor result = Tensor::allocate(DType::f32, tensor.shape());
  const auto bytes = tensor.elements<std::uint8_t>();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    result.writable<float>()[i] =
        numbers[bytes[i * bits / 8] >> (i * bits % 8) & ((1 << bits) - 1)];
  }
  return category(type) == Category::integer ? converted(result, DType::i8) : result;
}

Tensor packed(const Context& context, const Tensor& tensor, DType type) {
  Tensor result = context.zeros(type, tensor.shape());
  const int bits = bit_width(type);
  const bool saturates = context.flag("saturate", true);
  const std::string_view rounding = context.text("round_mode", "up");
  const auto encode = [&](int64_t i) -> int64_t {
    const double number = tensor.real(i);
    if (type == DType::f8e8m0) return encode_power(number, saturates, rounding);
    if (category(type) == Category::floating) {
      const FloatFormat format = format_of(type);
      // Until opset 24 the formats without a negative zero turned an infinity into NaN.
      const bool loses_infinity = format.nan == format.sign && context.is_before(24);
      return format.encode(number, saturates && !(loses_infinity && std::isinf(number)));
    }
    const int code = static_cast<int>(tensor.integer(i) & ((1 << bits) - 1));
    // Runtimes differ on whether a fraction is rounded or cut off.
    require(!is_real(tensor.dtype()) || decode(type, code) == number);
    return code;
  };
  for (int64_t i = 0; i < tensor.size(); ++i) {
    result.writable()[i * bits / 8] |= static_cast<std::byte>(encode(i) << (i * bits % 8));
  }
  return result;
}

}  // namespace graft::onnx::kernels
