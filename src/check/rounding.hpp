// The arithmetic that tells rounding from a wrong formula: floats held in f64, and rounded up or
// down at random. Equal numbers always move alike, so ties stay ties.
#pragma once

#include <cstdint>
#include <graft/tensor.hpp>

namespace graft::check {

/// The tensor or sequence in another float type. One that holds no floats stays as it is.
Tensor converted(const Tensor& tensor, DType type);

/// Each element of an f64 tensor as one of its two neighbours in `type`.
Tensor rounded_at_random(const Tensor& wide, DType type, std::uint64_t seed);

/// Whether a number has so few digits that it is surely meant exactly, as 0.5 and 6 are.
bool is_round(double number);

/// The number moved by up to two units in the last place of `type`.
double nudged(double number, DType type, std::uint64_t seed);

}  // namespace graft::check
