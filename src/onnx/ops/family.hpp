// Each file of this folder has a family of operators, and ends in a table of them.
#pragma once

#include "onnx/ops/support/evaluation.hpp"

namespace graft::onnx::ops {

struct Implementation {
  std::string_view names;  ///< The operators, between spaces.
  ShapeRule shape_rule;
  /// Returns the first result, and gives the others to Evaluation::set_result. An operator without
  /// a kernel may have a `define` in stdlib_rules/onnx.
  Tensor (*kernel)(const Evaluation&) = nullptr;
  int kernel_since = 1;  ///< Older versions mean something else, and are declined.
};

using Table = std::span<const Implementation>;

extern const Table binary_ops, cast_ops, control_ops, convolution_ops, einsum_ops, generator_ops,
    indexing_ops, layer_ops, layout_ops, machine_learning_ops, ordering_ops, ort_fused_ops,
    ort_quantization_ops, pooling_ops, preview_ops, product_ops, quantization_ops, recurrent_ops,
    reduction_ops, reshape_ops, resize_ops, sampling_ops, sequence_ops, signal_ops, slice_ops,
    unary_ops;

struct Family {
  std::string_view domain;
  const Table* table;
};
std::span<const Family> families();

// Shape rules that several families use.
void infer_like_input(Inference& call);
/// As infer_like_input, and checks the attribute "axis" if it is given.
void infer_along_axis(Inference& call);
void infer_conv(Inference& call);
void infer_gemm(Inference& call);
DimList matmul_shape(const Inference& call, DimList a, DimList b);
DimList gemm_shape(const Inference& call, size_t a, size_t b);
DimList conv_shape(const Inference& call, size_t weights);
DimList pool_shape(const Inference& call);
DimList global_pool_shape(const Inference& call);
/// An unknown number of slices along the attribute "axis", or of elements without it.
DimList selection_shape(const Inference& call);

}  // namespace graft::onnx::ops
