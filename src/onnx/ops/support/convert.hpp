// Conversions between element types. Kernels compute in four wide types only.
#pragma once

#include "onnx/ops/support/evaluation.hpp"

namespace graft::onnx::ops {

/// How many elements are worked on at once: few enough to stay in the nearest cache.
inline constexpr int64_t block_size = 512;
/// Room for a block of any type.
struct alignas(32) BlockBuffer {
  std::byte bytes[block_size * 16];
};

/// The one of f32, f64, i64 and u64 that holds every value of an arithmetic type.
DType wide_type(DType type);
/// As wide_type, but f64 for every float, so that long sums round only once.
inline DType sum_type(DType type) { return is_real(type) ? DType::f64 : wide_type(type); }

/// Calls `visit` with a value of the C++ type for sum_type(type).
template <class Visitor>
auto with_sum_type(DType type, Visitor visit) {
  if (is_real(type)) return visit(double{});
  return wide_type(type) == DType::u64 ? visit(uint64_t{}) : visit(int64_t{});
}

/// As Cast, between arithmetic types: floats round to nearest even and integers wrap. Declines for
/// a float that the integer type cannot hold. `to` is aligned.
void convert(DType from_type, const std::byte* from, DType to_type, std::byte* to, int64_t count);
Tensor converted(const Tensor& tensor, DType type);
/// The elements of a tensor in f64.
class Reals {
 public:
  explicit Reals(const Tensor& tensor)
      : numbers_(converted(tensor, DType::f64)), elements_(numbers_.data()) {}
  double operator[](int64_t index) const { return elements_[index]; }

 private:
  Tensor numbers_;
  Elements<double> elements_;
};
/// Zeros in f64, in which to sum a result of type `type`. Declines if that result is too large.
Tensor zero_sums(const Evaluation& call, DType type, Shape shape);
/// A tensor of rank 0.
Tensor scalar_of(DType type, double number);

}  // namespace graft::onnx::ops
