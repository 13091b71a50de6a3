// A large result that follows from weights in a file is kept as a recipe, which computes it a block
// at a time for whoever reads it. A model's new weights are then never all in memory.
#pragma once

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

/// The cost of a recipe for a result of `bytes`, or 0 if that is better computed at once.
int recipe_cost(std::span<const Tensor> operands, size_t bytes);
/// If a reader `may_decline`, it is tried now, while the call can still be declined.
Tensor recipe(DType type, Shape shape, size_t bytes, int cost, StreamedSource::Open open,
              bool may_decline);

/// The tensor that `Maker(plan)`, a Reader of `operands`, gives: as a recipe if that saves memory.
/// The plan outlives each of its readers.
template <class Maker, class Plan>
Tensor produce(DType type, Shape shape, std::span<const Tensor> operands, const Plan& plan,
               bool may_decline = false) {
  const size_t bytes = divide_up(times(product(shape), bit_width(type)), 8);
  if (const int cost = recipe_cost(operands, bytes)) {
    const auto open = [plan] { return std::make_unique<Maker>(plan); };
    return recipe(type, shape, bytes, cost, open, may_decline);
  }
  Tensor result = Tensor::allocate(type, shape);
  if (bytes > 0) Maker(plan).read(result.writable(), bytes);
  return result;
}

}  // namespace graft::onnx::ops
