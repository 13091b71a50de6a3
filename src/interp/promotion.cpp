#include "interp/promotion.hpp"

#include "interp/convert.hpp"
#include "interp/materialize.hpp"

namespace graft {
namespace {

using Strength = PromotionOperand::Strength;
using Operands = SmallVector<PromotionOperand, 4>;
using enum DType;

DType default_of(Category kind) {
  constexpr DType defaults[] = {boolean, i64, f32, c64, unknown};
  return defaults[static_cast<std::size_t>(kind)];
}

// The narrowest type that holds both, which are of one category.
DType join(DType a, DType b) {
  if (a == b) return a;
  if (bit_width(a) < bit_width(b)) std::swap(a, b);
  if (category(a) == Category::complex) return a;
  if (!is_arithmetic(a) || !is_arithmetic(b)) return unknown;
  if (category(a) == Category::floating) return bit_width(a) == bit_width(b) ? f32 : a;
  if (is_signed(a) == is_signed(b) || (is_signed(a) && bit_width(a) > bit_width(b))) return a;
  for (const DType wider : {i16, i32, i64}) {
    if (bit_width(wider) > bit_width(a)) return wider;
  }
  return unknown;
}

// False if a type is unknown.
bool gather(Context& context, std::span<const Value> values, bool by_rank, Operands& operands) {
  const Nested nested(context);
  context.spend(values.size());
  for (const Value value : values) {
    if (value.is_list()) {
      if (!gather(context, value.items(), by_rank, operands)) return false;
    } else if (is_weak(value)) {
      operands.push_back({default_of(plain_category(context, value)), Strength::number});
    } else if (value.is_tensor()) {
      const bool is_scalar = by_rank && context.rank(value) == 0;
      operands.push_back(
          {context.dtype(value), is_scalar ? Strength::scalar_tensor : Strength::tensor});
      if (operands.back().dtype == unknown || (by_rank && !context.rank(value))) return false;
    }
  }
  return true;
}

// Whether two tensors differ in type so that one's rank could decide between them.
bool ranks_matter(const Operands& operands) {
  const auto counts_as = [](const PromotionOperand& operand) {
    return std::min(category(operand.dtype), Category::floating);
  };
  const PromotionOperand* highest = nullptr;
  bool differ = false;
  for (const PromotionOperand& operand : operands) {
    if (operand.strength == Strength::number) continue;
    if (highest == nullptr || counts_as(operand) > counts_as(*highest)) {
      highest = &operand;
      differ = false;
    } else if (counts_as(operand) == counts_as(*highest) && operand.dtype != highest->dtype) {
      differ = true;
    }
  }
  return differ;
}

}  // namespace

DType common_dtype(std::span<const PromotionOperand> operands) {
  Category highest = Category::boolean;
  for (const PromotionOperand& operand : operands) {
    highest = std::max(highest, category(operand.dtype));
  }
  for (const Strength strength : {Strength::tensor, Strength::scalar_tensor}) {
    std::optional<DType> found;
    for (const PromotionOperand& operand : operands) {
      DType type = operand.dtype;
      if (highest == Category::complex && category(type) == Category::floating) {
        type = type == f64 ? c128 : c64;
      }
      if (operand.strength != strength || category(type) != highest) continue;
      found = found ? join(*found, type) : type;
      if (found == unknown) return unknown;
    }
    if (found) return *found;
  }
  return default_of(highest);
}

PromotedTypes promote(DType common, Promotion kind) {
  if (kind == Promotion::int_to_float && category(common) <= Category::integer) common = f32;
  if (kind == Promotion::bool_to_long && common == boolean) common = i64;
  const bool widens = kind != Promotion::no_opmath && (common == f16 || common == bf16);
  PromotedTypes types{widens ? f32 : common, common};
  if (kind == Promotion::always_bool) types.result = boolean;
  if (kind == Promotion::complex_to_float && category(common) == Category::complex) {
    types.result = common == c128 ? f64 : f32;
  }
  return types;
}

DType common_dtype(Context& context, std::span<const Value> values) {
  Operands operands;
  if (!gather(context, values, false, operands)) return unknown;
  if (ranks_matter(operands)) {
    operands.clear();
    if (!gather(context, values, true, operands)) return unknown;
  }
  const DType common = common_dtype(view(operands));
  if (common == unknown) context.refuse("the operands have no element type in common");
  return common;
}

Value cast_tensors(Context& context, Value value, DType type) {
  if (value.is_tensor()) return is_weak(value) ? value : cast(context, value, type);
  if (!value.is_list()) return value;
  const Nested nested(context);
  const std::span<Value> items = context.allocate(value.items().size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i] = cast_tensors(context, value.items()[i], type);
  }
  return Value::list(items).with(Value::results, value.has(Value::results));
}

}  // namespace graft
