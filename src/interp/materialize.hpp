// Turns numbers, dimensions and lists into the tensors that operators take.
#pragma once

#include "interp/context.hpp"

namespace graft {

/// A plain number or dimension, or a graph value that stands for one. It takes others' types.
inline bool is_weak(Value value) {
  return value.is_number() || value.is(Value::Kind::dim) ||
         (value.is_graph() && value.has(Value::weak));
}
inline Value as_weak(Value value, bool weak = true) {
  return value.is_graph() ? value.with(Value::weak, weak) : value;
}
/// The type in which the graph holds what stands for a plain number.
DType weak_dtype(Context& context, Category kind);

/// Adds no node if the tensor has that type.
Value cast(Context& context, Value tensor, DType type);
/// A tensor of `type`, which if unknown is chosen to fit. Unknown if a size cannot be traced.
Value to_tensor(Context& context, Value value, DType type = DType::unknown);
/// Joins tensors along their first axis.
Value concatenate_rows(Context& context, std::span<const Value> pieces);
/// A list of tensors as a sequence. `type` is for numbers, and for an empty list.
Value to_sequence(Context& context, Value list, DType type = DType::unknown);
/// A computed tensor becomes a draft constant, and a computed sequence a node.
ValueId to_graph(Context& context, Value tensor);

/// Sizes as a 1-D i64 tensor, read from as few Shape nodes as can be. Unknown if one has no source.
Value sizes_tensor(Context& context, std::span<const Value> sizes);
/// A size as an i64 scalar.
Value size_scalar(Context& context, Dim size);

}  // namespace graft
