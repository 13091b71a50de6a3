// Lists, sequences and the rows of tensors, behind one set of operations.
#pragma once

#include <optional>

#include "interp/context.hpp"

namespace graft {

/// A number, a dimension, a graph value, or unknown.
Value length(Context& context, Value collection);
/// The items, or nothing if their number is not fixed.
std::optional<std::span<const Value>> fixed_items(Context& context, Value collection);
Value index(Context& context, Value collection, Value position);
/// Bounds that are left out are none.
Value slice(Context& context, Value collection, Value start, Value stop, Value step);
Value append(Context& context, Value list, Value item);
/// Takes the last item out of `list`.
Value pop(Context& context, Value& list);

}  // namespace graft
