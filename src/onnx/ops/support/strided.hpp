// Copies that read a tensor in another order. They move whole elements of any type.
#pragma once

#include <cstring>
#include <vector>

#include "onnx/ops/support/evaluation.hpp"

namespace graft::onnx::ops {

/// Calls `visit` with a value of some type that has this many bytes.
template <class Visitor>
auto with_width(int64_t width, Visitor visit) {
  struct TwoWords {
    uint64_t low, high;
  };
  // clang-format off
  switch (width) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    case 8: return visit(uint64_t{});
    default: return visit(TwoWords{});
  }
  // clang-format on
}

/// In elements, for row-major order.
Ints strides_of(Shape shape);
/// The shape that both broadcast to.
Ints broadcast(Shape a, Shape b);
/// The strides that read a tensor of shape `from` as if it had been broadcast to `to`.
Ints broadcast_strides(Shape from, Shape to);
/// Steps `index` through `shape` in row-major order. False when it wraps round to all zeros.
bool advance(Ints& index, Shape shape);
int64_t dot(Shape index, Shape strides);

/// A tensor seen as [outer, length, inner] round one axis.
struct AroundAxis {
  AroundAxis(Shape shape, int64_t axis)
      : outer(product(shape.first(axis))),
        length(shape[axis]),
        inner(product(shape.subspan(axis + 1))) {}
  int64_t outer, length, inner;
};

/// Copies `count` elements that lie `stride` elements apart.
void copy_run(std::byte* to, const std::byte* from, int64_t stride, int64_t count, int64_t width);

/// Reads the elements at `dot(index, strides)` for each index of `shape`, piece by piece.
class StridedReader {
 public:
  StridedReader(const std::byte* data, int64_t width, Shape shape, Shape strides);
  void read(std::byte* to, int64_t count);
  /// The same as reading everything, in an order that suits the cache.
  void read_all(std::byte* to);

 private:
  void transpose_planes(std::byte* to, size_t row_axis);

  const std::byte* data_;
  int64_t width_, offset_ = 0;
  Ints sizes_, strides_, index_;
};

/// What a StridedReader reads from the element at `offset` on, as a tensor.
Tensor strided(const Tensor& tensor, Shape shape, Shape strides, int64_t offset = 0);
Tensor transposed(const Tensor& tensor, Shape order);
/// Moves one axis, and keeps the order of the others.
Tensor moved_axis(const Tensor& tensor, int64_t from, int64_t to);
Tensor expanded(const Tensor& tensor, Shape shape);
/// `length` positions along an axis, from `start`.
Tensor narrowed(const Tensor& tensor, int64_t axis, int64_t start, int64_t length);
/// Cuts an axis into lengths that add up to its own.
std::vector<Tensor> pieces(const Tensor& tensor, int64_t axis, Shape lengths);
/// Copies the given positions along an axis. Position -1 is filled with the element at `fill`.
void take(const Tensor& tensor, int64_t axis, Shape positions, std::byte* to,
          const std::byte* fill = nullptr);
Tensor taken(const Evaluation& call, const Tensor& tensor, int64_t axis, Shape positions,
             const std::byte* fill = nullptr);
/// Joins tensors along an axis, which is inserted first if it `is_new`.
Tensor joined(const Evaluation& call, std::span<const Tensor> parts, int64_t axis, bool is_new);
/// The same elements without an axis of size 1.
Tensor without_axis(const Tensor& tensor, int64_t axis);

}  // namespace graft::onnx::ops
