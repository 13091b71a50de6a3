// Bump allocation for data without destructors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace graft {

class Arena {
 public:
  Arena() = default;
  /// The copy keeps what `other` has allocated alive, and allocates from blocks of its own.
  Arena(const Arena& other) : inherited_(other.inherited_) {
    inherited_.insert(inherited_.end(), other.blocks_.begin(), other.blocks_.end());
  }
  Arena& operator=(const Arena&) = delete;

  void* allocate(std::size_t size) {
    size = (size + alignment - 1) / alignment * alignment;
    if (size > static_cast<std::size_t>(end_ - next_)) grow(size);
    std::byte* start = next_;
    next_ += size;
    return start;
  }
  template <class T>
  std::span<T> array(std::size_t count) {
    return {static_cast<T*>(allocate(count * sizeof(T))), count};
  }
  template <class T>
  std::span<T> copy(std::span<const T> items) {
    const std::span<T> copied = array<T>(items.size());
    std::uninitialized_copy(items.begin(), items.end(), copied.begin());
    return copied;
  }

  /// Frees everything, but keeps the first block for reuse.
  void reset() {
    if (blocks_.empty()) return;
    if (blocks_.size() > 1) blocks_.resize(1);
    next_ = blocks_.front().get();
    end_ = next_ + first_size_;
    reserved_ = first_size_;
  }
  std::size_t reserved() const { return reserved_; }

  struct Mark {
    std::size_t blocks, reserved;
    std::byte *next, *end;
  };
  Mark mark() const { return {blocks_.size(), reserved_, next_, end_}; }
  /// Frees what was allocated since.
  void roll_back(const Mark& mark) {
    if (mark.blocks == 0) return reset();
    blocks_.resize(mark.blocks);
    reserved_ = mark.reserved;
    next_ = mark.next;
    end_ = mark.end;
  }

 private:
  static constexpr std::size_t alignment = 8;
  static constexpr std::size_t smallest_block = std::size_t{16} << 10;
  static constexpr std::size_t largest_block = std::size_t{4} << 20;

  void grow(std::size_t size) {
    size = std::max(size, std::clamp(reserved_, smallest_block, largest_block));
    if (blocks_.empty()) first_size_ = size;
    blocks_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(size));
    next_ = blocks_.back().get();
    end_ = next_ + size;
    reserved_ += size;
  }

  std::vector<std::shared_ptr<std::byte[]>> blocks_, inherited_;
  std::byte* next_ = nullptr;
  std::byte* end_ = nullptr;
  std::size_t first_size_ = 0, reserved_ = 0;
};

}  // namespace graft
