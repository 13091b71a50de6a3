// What the operators that read between the pixels of an image share.
#pragma once

#include <cmath>

#include "onnx/ops/support/evaluation.hpp"

namespace graft::onnx::ops {

/// A position without its fraction. Declines unless f64 tells it from its neighbours.
inline int64_t whole(double number) {
  require(std::abs(number) < 0x1p53);
  return static_cast<int64_t>(number);
}

inline constexpr double usual_cubic_coefficient = -0.75;

/// The weight of a pixel at distance `d` in Keys's cubic convolution.
inline double cubic_weight(double d, double a = usual_cubic_coefficient) {
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

}  // namespace graft::onnx::ops
