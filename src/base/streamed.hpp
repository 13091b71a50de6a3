// Computed weights that need never be in memory at once.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <graft/tensor.hpp>
#include <memory>
#include <mutex>

#include "base/spill.hpp"

namespace graft {

/// A source that computes its elements, in order, each time that they are read.
class StreamedSource : public TensorSource {
 public:
  /// One pass over the elements.
  class Reader {
   public:
    virtual ~Reader() = default;
    /// Writes the next bytes, which are whole elements, to memory that is aligned for them.
    virtual void read(std::byte* to, std::size_t bytes) = 0;
  };
  using Open = std::function<std::unique_ptr<Reader>()>;

  /// `cost` counts the operations that each element goes through.
  StreamedSource(std::size_t byte_size, int cost, Open open)
      : byte_size_(byte_size), cost_(cost), open_(std::move(open)) {}

  /// Null if the tensor has another source or none, or if its elements are in memory by now.
  static const StreamedSource* of(const Tensor& tensor) {
    const auto* source = dynamic_cast<const StreamedSource*>(tensor.source());
    return source != nullptr && !source->is_loaded_ ? source : nullptr;
  }
  /// Whether it is loaded, and not spilled.
  bool is_in_memory() const { return is_loaded_ && loaded_.source() == nullptr; }
  std::size_t byte_size() const { return byte_size_; }
  int cost() const { return cost_; }
  std::unique_ptr<Reader> open() const { return open_(); }
  /// Counts one more pass that is made for only a few of the elements, and returns that count.
  int count_sample() const { return ++samples_; }

  /// Passes the bytes to `take` in order until it returns false. All blocks but the last have at
  /// least `block_bytes`.
  template <class Take>
  void stream(std::size_t block_bytes, Take take) const {
    constexpr std::size_t widest_element = 16;
    const std::size_t step = (block_bytes + widest_element - 1) / widest_element * widest_element;
    const auto block = std::make_unique_for_overwrite<std::byte[]>(std::min(step, byte_size_));
    const std::unique_ptr<Reader> reader = open();
    for (std::size_t done = 0; done < byte_size_; done += step) {
      const std::size_t bytes = std::min(step, byte_size_ - done);
      reader->read(block.get(), bytes);
      if (!take(std::span<const std::byte>(block.get(), bytes))) return;
    }
  }

  std::span<const std::byte> load() const override {
    const std::lock_guard lock(loading_);
    if (!loaded_) loaded_ = whole(*this);
    is_loaded_ = true;
    return {loaded_.data(), byte_size_};
  }

 protected:
  /// For a source that can start anywhere, and so needs no reader but overrides `produce`.
  StreamedSource(std::size_t byte_size, int cost)
      : StreamedSource(byte_size, cost, [this] { return std::make_unique<Producer>(*this); }) {}
  virtual void produce(std::size_t /*first*/, std::size_t /*count*/, std::byte* /*to*/) const {}

 private:
  struct Producer final : Reader {
    explicit Producer(const StreamedSource& source) : source(source) {}
    void read(std::byte* to, std::size_t bytes) override {
      source.produce(done, bytes, to);
      done += bytes;
    }
    const StreamedSource& source;
    std::size_t done = 0;
  };

  std::size_t byte_size_;
  int cost_;
  Open open_;
  mutable std::mutex loading_;
  mutable std::atomic<bool> is_loaded_ = false;
  mutable std::atomic<int> samples_ = 0;
  mutable Tensor loaded_;
};

}  // namespace graft
