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

int recipe_cost(std::span<const Tensor> operands, size_t bytes) {
  constexpr size_t smallest_recipe = size_t{256} << 10;
  // Each reading repeats the whole chain of recipes, so a long one is cut.
  constexpr int highest_cost = 32;
  if (bytes < smallest_recipe) return 0;
  int cost = 1;
  size_t held_bytes = 0, stored_bytes = 0;
  for (const Tensor& operand : operands) {
    const StreamedSource* inner = StreamedSource::of(operand);
    if (inner != nullptr) {
      cost += inner->cost();
    } else {
      operand.data();  // Any fault in the file shows now.
    }
    const bool is_loaded_recipe =
        inner == nullptr && dynamic_cast<const StreamedSource*>(operand.source()) != nullptr;
    (operand.source() == nullptr || is_loaded_recipe ? held_bytes : stored_bytes) +=
        operand.byte_size();
  }
  return cost <= highest_cost && stored_bytes > 0 && held_bytes <= bytes / 2 ? cost : 0;
}

Tensor recipe(DType type, Shape shape, size_t bytes, int cost, StreamedSource::Open open,
              bool may_decline) {
  auto source = std::make_shared<StreamedSource>(bytes, cost, std::move(open));
  if (may_decline) source->stream(size_t{64} << 10, [](auto) { return true; });
  return Tensor::stored(type, shape, std::move(source));
}

}  // namespace graft::onnx::ops
