// The built-in functions over collections.
#pragma once

#include "interp/context.hpp"

namespace graft {

Value range(Context& context, std::span<const Value> arguments);
Value zip(Context& context, std::span<const Value> sources);
Value enumerate(Context& context, std::span<const Value> arguments);
Value sorted(Context& context, Value collection);
Value position_of(Context& context, Value collection, Value item);
/// min, max, sum, prod, all or any: over the items of a list, or all the elements of a tensor.
Value reduce(Context& context, Builtin builtin, Value collection);

}  // namespace graft
