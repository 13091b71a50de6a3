// The built-in functions on the bits of whole numbers.
#include <bit>

#include "interp/arithmetic.hpp"
#include "interp/builtins.hpp"
#include "interp/convert.hpp"

namespace graft {
namespace {

// Of an element type or a tensor, or a number of bits as it is.
Value width_of(Context& context, Value value) {
  const Value type = value.is_tensor() ? context.element_type(value) : value;
  if (type.is_unknown() || type.is(Value::Kind::host_type)) return Value::unknown();
  if (type.is(Value::Kind::dtype))
    return Value::integer(type.as_dtype() == DType::boolean ? 1 : bit_width(type.as_dtype()));
  if (!type.is_whole()) context.fail("{} has no width in bits", kind_name(value));
  return type;
}

}  // namespace

Value ask_bits(Context& context, Builtin builtin, std::span<const Value> arguments) {
  if (builtin == Builtin::bit_width) return width_of(context, arguments[0]);
  const Value number = plain_number(context, arguments[0]).value_or(arguments[0]);
  if (context.is_staged(number) || number.is(Value::Kind::dim)) return Value::unknown();
  if (!number.is_integral())
    context.fail("expected a whole number, and found {}", describe(context, number));
  // A constant has the width of its type, and a plain number has 64 bits.
  const Value width = arguments.size() > 1       ? width_of(context, arguments[1])
                      : arguments[0].is_tensor() ? width_of(context, arguments[0])
                                                 : Value::integer(64);
  if (width.is_unknown()) return width;
  if (width.as_integer() < 1 || width.as_integer() > 64)
    context.fail("a width must be from 1 to 64 bits");
  const int bits = static_cast<int>(width.as_integer());
  const Value low = wrapped(number, bits, builtin == Builtin::to_signed);
  const auto word = static_cast<std::uint64_t>(low.as_integer());
  if (builtin == Builtin::popcount) return Value::integer(std::popcount(word));
  return builtin == Builtin::trailing_zeros ? Value::integer(std::min(std::countr_zero(word), bits))
                                            : low;
}

}  // namespace graft
