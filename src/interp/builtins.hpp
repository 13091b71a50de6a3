// The built-in functions over collections, over the graph around a value, and over bits.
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

/// `users`, `producer`, `consumers`, `node_name` and the like.
Value ask_graph(Context& context, Builtin builtin, std::span<const Value> arguments);
/// `bit_width`, `popcount`, `trailing_zeros`, `unsigned` and `signed`.
Value ask_bits(Context& context, Builtin builtin, std::span<const Value> arguments);

}  // namespace graft
