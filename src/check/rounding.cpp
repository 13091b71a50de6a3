#include "check/rounding.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "check/random.hpp"

namespace graft::check {
namespace {

struct Format {
  int digits;
  double least_normal, greatest;
};

// An f64 has no wider type to be computed in, so its last digits count as noise.
Format format_of(DType type) {
  if (type == DType::f16) return {11, 0x1p-14, 65504};
  if (type == DType::bf16) return {8, 0x1p-126, 0x1.fep127};
  return type == DType::f32 ? Format{24, 0x1p-126, 0x1.fffffep127} : Format{44, 0x1p-900, 0x1p1023};
}

// `size` is positive and finite.
double unit_in_last_place(double size, const Format& format) {
  constexpr std::uint64_t exponent_bits = std::uint64_t{0x7FF} << 52;
  const auto bits = std::bit_cast<std::uint64_t>(std::max(size, format.least_normal));
  return std::bit_cast<double>((bits & exponent_bits) -
                               (static_cast<std::uint64_t>(format.digits - 1) << 52));
}

std::uint64_t hash_of(double size, std::uint64_t seed) {
  return mix(seed, std::bit_cast<std::uint64_t>(size));
}

double neighbour(double number, const Format& format, std::uint64_t seed) {
  if (number == 0 || !std::isfinite(number)) return number;
  const double size = std::abs(number), unit = unit_in_last_place(size, format);
  const double below = static_cast<double>(static_cast<std::int64_t>(size / unit)) * unit;
  const double chosen =
      below == size ? size : below + unit * static_cast<double>(hash_of(size, seed) & 1);
  return std::copysign(chosen > format.greatest ? HUGE_VAL : chosen, number);
}

}  // namespace

Tensor converted(const Tensor& tensor, DType type) {
  if (!tensor || !is_real(tensor.dtype()) || !is_real(type) || tensor.dtype() == type)
    return tensor;
  if (tensor.is_sequence()) {
    std::vector<Tensor> items;
    for (const Tensor& item : tensor.items()) items.push_back(converted(item, type));
    return Tensor::sequence(type, std::move(items));
  }
  Tensor result = Tensor::allocate(type, tensor.shape());
  if (tensor.dtype() == DType::f32 && type == DType::f64) {
    const Elements<float> elements = tensor.elements<float>();
    double* wide = result.writable<double>();
    for (std::int64_t i = 0; i < tensor.size(); ++i) wide[i] = elements[i];
  } else {
    for (std::int64_t i = 0; i < tensor.size(); ++i) result.set_real(i, tensor.real(i));
  }
  return result;
}

Tensor rounded_at_random(const Tensor& wide, DType type, std::uint64_t seed) {
  if (wide.dtype() != DType::f64 || wide.is_sequence() || !is_real(type)) return wide;
  Tensor result = Tensor::allocate(DType::f64, wide.shape());
  const Elements<double> elements = wide.elements<double>();
  double* rounded = result.writable<double>();
  const Format format = format_of(type);
  for (std::int64_t i = 0; i < wide.size(); ++i) rounded[i] = neighbour(elements[i], format, seed);
  return result;
}

bool is_round(double number) {
  if (number == 0 || !std::isfinite(number)) return true;
  constexpr std::uint64_t later_digits = (std::uint64_t{1} << 49) - 1;
  const double size = std::abs(number);
  return size >= 0.125 && size <= 16 && (std::bit_cast<std::uint64_t>(size) & later_digits) == 0;
}

double nudged(double number, DType type, std::uint64_t seed) {
  if (number == 0 || !std::isfinite(number)) return number;
  const double units = static_cast<double>(hash_of(std::abs(number), seed) % 5) - 2;
  const Format format = format_of(type);
  const double size = std::abs(number) + units * unit_in_last_place(std::abs(number), format);
  // The lowest number of a type often stands for minus infinity, and must not become it.
  return size > 0 && size <= format.greatest ? std::copysign(size, number) : number;
}

}  // namespace graft::check
