// Single elements of a tensor, whatever its type.
#include <Eigen/Core>
#include <cmath>
#include <limits>
#include <string>
#include <type_traits>

#include <graft/diagnostic.hpp>
#include <graft/tensor.hpp>

namespace graft {
namespace {

// Bools are read as bytes, since a file can hold any value in them.
template <class Visitor>
auto with_element_type(DType type, Visitor visit) {
  // clang-format off
  switch (type) {
    case DType::f32: return visit(float{});
    case DType::f64: return visit(double{});
    case DType::f16: return visit(Eigen::half{});
    case DType::bf16: return visit(Eigen::bfloat16{});
    case DType::i8: return visit(std::int8_t{});
    case DType::i16: return visit(std::int16_t{});
    case DType::i32: return visit(std::int32_t{});
    case DType::i64: return visit(std::int64_t{});
    case DType::boolean:
    case DType::u8: return visit(std::uint8_t{});
    case DType::u16: return visit(std::uint16_t{});
    case DType::u32: return visit(std::uint32_t{});
    case DType::u64: return visit(std::uint64_t{});
    default: throw Error("graft does not compute with elements of type " + std::string(name(type)));
  }
  // clang-format on
}

std::int64_t saturate(double number) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (std::isnan(number)) return 0;
  if (number >= 0x1p63) return Limits::max();
  return number <= -0x1p63 ? Limits::min() : static_cast<std::int64_t>(number);
}

}  // namespace

double Tensor::real(std::int64_t index) const {
  if (dtype() == DType::boolean) return static_cast<double>(integer(index));
  return with_element_type(dtype(),
                           [&]<class T>(T) { return static_cast<double>(elements<T>()[index]); });
}

std::int64_t Tensor::integer(std::int64_t index) const {
  if (dtype() == DType::boolean) return elements<std::uint8_t>()[index] != 0 ? 1 : 0;
  return with_element_type(dtype(), [&]<class T>(T) -> std::int64_t {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<std::int64_t>(elements<T>()[index]);
    } else {
      return saturate(static_cast<double>(elements<T>()[index]));
    }
  });
}

void Tensor::set_real(std::int64_t index, double number) {
  if (dtype() == DType::boolean) return set_integer(index, number != 0 ? 1 : 0);
  with_element_type(dtype(), [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      writable<T>()[index] = static_cast<T>(saturate(number));
    } else if constexpr (std::is_floating_point_v<T>) {
      writable<T>()[index] = static_cast<T>(number);
    } else {
      writable<T>()[index] = T(static_cast<float>(round_to(dtype(), number)));
    }
  });
}

void Tensor::set_integer(std::int64_t index, std::int64_t number) {
  if (dtype() == DType::boolean) number = number != 0 ? 1 : 0;
  with_element_type(dtype(), [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      writable<T>()[index] = static_cast<T>(number);
    } else {
      set_real(index, static_cast<double>(number));
    }
  });
}

}  // namespace graft
