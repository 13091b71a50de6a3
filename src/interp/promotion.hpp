// Type promotion, as PyTorch does it.
#pragma once

#include <span>

#include <graft/dtype.hpp>

#include "interp/value.hpp"
#include "program/expressions.hpp"

namespace graft {

class Context;

struct PromotionOperand {
  /// Within a category, a stronger operand decides the type alone.
  enum class Strength : std::uint8_t { number, scalar_tensor, tensor };
  DType dtype = DType::unknown;
  Strength strength = Strength::tensor;
};

struct PromotedTypes {
  DType computation, result;
};

/// Unknown if the operands have no type in common.
DType common_dtype(std::span<const PromotionOperand> operands);
PromotedTypes promote(DType common, Promotion kind);

/// Of the numbers and tensors among `values`, in lists too. Unknown if the facts do not tell.
DType common_dtype(Context& context, std::span<const Value> values);
/// Casts a tensor, or each in a list. Anything else stays as it is.
Value cast_tensors(Context& context, Value value, DType type);

}  // namespace graft
