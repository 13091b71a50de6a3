// Equality, order and truth of values. Each answer may be unknown.
#pragma once

#include <optional>

#include "interp/context.hpp"

namespace graft {

inline Truth to_truth(bool holds) { return holds ? Truth::yes : Truth::no; }
inline Truth negate(Truth truth) {
  return truth == Truth::unknown ? truth : to_truth(truth == Truth::no);
}

/// The language's `==`.
Truth equal(Context& context, Value a, Value b);
/// As `equal`, but what exists only at run time may turn out to be anything, and 0.0 is not -0.0.
Truth same_argument(Context& context, Value a, Value b);
/// Whether two axes, or lists of them, are the same once counted from the front.
Truth same_axes(Context& context, Value a, Value b, int rank);
template <class GetRank>
Truth same_axes(Context& context, Value a, Value b, GetRank get_rank) {
  const Truth as_written = same_argument(context, a, b);
  if (as_written != Truth::no) return as_written;
  const std::optional<int> rank = get_rank();
  return rank ? same_axes(context, a, b, *rank) : Truth::unknown;
}
/// For numbers, dimensions, strings and lists of them.
Truth less(Context& context, Value a, Value b, bool or_equal = false);
Truth contains(Context& context, Value container, Value item);
/// As a condition. `value` must not be staged.
Truth truth(Context& context, Value value);

}  // namespace graft
