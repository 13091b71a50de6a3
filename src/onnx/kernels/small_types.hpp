// Floats of 8 and 4 bits and integers of 4 and 2 bits, which are converted but not computed with.
#pragma once

#include "onnx/kernels/context.hpp"

namespace graft::onnx::kernels {

inline bool is_small(DType type) { return type >= DType::f8e4m3fn && type <= DType::i2; }

/// The same numbers in f32, or in i8 for integers. Other types are returned as they are.
Tensor unpacked(const Tensor& tensor);
/// As Cast from an arithmetic type to a small one, with the call's `saturate` and `round_mode`.
Tensor packed(const Context& context, const Tensor& tensor, DType type);

}  // namespace graft::onnx::kernels
