// Lists, sequences and the rows of tensors, behind one set of operations.
#pragma once

#include <optional>

#include "interp/context.hpp"

namespace graft {

/// A number, a dimension, a graph value, or unknown.
Value length(Context& context, Value collection);
/// The items, or nothing if their number is not fixed.
std::optional<std::span<const Value>> fixed_items(Context& context, Value collection);
/// An `axis` below 0 counts from the back.
Value index(Context& context, Value collection, Value position, int axis = 0);
/// Bounds that are left out are none.
Value slice(Context& context, Value collection, Value start, Value stop, Value step, int axis = 0);
/// Adding a few items at either end of a long list takes time only for those.
Value concatenate(Context& context, Value a, Value b);
/// For `**`: a record, none or a list of pairs of a name and a value.
Value as_record(Context& context, Value value);
Value append(Context& context, Value list, Value item);
/// Takes the last item out of `list`.
Value pop(Context& context, Value& list);

}  // namespace graft
