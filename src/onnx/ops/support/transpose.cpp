// The strided copy whose source is dense along another axis than its target.
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

// Rows that lie a power of two apart evict one another from the cache, so each tile is first
// copied out whole.
template <class T>
void transpose_plane(T* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                     int64_t rows, int64_t columns) {
  constexpr int64_t tile = sizeof(T) <= 4 ? 64 : 32, pitch = tile + 4;
  T held[tile * pitch];
  for (int64_t row = 0; row < rows; row += tile) {
    const int64_t height = std::min(tile, rows - row);
    for (int64_t column = 0; column < columns; column += tile) {
      const int64_t breadth = std::min(tile, columns - column);
      for (int64_t j = 0; j < breadth; ++j) {
        const std::byte* source = from + ((column + j) * from_stride + row) * sizeof(T);
        // A copy of a fixed size needs no call.
        if (height == tile) {
          std::memcpy(held + j * pitch, source, tile * sizeof(T));
        } else {
          std::memcpy(held + j * pitch, source, height * sizeof(T));
        }
      }
      for (int64_t i = 0; i < height; ++i) {
        T* target = to + (row + i) * to_stride + column;
#pragma GCC unroll 4
        for (int64_t j = 0; j < breadth; ++j) target[j] = held[j * pitch + i];
      }
    }
  }
}

}  // namespace

void StridedReader::transpose_planes(std::byte* to, size_t row_axis) {
  const Ints to_strides = strides_of(sizes_);
  Ints planes = sizes_;
  planes[row_axis] = planes.back() = 1;
  do {
    with_width(width_, [&]<class T>(T) {
      transpose_plane(reinterpret_cast<T*>(to) + dot(index_, to_strides), to_strides[row_axis],
                      data_ + (offset_ + dot(index_, strides_)) * width_, strides_.back(),
                      sizes_[row_axis], sizes_.back());
    });
  } while (advance(index_, planes));
}

}  // namespace graft::onnx::ops
