// The values of one graph, by name.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "onnx/io/source.hpp"

namespace graft::onnx {

/// In a large graph every insertion into a hash table misses the cache. So a name waits in a short
/// queue while its slot is fetched, which is also where most look-ups find it.
class Scope {
 public:
  explicit Scope(const Source& source) : source_(source) {}

  void reserve(std::size_t count);
  /// This or a later call throws Error if the name is taken.
  void add(ValueId value, std::string_view name);
  /// Empties the queue.
  void settle();
  ValueId find(std::string_view name) const;

 private:
  struct Entry {
    std::uint32_t hash = 0;
    ValueId value = ValueId::none;
  };
  static constexpr std::size_t queue_length = 8;

  std::size_t home(std::uint32_t hash) const {
    return static_cast<std::size_t>((std::uint64_t{hash} * slots_.size()) >> 32U);
  }
  std::size_t after(std::size_t slot) const { return slot + 1 < slots_.size() ? slot + 1 : 0; }
  void insert(Entry entry);

  const Source& source_;
  std::vector<Entry> slots_;
  std::array<Entry, queue_length> queue_;
  std::size_t count_ = 0;
};

}  // namespace graft::onnx
