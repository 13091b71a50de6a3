// Seeded random tensors, and when two tensors count as equal.
#pragma once

#include <cstdint>
#include <graft/dim.hpp>
#include <graft/tensor.hpp>
#include <map>
#include <optional>
#include <random>
#include <string>

namespace graft {

/// Trials differ in their sizes and ranges, so that some suit operators that take indices or need
/// positive numbers, and some reach large values.
class Sampler {
 public:
  static constexpr int trial_count = 8;
  Sampler(int trial, int seed) : trial_(trial), random_(seed) {}

  /// Equal symbols get equal sizes. No tensor if the type has no arithmetic, or if this
  /// sampler would have made more than limits::sample_elements.
  Tensor tensor(const ValueType& type);
  /// After no tensor was given: ": …" with the limit, if that is why.
  std::string excess() const;

 private:
  std::int64_t size_for(Dim dim);
  double uniform();

  int trial_;
  double made_ = 0;
  std::mt19937_64 random_;
  std::map<std::uint32_t, std::int64_t> sizes_;
};

/// The first element that differs by more than `precision`'s rounding could explain, if any. The
/// tensors must have one type and shape.
std::optional<std::int64_t> first_difference(const Tensor& expected, const Tensor& found,
                                             DType precision);
bool same_type_and_shape(const Tensor& a, const Tensor& b);

}  // namespace graft
