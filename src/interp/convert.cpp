#include "interp/convert.hpp"

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"

namespace graft {
namespace {

using Kind = Value::Kind;

// Groups a flat run of elements by `shape`.
Value nest(Context& context, std::span<const Value> flat, std::span<const std::int64_t> shape) {
  if (shape.empty()) return flat.front();
  if (shape.size() == 1) return Value::list(flat);
  const Nested nested(context);
  const std::span<Value> rows = context.allocate(shape.front());
  const std::size_t row_size = rows.empty() ? 0 : flat.size() / rows.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = nest(context, flat.subspan(i * row_size, row_size), shape.subspan(1));
  }
  return Value::list(rows);
}

std::optional<Value> followed_elements(Context& context, ValueId value) {
  const ValueType type = context.facts.type(value);
  if (type.kind != ValueType::Kind::tensor || !type.elements || !type.shape) return std::nullopt;
  SmallVector<std::int64_t> shape;
  for (const Dim size : type.shape) {
    if (!size.is_fixed()) return std::nullopt;
    shape.push_back(size.fixed());
  }
  const std::span<Value> flat = context.allocate(type.elements.size());
  for (std::size_t i = 0; i < flat.size(); ++i) {
    const Dim item = type.elements[i];
    if (item.is_unknown()) return std::nullopt;
    const bool is_flag = type.dtype == DType::boolean && item.is_fixed();
    flat[i] = is_flag ? Value::boolean(item.fixed() != 0) : Value::of(item);
  }
  context.values_read.push_back(value);
  return nest(context, flat, view(shape));
}

bool flatten(Context& context, Value plain, std::span<const std::int64_t> shape, Values& flat) {
  if (!plain.is_list()) {
    const bool is_scalar = !plain.is_tensor() || context.rank(plain) == 0;
    const auto number = is_scalar ? plain_number(context, plain) : std::nullopt;
    if (!number || !number->is_number()) return false;
    if (!shape.empty()) context.fail("the rows of a tensor must have one length");
    context.spend();
    flat.push_back(*number);
    return true;
  }
  if (shape.empty() || std::ssize(plain.items()) != shape.front()) {
    context.fail("the rows of a tensor must have one length");
  }
  const Nested nested(context);
  context.spend();
  return std::all_of(plain.items().begin(), plain.items().end(),
                     [&](Value item) { return flatten(context, item, shape.subspan(1), flat); });
}

void store(Context& context, Tensor& tensor, std::int64_t index, Value number) {
  if (number.is_whole() || (number.is_integral() && tensor.dtype() == DType::u64)) {
    tensor.set_integer(index, number.as_integer());
  } else {
    tensor.set_real(index, number.as_real());
  }
  const DType type = tensor.dtype();
  if (type == DType::boolean) return;
  const double stored = tensor.real(index);
  const bool fits = category(type) == Category::floating
                        ? std::isfinite(stored) || !std::isfinite(number.as_real())
                        : stored == number.as_real();
  if (!fits) {
    context.refuse(fmt::format("{} cannot hold {}", name(type), describe(context, number)));
  }
}

}  // namespace

void Nested::fail(const Context& context) {
  context.fail("calls, expressions and lists may nest at most {} deep together", limit);
}

Value element(const Tensor& tensor, std::int64_t index) {
  const DType type = tensor.dtype();
  if (type == DType::i64) return Value::integer(tensor.elements<std::int64_t>()[index]);
  if (category(type) == Category::floating) return Value::real(tensor.real(index), type);
  const std::int64_t number = tensor.integer(index);
  if (type == DType::boolean) return Value::boolean(number != 0);
  return Value::of_wide(type == DType::u64 ? Wide{static_cast<std::uint64_t>(number)} : number)
      .value_or(Value());
}

std::optional<Value> plain_number(Context& context, Value value) {
  if (value.is_number() || value.is(Kind::dim)) return value;
  const Tensor* tensor = context.known_tensor(value);
  if (tensor == nullptr || tensor->size() != 1 || !is_arithmetic(tensor->dtype())) {
    return std::nullopt;
  }
  return element(*tensor, 0);
}

