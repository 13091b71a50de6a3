// The results of `@cached` functions.
#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "base/arena.hpp"
#include "interp/value.hpp"

namespace graft {

class Context;

/// Calls that nest too deeply are put off: they give unknown, the innermost is made from the top,
/// and the others are made again. So a function can follow a graph of any depth.
class Memo {
 public:
  explicit Memo(Context& context) : context_(context) {}

  Value call(std::uint32_t function, ValueId argument);
  /// Whether what is unknown now may be a call that was put off.
  bool is_unwinding() const { return put_off_.has_value(); }
  /// A replacement computes the same, so what was found of the old value holds for it.
  void inherit(ValueId from, ValueId to);
  void clear();
  /// Counts the calls of functions that have looked at the users of a value.
  std::uint64_t downward_calls() const { return downward_calls_; }
  /// Forgets their results, since the users may have been rewritten after they were looked at.
  void forget_downward();

 private:
  using Key = std::uint64_t;
  static Key key_of(std::uint32_t function, ValueId value) {
    return Key{function} << 32 | index_of(value);
  }
  bool is_downward(std::uint32_t function) const {
    return std::count(downward_functions_.begin(), downward_functions_.end(), function) > 0;
  }
  Value look_up(std::uint32_t function, ValueId argument);
  Value compute(Key key);
  Value keep(Value value);

  Context& context_;
  boost::unordered_flat_map<Key, Value> results_;
  std::vector<std::uint32_t> functions_, downward_functions_;
  std::uint64_t downward_calls_ = 0;
  std::optional<Key> put_off_;
  bool is_running_ = false;
  Arena arena_;
  std::deque<Tensor> tensors_;
};

}  // namespace graft
