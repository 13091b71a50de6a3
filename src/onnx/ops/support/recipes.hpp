// A large result that follows from weights in a file is kept as a recipe, which computes it a block
// at a time for whoever reads it. A model's new weights are then never all in memory.
#pragma once

#include <utility>
#include <vector>

#include "base/streamed.hpp"
#include "onnx/ops/support/evaluation.hpp"

namespace graft::onnx::ops {

using Reader = StreamedSource::Reader;

/// Reads a tensor's bytes in order, and runs a recipe without keeping what it gives.
class TensorReader {
 public:
  explicit TensorReader(Tensor tensor);
  /// The next bytes, which are whole elements. They last until the next call.
  const std::byte* next(size_t bytes);
  /// Copies them instead.
  void read(std::byte* to, size_t bytes);

 private:
  Tensor tensor_;
  const StreamedSource* recipe_;
  size_t done_ = 0;
  std::unique_ptr<Reader> reader_;
  std::vector<std::byte> block_;
};

/// A reader that makes a band of whole rows at a time.
class RowReader : public Reader {
 public:
  RowReader(int64_t row_count, int64_t row_bytes, int64_t least_rows)
      : row_count_(row_count), row_bytes_(row_bytes), least_rows_(least_rows) {}
  void read(std::byte* to, size_t bytes) final;

 private:
  /// The bands come in order.
  virtual void make_rows(int64_t first, int64_t count, std::byte* to) = 0;

  int64_t row_count_, row_bytes_, least_rows_, next_row_ = 0;
  std::vector<std::byte> band_;
  size_t used_ = 0;  // The bytes of the band that have been handed out.
};

/// How many operations the elements of these operands go through when they are read.
int recipe_cost(std::span<const Tensor> operands);
/// Whether a result of `bytes` is better left as a recipe than computed at once.
bool suits_recipe(std::span<const Tensor> operands, size_t bytes);

/// A tensor's reader, and for a matrix perhaps a way to get its transpose.
class Recipe final : public StreamedSource {
 public:
  Recipe(Shape shape, size_t bytes, int cost, Open open, std::function<Tensor()> transpose)
      : StreamedSource(bytes, cost, std::move(open)),
        shape(shape),
        transpose(std::move(transpose)) {}

  /// Null unless the tensor is a recipe that is not loaded.
  static const Recipe* of(const Tensor& tensor) {
    return dynamic_cast<const Recipe*>(StreamedSource::of(tensor));
  }

  /// What a reduction has found beside its own result.
  struct Extremes {
    int64_t row_length = -1;
    bool is_max = false;
    Tensor values;
  };
  /// Keeps these, and gives up those that it had.
  Extremes exchange(Extremes found) const {
    const std::lock_guard lock(exchanging_);
    return std::exchange(extremes_, std::move(found));
  }

  const Ints shape;  ///< As it was made. A reshaped tensor keeps its source.
  /// The recipe on transposed operands. Transposing the result instead would need all of it at
  /// once.
  const std::function<Tensor()> transpose;

 private:
  mutable std::mutex exchanging_;
  mutable Extremes extremes_;
};

inline size_t bytes_of(DType type, Shape shape) {
  return divide_up(times(product(shape), bit_width(type)), 8);
}

/// The tensor that `Maker(plan)`, a Reader, gives each time that it is read. The plan outlives each
/// of its readers. A Maker of matrices may have a static `transpose(plan)`.
template <class Maker, class Plan>
Tensor recipe(DType type, Shape shape, int cost, const Plan& plan) {
  const auto kept = std::make_shared<const Plan>(plan);
  std::function<Tensor()> transpose;
  if constexpr (requires { Maker::transpose(plan); }) {
    if (shape.size() == 2 && shape[0] > 1 && shape[1] > 1)
      transpose = [kept] { return Maker::transpose(*kept); };
  }
  const auto open = [kept] { return std::make_unique<Maker>(*kept); };
  return Tensor::stored(
      type, shape, std::make_shared<Recipe>(shape, bytes_of(type, shape), cost, open, transpose));
}

/// The same, for a reader of `operands`, but computed at once unless a recipe saves memory. If a
/// reader `may_decline`, it is tried now, while the call can still be declined.
template <class Maker, class Plan>
Tensor produce(DType type, Shape shape, std::span<const Tensor> operands, const Plan& plan,
               bool may_decline = false, int own_cost = 1) {
  const size_t bytes = bytes_of(type, shape);
  if (suits_recipe(operands, bytes)) {
    Tensor result = recipe<Maker>(type, shape, recipe_cost(operands) + own_cost, plan);
    if (may_decline)
      StreamedSource::of(result)->stream(size_t{64} << 10, [](auto) { return true; });
    return result;
  }
  Tensor result = Tensor::allocate(type, shape);
  if (bytes > 0) Maker(plan).read(result.writable(), bytes);
  return result;
}

/// The same elements in whichever order costs least to read.
Tensor in_any_order(const Tensor& tensor);

}  // namespace graft::onnx::ops
