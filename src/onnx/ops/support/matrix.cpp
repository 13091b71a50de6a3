#include "onnx/ops/support/matrix.hpp"

#include <array>

#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/cpu.hpp"
#include "onnx/ops/support/recipes.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

using TwoDoubles = double __attribute__((vector_size(16)));
using FourDoubles = double __attribute__((vector_size(32)));

// A block of each operand is converted to f64, and stays in the cache while it is used.
constexpr int64_t block_rows = 64, block_depth = 128, block_columns = 256;
constexpr int64_t tile_rows = 4, widest_tile = 8;

// Its rows end in zeros, so that a tile may reach beyond them. Their pitch is no power of two, at
// which they would evict one another from the cache.
class Block {
 public:
  Block(int64_t most_rows, int64_t most_columns)
      : pitch(most_columns + widest_tile),
        numbers_(std::make_unique_for_overwrite<double[]>(most_rows * pitch)) {}

  void load(const Matrix& matrix) {
    rows = matrix.rows;
    columns = matrix.columns;
    const int64_t row_bytes = matrix.pitch * width_of(matrix.type);
    for (int64_t i = 0; i < rows; ++i) {
      double* to = numbers_.get() + i * pitch;
      convert(matrix.type, matrix.data + i * row_bytes, DType::f64,
              reinterpret_cast<std::byte*>(to), columns);
      std::fill_n(to + columns, widest_tile, 0.0);
    }
  }
  const double* row(int64_t index) const { return numbers_.get() + index * pitch; }

  int64_t pitch, rows = 0, columns = 0;

 private:
  std::unique_ptr<double[]> numbers_;
};

// Keeps two vectors of sums for each of `height` rows in registers.
template <class Vector, int height>
void add_tile(const Block& a, int64_t row, const Block& b, int64_t column, double* sums,
              int64_t pitch) {
  constexpr int64_t lanes = sizeof(Vector) / sizeof(double);
  const int64_t breadth = std::min(2 * lanes, b.columns - column);
  const auto copy = [breadth](void* to, const void* from) {
    // A copy of a fixed size needs no call.
    breadth == 2 * lanes ? std::memcpy(to, from, 2 * sizeof(Vector))
                         : std::memcpy(to, from, breadth * sizeof(double));
  };
  Vector left[height], right[height];
#pragma GCC unroll 4
  for (int i = 0; i < height; ++i) {
    Vector pair[2] = {};
    copy(pair, sums + (row + i) * pitch + column);
    left[i] = pair[0];
    right[i] = pair[1];
  }
  for (int64_t k = 0; k < b.rows; ++k) {
    Vector first, second;
    std::memcpy(&first, b.row(k) + column, sizeof(Vector));
    std::memcpy(&second, b.row(k) + column + lanes, sizeof(Vector));
#pragma GCC unroll 4
    for (int i = 0; i < height; ++i) {
      const double factor = a.row(row + i)[k];
      left[i] += factor * first;
      right[i] += factor * second;
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < height; ++i) {
    const Vector pair[2] = {left[i], right[i]};
    copy(sums + (row + i) * pitch + column, pair);
  }
}

template <class Vector>
void add_blocks(const Block& a, const Block& b, double* sums, int64_t pitch) {
  constexpr int64_t breadth = 2 * sizeof(Vector) / sizeof(double);
  for (int64_t column = 0; column < b.columns; column += breadth) {
    int64_t row = 0;
    for (; row + tile_rows <= a.rows; row += tile_rows)
      add_tile<Vector, tile_rows>(a, row, b, column, sums, pitch);
    for (; row < a.rows; ++row) add_tile<Vector, 1>(a, row, b, column, sums, pitch);
  }
}

// Wrapping sums of products have the same bits whether they are signed or not.
void add_integer_product(const Matrix& a, const Matrix& b, uint64_t* __restrict sums) {
  const Elements<uint64_t> left(a.data), right(b.data);
  for (int64_t i = 0; i < a.rows; ++i, sums += b.columns) {
    for (int64_t k = 0; k < b.rows; ++k) {
      for (int64_t j = 0; j < b.columns; ++j)
        sums[j] += left[i * a.pitch + k] * right[k * b.pitch + j];
    }
  }
}

// The factors of a product, which are matrices of floats.
using Factors = std::array<Tensor, 2>;

class ProductReader final : public RowReader {
 public:
  explicit ProductReader(const Factors& factors)
      : RowReader(factors[0].shape()[0], factors[1].shape()[1] * width_of(DType::f64), block_rows),
        left_(factors[0], 0, factors[0].shape()[0], factors[0].shape()[1]),
        right_(factors[1], 0, factors[1].shape()[0], factors[1].shape()[1]) {}

  // Each element is the sum of the same products, in the same order.
  static Tensor transpose(const Factors& factors) {
    const Factors turned{moved_axis(factors[1], 0, 1), moved_axis(factors[0], 0, 1)};
    return recipe<ProductReader>(DType::f64, Ints{turned[0].shape()[0], turned[1].shape()[1]}, 1,
                                 turned);
  }

 private:
  void make_rows(int64_t first, int64_t count, std::byte* to) override {
    auto* sums = reinterpret_cast<double*>(to);
    std::fill_n(sums, count * right_.columns, 0.0);
    add_product(left_.part(first, 0, count, left_.columns), right_, sums, right_.columns);
  }

  Matrix left_, right_;
};

}  // namespace

