// The strided copy whose source is dense along another axis than its target.
#include <utility>

#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

template <class T, size_t... lane>
void transpose_square(T* to, int64_t to_stride, const T* from, int64_t from_stride,
                      std::index_sequence<lane...>) {
  constexpr size_t side = sizeof...(lane), half = side / 2;
  using Row [[gnu::vector_size(side * sizeof(T))]] = T;
  Row rows[side];
  (std::memcpy(&rows[lane], from + lane * from_stride, sizeof(Row)), ...);
  // Interleaving the upper rows with the lower ones, log2(side) times, transposes them.
#pragma GCC unroll 4
  for (size_t round = 1; round < side; round *= 2) {
    const auto mixed = [&](size_t row) {
      const Row &a = rows[row / 2], &b = rows[row / 2 + half];
      return row % 2 == 0 ? __builtin_shufflevector(a, b, (lane / 2 + lane % 2 * side)...)
                          : __builtin_shufflevector(a, b, (half + lane / 2 + lane % 2 * side)...);
    };
    const Row next[] = {mixed(lane)...};
    ((rows[lane] = next[lane]), ...);
  }
  (std::memcpy(to + lane * to_stride, &rows[lane], sizeof(Row)), ...);
}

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
        // The processor does not foresee reads that are this far apart.
        for (size_t at = 0; column + tile + j < columns && at < height * sizeof(T); at += 64)
          __builtin_prefetch(source + tile * from_stride * sizeof(T) + at, 0, 2);
        // A copy of a fixed size needs no call.
        if (height == tile) {
          std::memcpy(held + j * pitch, source, tile * sizeof(T));
        } else {
          std::memcpy(held + j * pitch, source, height * sizeof(T));
        }
      }
      T* target = to + row * to_stride + column;
      if constexpr (sizeof(T) <= 4) {
        constexpr int64_t side = 16 / sizeof(T);
        if (height % side == 0 && breadth % side == 0) {
          for (int64_t i = 0; i < height; i += side) {
            for (int64_t j = 0; j < breadth; j += side)
              transpose_square(target + i * to_stride + j, to_stride, held + j * pitch + i, pitch,
                               std::make_index_sequence<side>());
          }
          continue;
        }
      }
      for (int64_t i = 0; i < height; ++i) {
#pragma GCC unroll 4
        for (int64_t j = 0; j < breadth; ++j) target[i * to_stride + j] = held[j * pitch + i];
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
