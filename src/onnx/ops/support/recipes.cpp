#include "onnx/ops/support/recipes.hpp"

#include <utility>

namespace graft::onnx::ops {

TensorReader::TensorReader(Tensor tensor)
    : tensor_(std::move(tensor)), recipe_(StreamedSource::of(tensor_)) {}

const std::byte* TensorReader::next(size_t bytes) {
  if (recipe_ == nullptr) return tensor_.data() + std::exchange(done_, done_ + bytes);
  if (block_.size() < bytes) block_.resize(bytes);
  read(block_.data(), bytes);
  return block_.data();
}

void TensorReader::read(std::byte* to, size_t bytes) {
  if (bytes == 0) return;
  if (recipe_ == nullptr) {
    std::memcpy(to, next(bytes), bytes);
    return;
  }
  // A reader holds buffers, so it lives only while it is needed.
  if (!reader_) reader_ = recipe_->open();
  reader_->read(to, bytes);
  if ((done_ += bytes) == tensor_.byte_size()) reader_.reset();
}

void RowReader::read(std::byte* to, size_t bytes) {
  constexpr int64_t usual_band_bytes = 256 << 10, most_band_bytes = 48 << 20;
  const int64_t height =
      std::max(usual_band_bytes / row_bytes_, std::min(least_rows_, most_band_bytes / row_bytes_));
  for (size_t count = 0; bytes > 0; to += count, bytes -= count) {
    count = std::min(bytes, band_.size() - used_);
    if (count > 0) {
      std::memcpy(to, band_.data() + std::exchange(used_, used_ + count), count);
      continue;
    }
    // The first band is no higher than it must be, since some callers look only at the start.
    const int64_t wanted = divide_up(static_cast<int64_t>(bytes), row_bytes_);
    const int64_t rows = std::clamp<int64_t>(next_row_ == 0 ? std::min(wanted, height) : height, 1,
                                             row_count_ - next_row_);
    const size_t band_bytes = rows * row_bytes_;
    if (band_bytes <= bytes) {
      count = band_bytes;
    } else {
      band_.resize(band_bytes);
      used_ = 0;
    }
    make_rows(std::exchange(next_row_, next_row_ + rows), rows, count > 0 ? to : band_.data());
  }
}

int recipe_cost(std::span<const Tensor> operands) {
  int cost = 0;
  for (const Tensor& operand : operands) {
    if (const StreamedSource* inner = StreamedSource::of(operand)) cost += inner->cost();
  }
  return cost;
}

bool suits_recipe(std::span<const Tensor> operands, size_t bytes) {
  // Each reading repeats the whole chain of recipes, so a long one is cut.
  constexpr int highest_cost = 32;
  if (bytes < large_weight_bytes) return false;
  size_t held_bytes = 0, stored_bytes = 0;
  for (const Tensor& operand : operands) {
    const bool is_streamed = StreamedSource::of(operand) != nullptr;
    if (!is_streamed) operand.data();  // Any fault in the file shows now.
    const auto* recipe = dynamic_cast<const StreamedSource*>(operand.source());
    const bool is_held =
        operand.source() == nullptr || (recipe != nullptr && recipe->is_in_memory());
    (is_held ? held_bytes : stored_bytes) += operand.byte_size();
  }
  return recipe_cost(operands) < highest_cost && stored_bytes > 0 && held_bytes <= bytes / 2;
}

Tensor in_any_order(const Tensor& tensor) {
  const Recipe* own = Recipe::of(tensor);
  if (own == nullptr || !own->transpose) return tensor;
  const Tensor other = own->transpose();
  return recipe_cost({&other, 1}) < own->cost() ? other.reshaped(tensor.shape()) : tensor;
}

}  // namespace graft::onnx::ops
