// Floats of 8 and 4 bits and integers of 4 and 2 bits, which are converted but not computed with.
#pragma once

#include "onnx/ops/support/evaluation.hpp"

namespace graft::onnx::ops {

inline bool is_small(DType type) { return type >= DType::f8e4m3fn && type <= DType::i2; }

/// The same numbers in f32, or in i8 for integers. Other types are returned as they are.
Tensor unpacked(const Tensor& tensor);
/// As Cast between any arithmetic or small types, with the call's `saturate` and `round_mode`.
Tensor cast_any(const Evaluation& call, const Tensor& tensor, DType type);
/// The low bits of each i8 or u8, as an integer type of 4 or 2 bits.
Tensor packed_bits(const Tensor& bytes, DType type);

}  // namespace graft::onnx::ops
