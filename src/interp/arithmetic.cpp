#include "interp/arithmetic.hpp"

#include "base/limits.hpp"
#include "interp/collections.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"
#include "interp/promotion.hpp"
#include "program/traits.hpp"

namespace graft {
namespace {

using Kind = Value::Kind;

bool is_quantity(Value value) { return value.is_number() || value.is(Kind::dim); }

// Casts both to `type`. False if that is unknown.
bool convert_both(Context& context, Value& a, Value& b, DType type) {
  if (type == DType::unknown) return false;
  a = to_tensor(context, a, type);
  b = to_tensor(context, b, type);
  return !a.is_unknown() && !b.is_unknown();
}

DType promoted_type(Context& context, Value a, Value b) {
  const Value both[] = {a, b};
  const DType type = common_dtype(context, both);
  return is_weak(a) && is_weak(b) ? weak_dtype(context, category(type)) : type;
}

Primitive primitive_for(BinaryOp op, DType type) {
  if (type == DType::boolean && (op == BinaryOp::add || op == BinaryOp::bit_or))
    return Primitive::logical_or;
  if (type == DType::boolean && (op == BinaryOp::mul || op == BinaryOp::bit_and))
    return Primitive::logical_and;
  if (op <= BinaryOp::equal) return static_cast<Primitive>(op);
  return static_cast<Primitive>(static_cast<int>(Primitive::less) + static_cast<int>(op) -
                                static_cast<int>(BinaryOp::less));
}

// A mask such as 0xffffffff stands for its bits, whatever the sign of the other operand's type.
Value as_mask(Value number, DType type) {
  const int bits = bit_width(type);
  const bool fits = number.is_integral() && category(type) == Category::integer &&
                    (number.as_wide() >> bits == 0 || number.as_wide() >> (bits - 1) == -1);
  return fits ? wrapped(number, bits, is_signed(type)) : number;
}

Value tensor_arithmetic(Context& context, BinaryOp op, Value a, Value b) {
  // The host's own types are not promoted, and nor is what the operator promotes itself.
  const std::uint32_t lowered = context.operators.lowering(primitive_for(op, DType::unknown)).op;
  if (context.element_type(a).is(Kind::host_type) || context.element_type(b).is(Kind::host_type) ||
      (lowered != no_index &&
       has_trait(context.program, context.program.operators[lowered], "promoting"))) {
    return emit(context, primitive_for(op, DType::unknown), {a, b});
  }
  // What stands for plain numbers follows Python, as they would.
  const bool is_plain = is_weak(a) && is_weak(b);
  DType type = promoted_type(context, a, b);
  const bool leaves_integers =
      op == BinaryOp::div || (op == BinaryOp::pow && b.is_whole() && b.as_integer() < 0);
  if (is_plain && leaves_integers) type = weak_dtype(context, Category::floating);
  if (type == DType::boolean && (is_plain || op >= BinaryOp::less)) type = DType::i64;
  if (is_bitwise(op)) {
    a = as_mask(a, type);
    b = as_mask(b, type);
  }
  if (!convert_both(context, a, b, type)) return Value::unknown();
  return as_weak(emit(context, primitive_for(op, type), {a, b}), is_plain);
}

std::optional<Dim> dim_arithmetic(DimTable& dims, BinaryOp op, Dim a, Dim b) {
  if (op == BinaryOp::add) return dims.add(a, b);
  if (op == BinaryOp::sub) return dims.sub(a, b);
  if (op == BinaryOp::mul) return dims.mul(a, b);
  if (op == BinaryOp::floor_div) return dims.floor_div(a, b);
  if (op == BinaryOp::mod) return dims.mod(a, b);
  return std::nullopt;
}

Value repeat(Context& context, Value list, Value times) {
  if (times.is(Kind::dim)) return Value::unknown();
  const auto copies = static_cast<std::size_t>(std::max<std::int64_t>(times.as_integer(), 0));
  const std::size_t length = list.items().size();
  const std::span<Value> items =
      context.allocate(length * std::min(copies, limits::list_length + 1));
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = list.items()[i % length];
  return Value::list(items);
}

Value order(Context& context, BinaryOp op, Value a, Value b) {
  const bool or_equal = op == BinaryOp::less_equal || op == BinaryOp::greater_equal;
  if (op == BinaryOp::greater || op == BinaryOp::greater_equal) std::swap(a, b);
  return Value::of(less(context, a, b, or_equal));
}

Value equality(Context& context, BinaryOp op, Value a, Value b) {
  // A loop's counter is a number to the one who wrote the loop.
  if (is_weak(a) && is_weak(b) && (a.is_graph() || b.is_graph())) {
    const Value same = tensor_arithmetic(context, BinaryOp::equal, a, b);
    return op == BinaryOp::equal || same.is_unknown() ? same : logical_not(context, same);
  }
  const Truth same = equal(context, a, b);
  return Value::of(op == BinaryOp::equal ? same : negate(same));
}

}  // namespace

Value binary(Context& context, BinaryOp op, Value a, Value b) {
  if (is_bitwise(op) && (plain_category(context, a) == Category::floating ||
                         plain_category(context, b) == Category::floating)) {
    context.fail("`{}` needs whole numbers{}", symbol(op),
                 op == BinaryOp::bit_xor ? "; a power is written `**`" : "");
  }
  if (op < BinaryOp::equal && a.is_number() && b.is_number()) {
    return number_arithmetic(context, op, a, b);
  }
  if (op == BinaryOp::equal || op == BinaryOp::not_equal) return equality(context, op, a, b);
  if (op == BinaryOp::in) return Value::of(contains(context, b, a));
  if (op == BinaryOp::not_in) return Value::of(negate(contains(context, b, a)));
  if (a.is(Kind::opaque) || b.is(Kind::opaque)) return Value::unknown();

  const auto is_numeric = [](Value value) {
    return is_quantity(value) || value.is_tensor() || value.is_list();
  };
  if (op == BinaryOp::mul && a.is_list() != b.is_list()) {
    const Value times = a.is_list() ? b : a;
    if (times.is_size()) return repeat(context, a.is_list() ? a : b, times);
  }
  if ((a.is_tensor() || b.is_tensor()) && is_numeric(a) && is_numeric(b)) {
    return tensor_arithmetic(context, op, a, b);
  }
  if (op >= BinaryOp::less) return order(context, op, a, b);
  if (is_quantity(a) && is_quantity(b)) {
    if (a.is_size() && b.is_size()) {
      context.spend_on_dims();
      if (const auto dim = dim_arithmetic(context.dims, op, a.as_dim(), b.as_dim())) {
        return Value::of(*dim);
      }
    }
    return tensor_arithmetic(context, op, a, b);
  }
  if (op == BinaryOp::add && a.is_list() && b.is_list()) return concatenate(context, a, b);
  if (op == BinaryOp::add && a.is(Kind::text) && b.is(Kind::text)) {
    return context.text(std::string(a.as_text()).append(b.as_text()));
  }
  context.fail("cannot use `{}` on {} and {}", symbol(op), kind_name(a), kind_name(b));
}

Value promoted_call(Context& context, Primitive primitive, Value a, Value b) {
  const bool is_plain = is_weak(a) && is_weak(b);
  if (!convert_both(context, a, b, promoted_type(context, a, b))) return Value::unknown();
  return as_weak(emit(context, primitive, {a, b}), is_plain);
}

Value negative(Context& context, Value value) {
  if (value.is(Kind::real)) return Value::real(-value.as_real(), value.noted_dtype());
  if (value.is_size() || value.is_integral())
    return binary(context, BinaryOp::sub, Value::integer(0), value);
  if (value.is_tensor()) return as_weak(emit(context, Primitive::neg, {value}), is_weak(value));
  if (value.is(Kind::opaque)) return Value::unknown();
  context.fail("cannot use `-` on {}", kind_name(value));
}

Value inverted(Context& context, Value value) {
  if (!value.is_tensor()) return binary(context, BinaryOp::bit_xor, value, Value::integer(-1));
  if (context.dtype(value) == DType::boolean) return logical_not(context, value);
  return as_weak(emit(context, Primitive::bit_not, {value}), is_weak(value));
}

Value logical_not(Context& context, Value value) {
  if (!value.is_tensor()) return Value::of(negate(truth(context, value)));
  return as_weak(emit(context, Primitive::logical_not, {cast(context, value, DType::boolean)}),
                 is_weak(value));
}

Value logical(Context& context, Primitive primitive, Value a, Value b) {
  const bool is_plain = is_weak(a) && is_weak(b);
  for (Value* operand : {&a, &b}) {
    if (!operand->is_tensor()) *operand = Value::of(truth(context, *operand));
    if (operand->is_unknown()) return *operand;
  }
  if (!convert_both(context, a, b, DType::boolean)) return Value::unknown();
  return as_weak(emit(context, primitive, {a, b}), is_plain);
}

}  // namespace graft
