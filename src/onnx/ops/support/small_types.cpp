#include "onnx/ops/support/small_types.hpp"

#include <cmath>

#include "onnx/ops/support/map.hpp"
#include "onnx/ops/support/recipes.hpp"

namespace graft::onnx::ops {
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

template <int bits>
class BitPacker final : public Reader {
 public:
  explicit BitPacker(const Tensor& codes) : codes_(codes), left_(codes.size()) {}

  void read(std::byte* to, size_t bytes) override {
    constexpr int64_t per_byte = 8 / bits;
    BlockBuffer block;
    for (size_t done = 0; done < bytes; done += block_size) {
      const int64_t count = std::min<int64_t>(block_size, bytes - done);
      const int64_t given = std::min(count * per_byte, left_);
      codes_.read(block.bytes, given);
      left_ -= given;
      std::fill(block.bytes + given, block.bytes + count * per_byte, std::byte{});
      for (int64_t i = 0; i < count; ++i) {
        std::byte all{};
        for (int k = 0; k < per_byte; ++k)
          all |= (block.bytes[i * per_byte + k] & std::byte{(1 << bits) - 1}) << (k * bits);
        to[done + i] = all;
      }
    }
  }

 private:
  TensorReader codes_;
  int64_t left_;
};

// Gives each code as an f32, or for an integer type as an i8.
template <int bits, class T>
class BitUnpacker final : public Reader {
 public:
  explicit BitUnpacker(const Tensor& codes) : codes_(codes) {
    for (int byte = 0; byte < 256; ++byte) {
      for (int k = 0; k < per_byte; ++k) {
        numbers_[byte][k] =
            static_cast<T>(decode(codes.dtype(), byte >> (k * bits) & ((1 << bits) - 1)));
      }
    }
  }

  void read(std::byte* to, size_t bytes) override {
    while (bytes > 0) {
      size_t count = std::min(bytes, rest_.size());
      if (count > 0) {
        std::memcpy(to, rest_.data(), count);
        rest_ = rest_.subspan(count);
      } else if (const size_t whole = std::min<size_t>(bytes / sizeof(Numbers), block_size)) {
        const Elements<std::uint8_t> codes(codes_.next(whole));
        for (size_t i = 0; i < whole; ++i, count += sizeof(Numbers))
          std::memcpy(to + count, numbers_[codes[static_cast<int64_t>(i)]], sizeof(Numbers));
      } else {
        rest_ = std::as_bytes(std::span(numbers_[std::to_integer<int>(*codes_.next(1))]));
      }
      to += count;
      bytes -= count;
    }
  }

 private:
  static constexpr int per_byte = 8 / bits;
  using Numbers = T[per_byte];
  TensorReader codes_;
  Numbers numbers_[256];
  std::span<const std::byte> rest_;  // Of a byte whose first codes have been handed out.
};

template <int bits, class T>
Tensor unpack(const Tensor& codes, DType type) {
  return produce<BitUnpacker<bits, T>>(type, codes.shape(), {&codes, 1}, codes);
}

}  // namespace

Tensor packed_bits(const Tensor& bytes, DType type) {
  return bit_width(type) == 4 ? produce<BitPacker<4>>(type, bytes.shape(), {&bytes, 1}, bytes)
                              : produce<BitPacker<2>>(type, bytes.shape(), {&bytes, 1}, bytes);
}

Tensor unpacked(const Tensor& tensor) {
  const DType type = tensor.dtype();
  if (!is_small(type)) return tensor;
  const bool is_nibble = bit_width(type) == 4;
  if (category(type) == Category::integer)
    return (is_nibble ? unpack<4, std::int8_t> : unpack<2, std::int8_t>)(tensor, DType::i8);
  return (is_nibble ? unpack<4, float> : unpack<8, float>)(tensor, DType::f32);
}

Tensor cast_any(const Evaluation& call, const Tensor& given, DType type) {
  if (given.dtype() == type) return given;
  call.reserve(type, given.shape());
  const Tensor tensor = unpacked(given);
  if (!is_small(type)) return cast(call, tensor, type);
  require(is_arithmetic(tensor.dtype()));
  if (category(type) == Category::integer && !is_real(tensor.dtype()))
    return packed_bits(cast(call, tensor, DType::u8), type);
  Tensor result = call.zeros(type, tensor.shape());
  const int bits = bit_width(type);
  const bool saturates = call.flag("saturate", true);
  const std::string_view rounding = call.text("round_mode", "up");
  const auto encode = [&](int64_t i) -> int64_t {
    const double number = tensor.real(i);
    if (type == DType::f8e8m0) return encode_power(number, saturates, rounding);
    if (category(type) == Category::floating) {
      const FloatFormat format = format_of(type);
      // Until opset 24 the formats without a negative zero turned an infinity into NaN.
      const bool loses_infinity = format.nan == format.sign && call.is_before(24);
      return format.encode(number, saturates && !(loses_infinity && std::isinf(number)));
    }
    const int code = static_cast<int>(tensor.integer(i) & ((1 << bits) - 1));
    // Runtimes differ on whether a fraction is rounded or cut off.
    require(decode(type, code) == number);
    return code;
  };
  for (int64_t i = 0; i < tensor.size(); ++i) {
    result.writable()[i * bits / 8] |= static_cast<std::byte>(encode(i) << (i * bits % 8));
  }
  return result;
}

}  // namespace graft::onnx::ops
