#include "interp/collections.hpp"

#include <limits>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "interp/arithmetic.hpp"
#include "interp/convert.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"

namespace graft {
namespace {

using Kind = Value::Kind;
using Limits = std::numeric_limits<std::int64_t>;

std::size_t checked_position(Context& context, std::int64_t position, std::int64_t count) {
  if (position < -count || position >= count) {
    context.fail("index {} is out of range for {} item{}", position, count, count == 1 ? "" : "s");
  }
  return static_cast<std::size_t>(position < 0 ? position + count : position);
}

Value tensor_type(Context& context, DType type, Value sizes) {
  const Nested nested(context);
  if (sizes.is_list() && sizes.items().size() > limits::rank) {
    context.fail("a type may have at most {} sizes", limits::rank);
  }
  SmallVector<Dim> shape;
  for (const Value size : sizes.is_list() ? sizes.items() : std::span<const Value>(&sizes, 1)) {
    if (size.is_list() && sizes.items().size() == 1) return tensor_type(context, type, size);
    const Value number = plain_number(context, size).value_or(size);
    if (!number.is_size() && !number.is_none()) {
      context.fail("a size must be a whole number, a dimension or none, not {}", kind_name(size));
    }
    shape.push_back(number.is_none() ? Dim() : number.as_dim());
  }
  context.spend(shape.size() + sizeof(ValueType) / sizeof(Dim));
  ValueType* made = context.arena.array<ValueType>(1).data();
  *made = {ValueType::Kind::tensor, type, context.dims.list(view(shape))};
  return Value::of(made);
}

Value row(Context& context, Value tensor, Value position) {
  const Value count = length(context, tensor);
  const auto fixed = position.is_tensor() && context.rank(position) != 0
                         ? std::nullopt
                         : whole_number(context, position, "an index");
  if (fixed && count.is_whole()) checked_position(context, *fixed, count.as_integer());
  const Word word = context.is_sequence(tensor) ? Word::SequenceAt : Word::Gather;
  return as_weak(emit(context, word, {as_weak(tensor, false), position}), is_weak(tensor));
}

Value list_item(Context& context, Value list, Value position) {
  if (const auto fixed = whole_number(context, position, "an index")) {
    return list.items()[checked_position(context, *fixed, std::ssize(list.items()))];
  }
  context.spend_on_items(list.items().size());
  const bool is_plain = std::all_of(list.items().begin(), list.items().end(), is_weak);
  const Value whole = is_plain ? to_tensor(context, list) : to_sequence(context, list);
  return whole.is_unknown() ? whole : as_weak(row(context, whole, position), is_plain);
}

Value zipped_item(Context& context, Value zipped, Value position) {
  const Nested nested(context);
  context.spend(zipped.items().size());
  Values items;
  for (const Value source : zipped.items()) {
    items.push_back(index(context, source, position));
    if (items.back().is_unknown()) return items.back();
  }
  return context.list(view(items));
}

Value slice_list(Context& context, Value list, Value start, Value stop, std::int64_t step) {
  const std::int64_t count = std::ssize(list.items());
  const auto clamped = [&](Value bound, std::int64_t usual) -> std::optional<std::int64_t> {
    if (bound.is_none()) return usual;
    const auto number = whole_number(context, bound, "a slice's bound");
    if (!number) return std::nullopt;
    const std::int64_t shift = step < 0 ? 1 : 0;
    return std::clamp(*number < 0 ? *number + count : *number, -shift, count - shift);
  };
  const auto first = clamped(start, step > 0 ? 0 : count - 1);
  const auto last = clamped(stop, step > 0 ? count : -1);
  if (!first || !last) return Value::unknown();
  if (step == 1) return Value::list(list.items().subspan(*first, std::max(*last, *first) - *first));
  step = std::clamp(step, -count - 1, count + 1);
  Values items;
  for (std::int64_t i = *first; step > 0 ? i < *last : i > *last; i += step) {
    items.push_back(list.items()[i]);
  }
  return context.list(view(items));
}

}  // namespace

Value length(Context& context, Value collection) {
  if (collection.is_list()) return Value::count(collection.items().size());
  if (collection.is(Kind::attributes)) return Value::count(collection.items().size() / 2);
  if (collection.is(Kind::text)) return Value::count(collection.as_text().size());
  if (collection.is(Kind::opaque)) return Value::unknown();
  if (collection.is(Kind::zipped)) {
    const Nested nested(context);
    context.spend(collection.items().size());
    Value shortest = length(context, collection.items().front());
    for (const Value source : collection.items().subspan(1)) {
      const Value count = length(context, source);
      if (shortest.is_unknown() || count.is_unknown()) return Value::unknown();
      shortest = shortest.is_size() && count.is_size()
                     ? Value::of(context.dims.min(shortest.as_dim(), count.as_dim()))
                     : promoted_call(context, Word::Min, shortest, count);
    }
    return shortest;
  }
  if (!collection.is_tensor()) context.fail("{} has no length", kind_name(collection));
  if (context.is_sequence(collection)) {
    const Tensor* known = context.known_tensor(collection);
    if (known != nullptr) return Value::count(known->items().size());
    const DimList count = context.facts.type(collection.id()).elements;
    if (!count.empty() && count[0].is_fixed()) return Value::of(count[0]);
    return as_weak(emit(context, Word::SequenceLength, {collection}));
  }
  const Value shape = shape_of(context, collection);
  if (shape.is_unknown()) {
    const Value sizes = emit(context, Word::Shape, {collection});
    return as_weak(emit(context, Word::Gather, {sizes, Value::integer(0)}));
  }
  if (shape.items().empty()) context.fail("a tensor of rank 0 has no length");
  return shape.items().front();
}

std::optional<std::span<const Value>> fixed_items(Context& context, Value collection) {
  if (collection.is_list()) return collection.items();
  if (collection.is(Kind::opaque)) return std::nullopt;
  if (!collection.is_tensor() && !collection.is(Kind::zipped)) {
    context.fail("expected a list or a tensor, and found {}", kind_name(collection));
  }
  const Value count = length(context, collection);
  if (!count.is_whole()) return std::nullopt;
  const std::span<Value> items = context.allocate(count.as_integer());
  for (std::size_t i = 0; i < items.size(); ++i) {
    context.spend();
    items[i] = index(context, collection, Value::count(i));
    if (items[i].is_unknown()) return std::nullopt;
  }
  return items;
}

Value index(Context& context, Value collection, Value position) {
  if (collection.is(Kind::dtype)) return tensor_type(context, collection.as_dtype(), position);
  if (collection.is(Kind::opaque) || position.is(Kind::opaque)) return Value::unknown();
  if (collection.is(Kind::attributes) && position.is(Kind::text)) {
    const auto found = attribute_named(collection, position.as_text());
    if (!found) context.fail("there is no attribute '{}'", printable(position.as_text()));
    return *found;
  }
  if (collection.is_list()) return list_item(context, collection, position);
  if (collection.is(Kind::zipped)) return zipped_item(context, collection, position);
  if (!collection.is_tensor()) context.fail("cannot index {}", kind_name(collection));
  return row(context, collection, position.is_list() ? to_tensor(context, position) : position);
}

Value slice(Context& context, Value collection, Value start, Value stop, Value step) {
  if (collection.is(Kind::opaque)) return Value::unknown();
  const auto stride = step.is_none() ? 1 : whole_number(context, step, "a slice's step");
  if (!stride) return Value::unknown();
  if (*stride == 0) context.fail("a slice's step cannot be 0");
  if (collection.is_list() || context.is_sequence(collection)) {
    const auto items = fixed_items(context, collection);
    return items ? slice_list(context, Value::list(*items), start, stop, *stride)
                 : Value::unknown();
  }
  if (!collection.is_tensor()) context.fail("cannot slice {}", kind_name(collection));
  const auto listed = [&](Value bound, std::int64_t usual) {
    return to_tensor(context, context.list({bound.is_none() ? Value::integer(usual) : bound}),
                     DType::i64);
  };
  const bool forwards = *stride > 0;
  const Value sliced =
      emit(context, Word::Slice,
           {as_weak(collection, false), listed(start, forwards ? 0 : -1),
            listed(stop, forwards ? Limits::max() : Limits::min()), listed(Value::none(), 0),
            *stride == 1 ? Value::none() : listed(step, 1)});
  return as_weak(sliced, is_weak(collection));
}

Value append(Context& context, Value list, Value item) {
  if (list.is_graph() && context.is_sequence(list)) {
    const Value tensor =
        item.is_tensor() && !is_weak(item) ? item : to_tensor(context, item, context.dtype(list));
    return as_weak(emit(context, Word::SequenceInsert, {as_weak(list, false), tensor}),
                   is_weak(list));
  }
  if (!list.is_list()) context.fail("cannot append to {}", kind_name(list));
  const std::size_t count = list.items().size();
  // A grown list is followed by another value, unset where there is room. The first to append
  // takes that; any other copies.
  auto* items = const_cast<Value*>(list.items().data());
  const bool copies = !list.has(Value::grown) || !items[count].is(Kind::unset);
  if (copies) {
    const std::span<Value> larger =
        context.allocate(std::max(count + 2, std::min(2 * count + 4, limits::list_length)));
    std::fill(std::copy(items, items + count, larger.begin()), larger.end(), Value());
    larger.back() = Value::none();
    items = larger.data();
  }
  items[count] = item;
  return Value::list({items, count + 1})
      .with(Value::grown)
      .with(Value::owned, copies || list.has(Value::owned))
      .with_dtype(list.noted_dtype());
}

Value pop(Context& context, Value& list) {
  if (!list.is_list() && !context.is_sequence(list))
    context.fail("cannot pop from {}", kind_name(list));
  if (list.is_list() && list.items().empty()) context.fail("cannot pop from an empty list");
  const Value last = index(context, list, Value::integer(-1));
  if (!list.is_list()) {
    list = as_weak(emit(context, Word::SequenceErase, {as_weak(list, false)}), is_weak(list));
    return last;
  }
  const auto rest = list.items().first(list.items().size() - 1);
  const bool is_owned = list.has(Value::owned);
  if (is_owned) const_cast<Value&>(list.items().back()) = Value();  // room for the next append
  list = Value::list(rest)
             .with(Value::grown)
             .with(Value::owned, is_owned)
             .with_dtype(list.noted_dtype());
  return last;
}

}  // namespace graft
