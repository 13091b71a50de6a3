// Computed weights that need never be in memory at once.
#pragma once

#include <algorithm>
#include <graft/tensor.hpp>
#include <memory>

namespace graft {

/// A source that makes its elements on demand, in rows of equal size.
class StreamedSource : public TensorSource {
 public:
  StreamedSource(std::size_t rows, std::size_t row_bytes) : rows_(rows), row_bytes_(row_bytes) {}

  /// Null if the tensor has another source, or none.
  static const StreamedSource* of(const Tensor& tensor) {
    return dynamic_cast<const StreamedSource*>(tensor.source());
  }
  std::size_t byte_size() const { return rows_ * row_bytes_; }

  /// Passes the bytes to `take` in order, in blocks of whole rows that have at least `block_bytes`,
  /// until it returns false.
  template <class Take>
  void stream(std::size_t block_bytes, Take take) const {
    const std::size_t step = std::min(rows_, (block_bytes + row_bytes_ - 1) / row_bytes_);
    const auto block = std::make_unique_for_overwrite<std::byte[]>(step * row_bytes_);
    for (std::size_t row = 0; row < rows_; row += step) {
      const std::size_t count = std::min(step, rows_ - row);
      produce(row, count, block.get());
      if (!take(std::span<const std::byte>(block.get(), count * row_bytes_))) return;
    }
  }

  std::span<const std::byte> load() const override {
    const std::int64_t shape[] = {static_cast<std::int64_t>(byte_size())};
    loaded_ = Tensor::allocate(DType::u8, shape);
    produce(0, rows_, loaded_.writable());
    return {loaded_.data(), byte_size()};
  }

 private:
  virtual void produce(std::size_t first_row, std::size_t count, std::byte* to) const = 0;

  std::size_t rows_, row_bytes_;
  mutable Tensor loaded_;
};

}  // namespace graft
