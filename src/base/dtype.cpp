#include <graft/dtype.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace graft {
namespace {

struct Traits {
  std::string_view name;
  Category category;
  int bits;
  bool is_signed;
};

using enum Category;
constexpr std::array<Traits, dtype_count> all_traits{{
    {"?", other, 0, false},
    {"f32", floating, 32, true},
    {"u8", integer, 8, false},
    {"i8", integer, 8, true},
    {"u16", integer, 16, false},
    {"i16", integer, 16, true},
    {"i32", integer, 32, true},
    {"i64", integer, 64, true},
    {"string", other, 0, false},
    {"bool", boolean, 8, false},
    {"f16", floating, 16, true},
    {"f64", floating, 64, true},
    {"u32", integer, 32, false},
    {"u64", integer, 64, false},
    {"c64", complex, 64, true},
    {"c128", complex, 128, true},
    {"bf16", floating, 16, true},
    {"f8e4m3fn", floating, 8, true},
    {"f8e4m3fnuz", floating, 8, true},
    {"f8e5m2", floating, 8, true},
    {"f8e5m2fnuz", floating, 8, true},
    {"u4", integer, 4, false},
    {"i4", integer, 4, true},
    {"f4e2m1", floating, 4, true},
    {"f8e8m0", floating, 8, false},
    {"u2", integer, 2, false},
    {"i2", integer, 2, true},
}};

const Traits& traits(DType type) {
  const auto code = static_cast<std::size_t>(type);
  return all_traits[code < all_traits.size() ? code : 0];
}

// Going through f32 would round twice.
double round_to_format(double number, int digits, int min_exponent, int max_exponent) {
  if (!std::isfinite(number) || number == 0) return number;
  const int unit = std::max(std::ilogb(number), min_exponent) - (digits - 1);
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(number, -unit)), unit);
  if (std::abs(rounded) < std::ldexp(2.0, max_exponent)) return rounded;
  return std::copysign(std::numeric_limits<double>::infinity(), number);
}

}  // namespace

std::string_view name(DType type) { return traits(type).name; }
Category category(DType type) { return traits(type).category; }
int bit_width(DType type) { return traits(type).bits; }
bool is_signed(DType type) { return traits(type).is_signed; }

std::optional<DType> dtype_named(std::string_view name) {
  for (std::size_t code = 1; code < all_traits.size(); ++code) {
    if (all_traits[code].name == name) return static_cast<DType>(code);
  }
  return std::nullopt;
}

bool is_arithmetic(DType type) { return type <= DType::bf16 && category(type) <= floating; }

double round_to(DType type, double number) {
  switch (type) {
    case DType::f32:
      return static_cast<float>(number);
    case DType::f16:
      return round_to_format(number, 11, -14, 15);
    case DType::bf16:
      return round_to_format(number, 8, -126, 127);
    default:
      return number;
  }
}

}  // namespace graft
