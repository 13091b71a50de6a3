// The built-in functions.
#include <algorithm>
#include <cmath>

#include "base/streamed.hpp"
#include "base/text.hpp"
#include "interp/arithmetic.hpp"
#include "interp/builtins.hpp"
#include "interp/collections.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/interpreter.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"

namespace graft {
namespace {

using Kind = Value::Kind;

bool is_known(Context& context, Value value) {
  if (value.is_list()) {
    const Nested nested(context);
    context.spend(value.items().size());
    return std::all_of(value.items().begin(), value.items().end(),
                       [&](Value item) { return is_known(context, item); });
  }
  return !value.is_unknown() && !value.is(Kind::dim) && !value.is(Kind::opaque) &&
         !value.is(Kind::zipped) && !context.is_staged(value);
}

// `known` and `proven` turn what would abandon the match into false.
Value ask(Context& context, Frame& frame, Builtin builtin, ExprId question) {
  const Scoped unknown_range(context.unknown_range, context.unknown_range);
  Value answer;
  try {
    answer = evaluate(context, frame, question);
  } catch (const Refusal&) {
    return Value::boolean(false);
  } catch (const Error&) {
    if (builtin == Builtin::proven || context.is_exhausted()) throw;
    return Value::boolean(false);
  }
  if (context.memo.is_unwinding()) return Value::unknown();
  if (builtin == Builtin::known) return Value::boolean(is_known(context, answer));
  return Value::boolean(!context.is_staged(answer) && truth(context, answer) == Truth::yes);
}

Value shape(Context& context, Value value) {
  if (is_weak(value) && !value.is_graph()) return Value::list({});
  if (value.is(Kind::type)) {
    Values sizes;
    for (const Dim size : value.as_type().shape) sizes.push_back(Value::of(size));
    return context.list(view(sizes));
  }
  const Value tensor = to_tensor(context, value);
  return tensor.is_unknown() ? tensor : shape_of(context, tensor);
}

Value size(Context& context, Value value) {
  if (const Tensor* tensor = context.known_tensor(value)) return Value::integer(tensor->size());
  const Value sizes = shape(context, value);
  return sizes.is_unknown() ? sizes : reduce(context, Builtin::prod, sizes);
}

Value rank(Context& context, Value value) {
  if (!value.is_tensor()) {
    const Value sizes = shape(context, value);
    return sizes.is_unknown() ? sizes : length(context, sizes);
  }
  const auto known = context.rank(value);
  return known ? Value::integer(*known) : Value::unknown();
}

Value dtype(Context& context, Value value) {
  if (value.is(Kind::dtype) || value.is(Kind::host_type)) return value;
  if (const Value own = context.element_type(value); !own.is_unknown()) return own;
  if (value.is(Kind::type)) return Value::of(value.as_type().dtype);
  if (value.is_list() && value.noted_dtype() != DType::unknown)
    return Value::of(value.noted_dtype());
  const Value tensor = to_tensor(context, value);
  return tensor.is_unknown() ? tensor : Value::of(context.dtype(tensor));
}

Value has_category(Context& context, Value value, Category wanted) {
  const Value type = dtype(context, value);
  return type.is_unknown()
             ? type
             : Value::boolean(type.is(Kind::dtype) && category(type.as_dtype()) == wanted);
}

Value bytes(Context& context, Value value) {
  if (value.is_none()) return Value::integer(0);
  if (const Tensor* tensor = context.known_tensor(value)) return Value::count(tensor->byte_size());
  const Value count = context.is_sequence(value) ? Value::unknown() : size(context, value);
  const Value type = dtype(context, value);
  if (!count.is_size() || !type.is(Kind::dtype)) return Value::unknown();
  DimTable& dims = context.dims;
  return Value::of(
      dims.floor_div(dims.add(dims.mul(count.as_dim(), bit_width(type.as_dtype())), 7), 8));
}

Value matches(Context& context, Value text, Value glob) {
  for (const Value argument : {text, glob}) {
    if (!argument.is(Kind::text))
      context.fail("'matches' takes two strings, not {}", kind_name(argument));
  }
  context.spend_on_items(text.as_text().size() * glob.as_text().size());
  return Value::boolean(matches_glob(text.as_text(), glob.as_text()));
}

Value get(Context& context, std::span<const Value> arguments) {
  if (!arguments[0].is(Kind::attributes) || !arguments[1].is(Kind::text)) {
    context.fail("'get' takes a record and a string, not {} and {}", kind_name(arguments[0]),
                 kind_name(arguments[1]));
  }
  return attribute_named(arguments[0], arguments[1].as_text())
      .value_or(arguments.size() > 2 ? arguments[2] : Value::none());
}

Value stored(Context& context, Value value) {
  value = to_tensor(context, value);
  return value.is_unknown() ? value : Value::of(to_graph(context, value)).with(Value::stored);
}

Value raw_bytes(Context& context, Value value) {
  value = to_tensor(context, value);
  if (value.is_unknown()) return value;
  const Tensor* tensor = context.known_tensor(value);
  if (tensor == nullptr || tensor->is_sequence() || bit_width(tensor->dtype()) == 0)
    context.fail("'raw_bytes' takes a constant tensor of numbers");
  const std::size_t size = tensor->byte_size();
  const std::int64_t shape[] = {static_cast<std::int64_t>(size)};
  // A reader gives only whole elements.
  if (const StreamedSource* recipe = StreamedSource::of(*tensor);
      recipe != nullptr && bit_width(tensor->dtype()) <= 8) {
    const auto open = [recipe, owner = *tensor] { return recipe->open(); };
    return context.hold(Tensor::stored(
        DType::u8, shape, std::make_shared<StreamedSource>(size, recipe->cost(), open)));
  }
  context.charge_tensor(size);
  Tensor bytes = Tensor::allocate(DType::u8, shape);
  std::copy_n(tensor->data(), size, bytes.writable());
  return context.hold(std::move(bytes));
}

Value new_input(Context& context, Value type) {
  if (context.new_input == nullptr || *context.new_input != ValueId::none) {
    context.fail("'new_input' can stand only in an 'input' declaration, and only once");
  }
  if (!type.is(Kind::type) && !type.is(Kind::dtype))
    context.fail("'new_input' takes a type such as u8[1, 3], not {}", kind_name(type));
  const ValueType made =
      type.is(Kind::type) ? type.as_type() : ValueType{ValueType::Kind::tensor, type.as_dtype()};
  return Value::of(*context.new_input = context.graph.add_draft_input(context.home, made));
}

Value type_name(Context& context, Value value) {
  const Value type = dtype(context, value);
  return type.is_unknown()
             ? type
             : Value::text(type.is(Kind::dtype) ? name(type.as_dtype()) : type.as_text());
}

Value opset(Context& context, std::span<const Value> arguments) {
  if (const NodeId node = arguments.empty() ? NodeId::none : producer_of(context, arguments[0]);
      node != NodeId::none) {
    const Node& record = context.graph[node];
    const auto version =
        record.opset != 0
            ? record.opset
            : context.operators.opset(record.region, context.graph.op_name(record.op).domain);
    return version ? Value::integer(*version) : Value::none();
  }
  if (!arguments.empty() && !arguments[0].is(Kind::text)) {
    context.fail("a domain must be a string, not {}", kind_name(arguments[0]));
  }
  const auto version =
      context.operators.opset(context.region, arguments.empty() ? "" : arguments[0].as_text());
  return version ? Value::integer(*version) : Value::none();
}

Value characters(Context& context, std::string_view text) {
  context.spend(text.size());
  Values items;
  while (!text.empty()) {
    std::size_t width = 1;
    while (width < text.size() && (text[width] & 0xC0) == 0x80) ++width;  // UTF-8 goes on
    items.push_back(Value::text(text.substr(0, width)));
    text.remove_prefix(width);
  }
  return context.list(view(items));
}

Value list(Context& context, Value value) {
  if (value.is_tensor() && !context.is_sequence(value)) {
    return plain_elements(context, value).value_or(Value::unknown());
  }
  if (value.is_number()) return value;
  if (value.is(Kind::text)) return characters(context, value.as_text());
  const auto items = fixed_items(context, value);
  return items ? Value::list(*items) : Value::unknown();
}

Value tensor(Context& context, std::span<const Value> arguments) {
  if (arguments.size() == 1) return as_weak(to_tensor(context, arguments[0]), false);
  if (!arguments[1].is(Kind::dtype)) {
    context.fail("expected an element type, and found {}", kind_name(arguments[1]));
  }
  return to_tensor(context, arguments[0], arguments[1].as_dtype());
}

Value convert_number(Context& context, Value number, Category wanted) {
  if (wanted == Category::boolean) return Value::of(truth(context, number));
  if (number.is(Kind::dim)) {
    if (wanted == Category::integer) return number;
    return as_weak(to_tensor(context, number, weak_dtype(context, wanted)));
  }
  if (wanted == Category::floating)
    return number.is(Kind::real) ? number : Value::real(number.as_real());
  if (number.is_integral()) return Value::of_wide(number.as_wide()).value_or(number);
  if (!(std::abs(number.as_real()) < 0x1p63)) {
    context.fail("{} is too large for a whole number", describe(context, number));
  }
  return Value::integer(static_cast<std::int64_t>(number.as_real()));
}

Value convert(Context& context, Value value, Category wanted) {
  if (value.is(Kind::opaque)) return Value::unknown();
  if (const auto number = plain_number(context, value))
    return convert_number(context, *number, wanted);
  if (!value.is_tensor()) {
    if (wanted == Category::boolean) return Value::of(truth(context, value));
    context.fail("cannot convert {} to a number", kind_name(value));
  }
  // A scalar becomes a plain number when it is known, so it stands for one when it is not.
  if (context.rank(value).value_or(0) == 0)
    return as_weak(cast(context, value, weak_dtype(context, wanted)));
  return cast(context, value,
              wanted == Category::floating ? DType::f32 : weak_dtype(context, wanted));
}

Value absolute(Context& context, Value value) {
  if (value.is_tensor()) return as_weak(emit(context, Primitive::abs, {value}), is_weak(value));
  if (value.is(Kind::real)) return Value::real(std::abs(value.as_real()), value.noted_dtype());
  if (value.is(Kind::large)) return value;
  const Value opposite = negative(context, value);
  if (!opposite.is_size()) return opposite;
  return value.is_whole() ? Value::integer(std::max(value.as_integer(), opposite.as_integer()))
                          : Value::of(context.dims.max(value.as_dim(), opposite.as_dim()));
}

Value square_root(Context& context, Value value) {
  if (value.is_number()) return Value::real(std::sqrt(value.as_real()));
  if (!value.is_tensor() && !value.is(Kind::dim))
    return convert(context, value, Category::floating);
  const bool is_plain = is_weak(value);
  if (value.is_tensor() && context.dtype(value) == DType::unknown) return Value::unknown();
  if (plain_category(context, value) != Category::floating) {
    value =
        to_tensor(context, value, is_plain ? weak_dtype(context, Category::floating) : DType::f32);
  }
  return as_weak(emit(context, Primitive::sqrt, {as_weak(value, false)}), is_plain);
}

Value print(Context& context, std::span<const Value> arguments) {
  constexpr std::uint64_t steps_per_line = 100;
  context.spend(steps_per_line + arguments.size());
  std::string line;
  for (const Value& value : arguments) {
    if (&value != arguments.data()) line += ' ';
    if (value.is(Kind::text)) context.spend(value.as_text().size());
    line += value.is(Kind::text) ? printable(value.as_text()) : describe(context, value);
  }
  if (context.print) context.print(line);
  return Value::none();
}

Value call_builtin(Context& context, Builtin builtin, std::span<const Value> arguments) {
  const Value first = arguments.empty() ? Value::none() : arguments[0];
  // clang-format off
  switch (builtin) {
    case Builtin::shape: return shape(context, first);
    case Builtin::len: return length(context, first);
    case Builtin::size: return size(context, first);
    case Builtin::rank: return rank(context, first);
    case Builtin::dtype: return dtype(context, first);
    case Builtin::bytes: return bytes(context, first);
    case Builtin::is_new: case Builtin::is_rewired: case Builtin::has_default:
    case Builtin::measured:
    case Builtin::users: case Builtin::is_output: case Builtin::consumers: case Builtin::producer:
    case Builtin::operands: case Builtin::attribute_of: case Builtin::attributes_of:
    case Builtin::results: case Builtin::yielded: case Builtin::node_name: case Builtin::value_name:
    case Builtin::metadata: return ask_graph(context, builtin, arguments);
    case Builtin::bit_width: case Builtin::popcount: case Builtin::trailing_zeros:
    case Builtin::to_unsigned: case Builtin::to_signed: return ask_bits(context, builtin, arguments);
    case Builtin::matches: return matches(context, first, arguments[1]);
    case Builtin::get: return get(context, arguments);
    case Builtin::raw_bytes: return raw_bytes(context, first);
    case Builtin::stored: return stored(context, first);
    case Builtin::new_input: return new_input(context, first);
    case Builtin::type_name: return type_name(context, first);
    case Builtin::target: return context.target_name.empty() ? Value::none() : Value::text(context.target_name);
    case Builtin::is_const: return Value::boolean(!first.is_none() && is_known(context, first));
    case Builtin::is_float: return has_category(context, first, Category::floating);
    case Builtin::is_int: return has_category(context, first, Category::integer);
    case Builtin::opset: return opset(context, arguments);
    case Builtin::list: return list(context, first);
    case Builtin::tensor: return tensor(context, arguments);
    case Builtin::range: return range(context, arguments);
    case Builtin::zip: return zip(context, arguments);
    case Builtin::enumerate: return enumerate(context, arguments);
    case Builtin::to_int: return convert(context, first, Category::integer);
    case Builtin::to_float: return convert(context, first, Category::floating);
    case Builtin::to_bool: return convert(context, first, Category::boolean);
    case Builtin::abs: return absolute(context, first);
    case Builtin::sqrt: return square_root(context, first);
    case Builtin::sorted: return sorted(context, first);
    case Builtin::reversed: return slice(context, first, Value::none(), Value::none(), Value::integer(-1));
    case Builtin::index: return position_of(context, first, arguments[1]);
    case Builtin::print: return print(context, arguments);
    default: return reduce(context, builtin, arguments.size() == 1 ? first : Value::list(arguments));
  }
  // clang-format on
}

}  // namespace

Value evaluate_builtin_call(Context& context, Frame& frame, const Expr& call) {
  const auto builtin = static_cast<Builtin>(call.code);
  const auto items = part(context.program.arguments, call.items);
  if (builtin == Builtin::known || builtin == Builtin::proven) {
    return ask(context, frame, builtin, items.front().value);
  }
  if (builtin == Builtin::len && items.front().kind == CallArgument::Kind::positional) {
    const Value collection = peek(context, frame, items.front().value);
    context.range = call.range;
    return collection.is_unknown() ? collection : length(context, collection);
  }
  Values arguments;
  for (const CallArgument& item : items) {
    if (evaluate_item(context, frame, item, arguments)) continue;
    if (builtin != Builtin::print) return Value::unknown();
    arguments.push_back(Value::unknown());
  }
  context.range = call.range;
  const BuiltinSignature& signature = builtin_signatures[call.code];
  if (arguments.size() < signature.fewest ||
      (signature.most != many && arguments.size() > signature.most)) {
    context.fail("'{}' does not take {} arguments", signature.name, arguments.size());
  }
  return call_builtin(context, builtin, view(arguments));
}

}  // namespace graft
