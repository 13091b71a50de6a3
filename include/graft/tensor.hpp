// Constants.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include <graft/dtype.hpp>

namespace graft {

/// Where a host keeps a tensor that nothing has read yet.
class TensorSource {
 public:
  virtual ~TensorSource() = default;
  /// Packed little-endian elements that live as long as this object. Called at most once for each
  /// Tensor made from it. May throw graft::Error.
  virtual std::span<const std::byte> load() const = 0;
};

/// Typed reads from bytes at any alignment, as weights in a mapped file have.
template <class T>
class Elements {
 public:
  explicit Elements(const std::byte* data) : data_(data) {}
  T operator[](std::int64_t index) const {
    T element;
    std::memcpy(static_cast<void*>(&element), data_ + index * std::int64_t{sizeof(T)}, sizeof(T));
    return element;
  }

 private:
  const std::byte* data_;
};

/// A shared handle to an immutable row-major tensor, or to a sequence of them. Any number of
/// threads may read one.
class Tensor {
 public:
  using Shape = std::span<const std::int64_t>;

  /// No tensor; converts to false.
  Tensor() = default;
  /// Uninitialized, for its maker to fill. Throws graft::Error if the size overflows.
  static Tensor allocate(DType type, Shape shape);
  /// Read from `source` when its elements are first needed.
  static Tensor stored(DType type, Shape shape, std::shared_ptr<const TensorSource> source);
  static Tensor sequence(DType type, std::vector<Tensor> items);
  /// A list of i64.
  static Tensor integers(std::span<const std::int64_t> numbers);
  /// The same elements, not copied, in another shape of the same size.
  Tensor reshaped(Shape shape) const;

  explicit operator bool() const { return state_ != nullptr; }
  DType dtype() const { return state_->dtype; }
  Shape shape() const { return state_->shape; }
  int rank() const { return static_cast<int>(state_->shape.size()); }
  std::int64_t size() const { return state_->size; }
  /// Known without reading. For a sequence, the sum over its items; for strings, 0.
  std::size_t byte_size() const { return state_->byte_size; }
  bool is_sequence() const { return state_->is_sequence; }
  std::span<const Tensor> items() const { return state_->items; }
  /// What `stored` was given, so that a host can write the elements without reading them. The
  /// shape may have changed since.
  const TensorSource* source() const { return state_->source.get(); }

  const std::byte* data() const {
    const std::byte* loaded = state_->data.load(std::memory_order_acquire);
    return loaded != nullptr ? loaded : load();
  }
  template <class T>
  Elements<T> elements() const {
    return Elements<T>(data());
  }
  /// One element of an arithmetic type, converted.
  double real(std::int64_t index) const;
  std::int64_t integer(std::int64_t index) const;

  /// For filling the result of `allocate`, before it is shared. Aligned for every element type.
  template <class T = std::byte>
  T* writable() {
    return reinterpret_cast<T*>(
        const_cast<std::byte*>(state_->data.load(std::memory_order_relaxed)));
  }
  void set_real(std::int64_t index, double number);
  void set_integer(std::int64_t index, std::int64_t number);

  /// Equal in type, shape and every bit. Strings are identical only to themselves.
  friend bool identical(const Tensor& a, const Tensor& b);

 private:
  struct State {
    static constexpr std::size_t inline_words = 8;
    DType dtype = DType::unknown;
    bool is_sequence = false;
    bool is_view = false;  // `storage` is the State that owns the elements
    std::atomic_flag is_loading;
    std::int64_t size = 0;
    std::size_t byte_size = 0;
    Shape shape;
    std::atomic<const std::byte*> data = nullptr;
    std::shared_ptr<const TensorSource> source;
    std::shared_ptr<void> storage;
    std::vector<Tensor> items;
    std::vector<std::int64_t> long_shape;
    // The shape and, if they fit, the elements: most constants then take one allocation.
    std::int64_t words[inline_words] = {};
  };
  Tensor(DType type, Shape shape);
  const std::byte* load() const;

  std::shared_ptr<State> state_;
};

}  // namespace graft
