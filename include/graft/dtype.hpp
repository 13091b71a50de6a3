// Element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace graft {

/// The numbers are those of ONNX's TensorProto.DataType, so `Cast(x, to=1)` means `to=f32`.
// clang-format off
enum class DType : std::uint8_t {
  unknown, f32, u8, i8, u16, i16, i32, i64, string, boolean, f16, f64, u32, u64, c64, c128, bf16,
  f8e4m3fn, f8e4m3fnuz, f8e5m2, f8e5m2fnuz, u4, i4, f4e2m1, f8e8m0, u2, i2,
};
// clang-format on
inline constexpr int dtype_count = 27;

/// In the order of type promotion.
enum class Category : std::uint8_t { boolean, integer, floating, complex, other };

/// The name that rules use: "f32", "bool".
std::string_view name(DType type);
std::optional<DType> dtype_named(std::string_view name);
Category category(DType type);
/// The width of one element; 0 for strings and unknown types.
int bit_width(DType type);
bool is_signed(DType type);
/// Whether graft computes with it: bool, integers of 8 to 64 bits, f16, bf16, f32 and f64.
bool is_arithmetic(DType type);
/// Whether it is one of the four float types that graft computes with.
inline bool is_real(DType type) {
  return type == DType::f32 || type == DType::f64 || type == DType::f16 || type == DType::bf16;
}
/// The nearest number that a float type holds. Other types leave it as it is.
double round_to(DType type, double number);

}  // namespace graft
