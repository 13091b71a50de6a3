// Products of matrices. Floats are summed in f64 and in the order of the inner axis, so no result
// depends on the processor.
#pragma once

#include "onnx/ops/support/evaluation.hpp"

namespace graft::onnx::ops {

/// Rows of numbers of any arithmetic type, which start `pitch` elements apart.
struct Matrix {
  Matrix(const std::byte* data, DType type, int64_t rows, int64_t columns, int64_t pitch)
      : data(data), type(type), rows(rows), columns(columns), pitch(pitch) {}
  Matrix(const double* numbers, int64_t rows, int64_t columns)
      : Matrix(reinterpret_cast<const std::byte*>(numbers), DType::f64, rows, columns, columns) {}
  /// Matrix number `index` of a tensor that is a stack of them.
  Matrix(const Tensor& stack, int64_t index, int64_t rows, int64_t columns)
      : Matrix(stack.data() + index * rows * columns * width_of(stack.dtype()), stack.dtype(), rows,
               columns, columns) {}

  Matrix part(int64_t row, int64_t column, int64_t height, int64_t breadth) const {
    return {data + (row * pitch + column) * width_of(type), type, height, breadth, pitch};
  }

  const std::byte* data;
  DType type;
  int64_t rows, columns, pitch;
};

/// Adds the product to the rows at `sums`, which start `pitch` elements apart.
void add_product(const Matrix& a, const Matrix& b, double* sums, int64_t pitch);

/// The products of two stacks of matrices that broadcast, in their sum_type. They must be within
/// the call's limit once they have the type `result`.
Tensor matrix_product(const Evaluation& call, const Tensor& a, const Tensor& b, DType result);

}  // namespace graft::onnx::ops
