#include <graft/tensor.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include <graft/diagnostic.hpp>

#include "base/spill.hpp"

namespace graft {
namespace {

std::shared_ptr<void> allocate_bytes(std::size_t size) {
  // Page faults would cost more than the arithmetic on a large weight.
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  void* memory = nullptr;
  if (size < huge_page) {
    memory = std::malloc(size);
  } else if (posix_memalign(&memory, huge_page, size) == 0) {
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE);
#endif
  }
  if (memory == nullptr) throw std::bad_alloc();
  if (size < large_weight_bytes) return {memory, &std::free};
  large_bytes_in_memory() += size;
  return {memory, [size](void* held) {
            large_bytes_in_memory() -= size;
            std::free(held);
          }};
}

}  // namespace

Tensor::Tensor(DType type, Shape shape) : state_(std::make_shared<State>()) {
  State& state = *state_;
  state.dtype = type;
  if (shape.size() <= State::inline_words) {
    std::copy(shape.begin(), shape.end(), state.words);
    state.shape = {state.words, shape.size()};
  } else {
    state.long_shape.assign(shape.begin(), shape.end());
    state.shape = state.long_shape;
  }
  const bool is_empty = std::find(shape.begin(), shape.end(), 0) != shape.end();
  state.size = is_empty ? 0 : 1;
  bool overflows = false;
  for (const std::int64_t dim : shape) {
    overflows |= dim < 0 || __builtin_mul_overflow(state.size, dim, &state.size);
  }
  std::int64_t bits = 0;
  if (overflows || __builtin_mul_overflow(state.size, bit_width(type), &bits)) {
    throw Error("the size of a tensor is negative or overflows");
  }
  state.byte_size = (static_cast<std::size_t>(bits) + 7) / 8;
}

Tensor Tensor::allocate(DType type, Shape shape) {
  Tensor tensor(type, shape);
  State& state = *tensor.state_;
  const std::size_t used = std::min(shape.size(), State::inline_words);
  const void* data = state.words + used;
  if (type == DType::c128 ||
      state.byte_size > (State::inline_words - used) * sizeof(std::int64_t)) {
    state.storage = allocate_bytes(std::max<std::size_t>(state.byte_size, 1));
    data = state.storage.get();
  }
  state.data.store(static_cast<const std::byte*>(data), std::memory_order_relaxed);
  return tensor;
}

Tensor Tensor::stored(DType type, Shape shape, std::shared_ptr<const TensorSource> source) {
  Tensor tensor(type, shape);
  tensor.state_->source = std::move(source);
  return tensor;
}

Tensor Tensor::sequence(DType type, std::vector<Tensor> items) {
  Tensor tensor(type, {});
  State& state = *tensor.state_;
  state.is_sequence = true;
  state.size = 0;
  state.byte_size = 0;
  for (const Tensor& item : items) state.byte_size += item.byte_size();
  state.items = std::move(items);
  return tensor;
}

Tensor Tensor::integers(std::span<const std::int64_t> numbers) {
  const std::int64_t shape[] = {static_cast<std::int64_t>(numbers.size())};
  Tensor tensor = allocate(DType::i64, shape);
  std::copy(numbers.begin(), numbers.end(), tensor.writable<std::int64_t>());
  return tensor;
}

Tensor Tensor::reshaped(Shape shape) const {
  if (std::equal(shape.begin(), shape.end(), state_->shape.begin(), state_->shape.end())) {
    return *this;
  }
  Tensor view(dtype(), shape);
  if (view.size() != size()) throw Error("a tensor cannot be reshaped to another size");
  // Hold the first owner, so that a chain of views stays one link long.

  view.state_->storage = state_->is_view ? state_->storage : state_;
  view.state_->is_view = true;
  view.state_->source = state_->source;
  view.state_->data.store(state_->data.load(), std::memory_order_relaxed);
  return view;
}

const std::byte* Tensor::load() const {
  static constexpr std::byte nothing{};
  State& owner = state_->is_view ? *static_cast<State*>(state_->storage.get()) : *state_;
  // Copies of a graph share their constants, and may be read on several threads.
  while (owner.is_loading.test_and_set()) owner.is_loading.wait(true);
  const auto unlock = [](State* locked) {
    locked->is_loading.clear();
    locked->is_loading.notify_all();
  };
  const std::unique_ptr<State, decltype(unlock)> lock(&owner, unlock);
  if (owner.data == nullptr) {
    const auto bytes = owner.source ? owner.source->load() : std::span<const std::byte>();
    if (bytes.size() < owner.byte_size)
      throw Error("a tensor has fewer bytes than its shape needs");
    owner.data = bytes.empty() ? &nothing : bytes.data();
  }
  return state_->data = owner.data.load();
}

bool identical(const Tensor& a, const Tensor& b) {
  if (a.state_ == b.state_) return true;
  if (!a || !b || a.dtype() != b.dtype() || a.is_sequence() != b.is_sequence()) return false;
  if (a.is_sequence()) {
    return std::equal(a.items().begin(), a.items().end(), b.items().begin(), b.items().end(),
                      [](const Tensor& x, const Tensor& y) { return identical(x, y); });
  }
  if (!std::equal(a.shape().begin(), a.shape().end(), b.shape().begin(), b.shape().end())) {
    return false;
  }
  if (a.source() != nullptr && a.source() == b.source()) return true;
  if (bit_width(a.dtype()) == 0) return false;
  return a.data() == b.data() || std::memcmp(a.data(), b.data(), a.byte_size()) == 0;
}

}  // namespace graft