void add_product(const Matrix& a, const Matrix& b, double* sums, int64_t pitch) {
  Block left(std::min(a.rows, block_rows), std::min(b.rows, block_depth));
  Block right(std::min(b.rows, block_depth), std::min(b.columns, block_columns));
  for (int64_t k = 0; k < b.rows; k += block_depth) {
    const int64_t depth = std::min(block_depth, b.rows - k);
    for (int64_t j = 0; j < b.columns; j += block_columns) {
      right.load(b.part(k, j, depth, std::min(block_columns, b.columns - j)));
      for (int64_t i = 0; i < a.rows; i += block_rows) {
        left.load(a.part(i, k, std::min(block_rows, a.rows - i), depth));
        double* corner = sums + i * pitch + j;
        has_avx2() ? with_avx2([&] { add_blocks<FourDoubles>(left, right, corner, pitch); })
                   : add_blocks<TwoDoubles>(left, right, corner, pitch);
      }
    }
  }
}

Tensor matrix_product(const Evaluation& call, const Tensor& a, const Tensor& b, DType result) {
  const DType wide = sum_type(a.dtype());
  require(is_number(a.dtype()) && sum_type(b.dtype()) == wide && a.rank() >= 2 && b.rank() >= 2);
  const Shape a_stack = a.shape().first(a.rank() - 2), b_stack = b.shape().first(b.rank() - 2);
  int64_t rows = a.shape()[a_stack.size()];
  const int64_t depth = a.shape().back(), columns = b.shape().back();
  require(b.shape()[b_stack.size()] == depth);
  const Ints stack = broadcast(a_stack, b_stack);
  Ints shape = stack;
  call.reserve(result, shape.append(Ints{rows, columns}));
  call.spend(times(product(shape), depth));
  // Against a single matrix, the whole stack is one tall matrix.
  if (product(b_stack) == 1) rows *= product(stack);

  const bool has_floats = wide == DType::f64;
  // A product of low rank, such as an adapter's, is cheap enough to compute for each reader.
  if (has_floats && stack.empty() && depth <= block_depth && call.is_folding()) {
    const Factors factors{a, b};
    return produce<ProductReader>(wide, shape, factors, factors);
  }
  const Tensor lefts = has_floats ? a : converted(a, wide),
               rights = has_floats ? b : converted(b, wide);
  const Ints a_strides = broadcast_strides(a_stack, stack),
             b_strides = broadcast_strides(b_stack, stack);
  Tensor sums = Tensor::allocate(wide, shape);
  std::memset(sums.writable(), 0, sums.byte_size());
  Ints index(stack.size(), 0);
  for (int64_t done = 0; done < sums.size(); done += rows * columns, advance(index, stack)) {
    const Matrix left(lefts, dot(index, a_strides), rows, depth);
    const Matrix right(rights, dot(index, b_strides), depth, columns);
    has_floats ? add_product(left, right, sums.writable<double>() + done, columns)
               : add_integer_product(left, right, sums.writable<uint64_t>() + done);
  }
  return sums;
}

}  // namespace graft::onnx::ops
