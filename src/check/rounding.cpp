#include "check/rounding.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "check/random.hpp"

namespace graft::check {
namespace {

// An f64 has no wider type to be computed in, so its last digits count as noise.
double unit_in_last_place(double number, DType type) {
  const int digits = type == DType::f16    ? 11
                     : type == DType::bf16 ? 8
                     : type == DType::f32  ? 24
                                           : 44;
  const int lowest = type == DType::f16 ? -14 : type == DType::f64 ? -1000 : -126;
  return std::ldexp(1.0, std::max(std::ilogb(number), lowest) - (digits - 1));
}

std::uint64_t hash_of(double number, std::uint64_t seed) {
  return mix(seed, std::bit_cast<std::uint64_t>(std::abs(number)));
}

double neighbour(double number, DType type, std::uint64_t seed) {
  if (number == 0 || !std::isfinite(number)) return number;
  const double unit = unit_in_last_place(number, type);
  const double units = std::abs(number) / unit;
  const double chosen = (hash_of(number, seed) & 1) != 0 ? std::ceil(units) : std::floor(units);
  return round_to(type, std::copysign(chosen * unit, number));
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
  for (std::int64_t i = 0; i < wide.size(); ++i) rounded[i] = neighbour(elements[i], type, seed);
  return result;
}

bool is_round(double number) {
  if (number == 0 || !std::isfinite(number)) return true;
  const double size = std::abs(number), digits = std::ldexp(size, 3 - std::ilogb(size));
  return size >= 0.125 && size <= 16 && digits == std::floor(digits);
}

double nudged(double number, DType type, std::uint64_t seed) {
  if (number == 0 || !std::isfinite(number)) return number;
  const double units = static_cast<double>(hash_of(number, seed) % 5) - 2;
  const double size = std::abs(number) + units * unit_in_last_place(number, type);
  // The lowest number of a type often stands for minus infinity, and must not become it.
  return size > 0 && std::isfinite(round_to(type, size)) ? std::copysign(size, number) : number;
}

}  // namespace graft::check
