// Lays a tensor out so that an operator along some axes works on contiguous rows.
#pragma once

#include "onnx/ops/support/map.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {

struct Rows {
  /// Each row runs through the axes whose flag is set.
  Rows(const Tensor& tensor, Shape flags) {
    Ints kept, along;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      (flags[axis] != 0 ? along : kept).push_back(axis);
      (flags[axis] != 0 ? length : count) *= tensor.shape()[axis];
    }
    numbers = converted(transposed(tensor, kept.append(along)), sum_type(tensor.dtype()));
  }
  Rows(const Tensor& tensor, int64_t axis) : Rows(tensor, axis_flags({&axis, 1}, tensor.rank())) {}

  template <class T>
  Elements<T> row(int64_t index) const {
    return Elements<T>(numbers.data() + index * length * sizeof(T));
  }

  Tensor numbers;  ///< In the tensor's sum_type.
  int64_t count = 1, length = 1;
};

/// Folds the terms of a row from left to right.
template <class T, class Combine, class Term>
T fold(Elements<T> row, int64_t length, T start, Combine combine, Term term) {
  for (int64_t i = 0; i < length; ++i) start = combine(start, term(row[i]));
  return start;
}
inline constexpr auto itself = [](auto x) { return x; };

}  // namespace graft::onnx::ops