std::optional<Value> plain_elements(Context& context, Value value) {
  const Tensor* tensor = context.known_tensor(value);
  if (tensor == nullptr) return followed_elements(context, value.id());
  if (tensor->is_sequence() || !is_arithmetic(tensor->dtype()) ||
      static_cast<std::size_t>(tensor->size()) > limits::list_length) {
    return std::nullopt;
  }
  const std::span<Value> flat = context.allocate(tensor->size());
  for (std::int64_t i = 0; i < tensor->size(); ++i) flat[i] = element(*tensor, i);
  return nest(context, flat, tensor->shape());
}

std::optional<std::int64_t> whole_number(Context& context, Value value, std::string_view what) {
  const Value number = value.is_whole() ? value : plain_number(context, value).value_or(value);
  if (number.is_whole()) return number.as_integer();
  if (number.is(Kind::dim) || number.is_unknown() || context.is_staged(number)) return std::nullopt;
  context.fail("{} must be a whole number, not {}", what, describe(context, value));
}

Value shape_of(Context& context, Value value) {
  if (const Tensor* tensor = context.known_tensor(value)) {
    const std::span<Value> sizes = context.allocate(tensor->shape().size());
    std::transform(tensor->shape().begin(), tensor->shape().end(), sizes.begin(), Value::integer);
    return Value::list(sizes);
  }
  if (!context.rank(value)) return Value::unknown();
  const DimList shape = context.facts.type(value.id()).shape;
  const std::span<Value> sizes = context.allocate(shape.size());
  std::transform(shape.begin(), shape.end(), sizes.begin(),
                 [](Dim size) { return Value::of(size); });
  context.values_read.push_back(value.id());
  return Value::list(sizes);
}

std::optional<Value> attribute_named(Value attributes, std::string_view name) {
  for (std::size_t i = 0; i < attributes.items().size(); i += 2) {
    if (attributes.items()[i].as_text() == name) return attributes.items()[i + 1];
  }
  return std::nullopt;
}

Category plain_category(Context& context, Value plain) {
  if (plain.is_tensor()) return category(context.dtype(plain));
  if (plain.is(Kind::boolean)) return Category::boolean;
  if (plain.is_size() || plain.is_integral()) return Category::integer;
  if (plain.is(Kind::real)) return Category::floating;
  if (!plain.is_list()) return Category::other;
  const Nested nested(context);
  context.spend(plain.items().size());
  Category highest = Category::boolean;
  for (const Value item : plain.items()) highest = std::max(highest, plain_category(context, item));
  return highest;
}

DType preferred_dtype(Context& context, Value plain, TypeSet allowed) {
  using enum DType;
  const bool is_empty = plain.is_list() && plain.items().empty();
  const Category least = is_empty ? Category::integer : plain_category(context, plain);
  for (const DType type : {boolean, i64, i32, f32, f64, f16, bf16, i16, i8, u64, u32, u16, u8}) {
    if (category(type) >= least && (allowed >> static_cast<int>(type) & 1) != 0) return type;
  }
  // The operator's own check then names the mismatch.
  return least <= Category::integer ? i64 : f32;
}

std::optional<Value> plain_tensor(Context& context, Value plain, DType type) {
  SmallVector<std::int64_t> shape;
  for (Value row = plain; row.is_list(); row = row.items().front()) {
    if (shape.size() == limits::rank)
      context.fail("a tensor may have at most {} axes", limits::rank);
    shape.push_back(std::ssize(row.items()));
    if (row.items().empty()) break;
  }
  Values flat;
  if (!flatten(context, plain, view(shape), flat)) return std::nullopt;
  if (!is_arithmetic(type)) context.refuse(fmt::format("cannot make a constant of {}", name(type)));
  Tensor tensor = Tensor::allocate(type, view(shape));
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (type == DType::i64 && flat[i].is_whole()) {
      tensor.writable<std::int64_t>()[i] = flat[i].as_integer();
    } else {
      store(context, tensor, i, flat[i]);
    }
  }
  return context.hold(std::move(tensor));
}

}  // namespace graft
