#include "interp/collections.hpp"

#include <algorithm>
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
    context.fail("index {} is out of range for {}", position, counted(count, "item"));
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
    const Value number = size.is(Kind::text) ? Value::of(context.dims.symbol(size.as_text()))
                                             : plain_number(context, size).value_or(size);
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

Value size_along(Context& context, Value tensor, int axis) {
  if (axis == 0) return length(context, tensor);
  const Value shape = shape_of(context, tensor);
  if (shape.is_unknown()) return shape;
  const int rank = static_cast<int>(shape.items().size());
  if (axis >= rank || axis < -rank)
    context.fail("there are too many indices for a tensor of rank {}", rank);
  return shape.items()[axis < 0 ? axis + rank : axis];
}

// Applies `pick` to the lists that lie `axis` levels down, or that many up from the innermost.
template <class Pick>
Value pick_in_rows(Context& context, Value list, int axis, const Pick& pick) {
  const Nested nested(context);
  if (axis < 0) {
    for (Value row = list; row.is_list(); row = row.items().empty() ? Value() : row.items().front())
      ++axis;
    if (axis < 0) context.fail("there are too many indices for this list");
  }
  if (axis == 0) return pick(list, 0);
  const std::span<Value> rows = context.allocate(list.items().size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = pick(list.items()[i], axis - 1);
    if (rows[i].is_unknown()) return rows[i];
  }
  return Value::list(rows);
}

Value row(Context& context, Value tensor, Value position, int axis = 0) {
  const Value count = size_along(context, tensor, axis);
  const auto fixed = position.is_tensor() && context.rank(position) != 0
                         ? std::nullopt
                         : whole_number(context, position, "an index");
  if (fixed && count.is_whole()) checked_position(context, *fixed, count.as_integer());
  const Value whole = as_weak(tensor, false);
  return as_weak(context.is_sequence(tensor)
                     ? emit(context, Primitive::sequence_at, {whole, position})
                     : emit(context, Primitive::gather, {whole, position, Value::integer(axis)}),
                 is_weak(tensor));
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
                     : promoted_call(context, Primitive::min, shortest, count);
    }
    return shortest;
  }
  if (!collection.is_tensor()) context.fail("{} has no length", kind_name(collection));
  if (context.is_sequence(collection)) {
    const Tensor* known = context.known_tensor(collection);
    if (known != nullptr) return Value::count(known->items().size());
    const DimList count = context.facts.type(collection.id()).elements;
    if (!count.empty() && count[0].is_fixed()) return Value::of(count[0]);
    return as_weak(emit(context, Primitive::sequence_length, {collection}));
  }
  const Value shape = shape_of(context, collection);
  if (shape.is_unknown()) {
    const Value sizes = emit(context, Primitive::shape, {collection});
    return as_weak(emit(context, Primitive::gather, {sizes, Value::integer(0), Value::integer(0)}));
  }
  if (shape.items().empty()) context.fail("a tensor of rank 0 has no length");
  return shape.items().front();
}

std::optional<std::span<const Value>> fixed_items(Context& context, Value collection) {
  if (collection.is_list()) return collection.items();
  if (collection.is(Kind::opaque)) return std::nullopt;
  if (collection.is(Kind::attributes)) {
    const std::span<Value> pairs = context.allocate(collection.items().size() / 2);
    for (std::size_t i = 0; i < pairs.size(); ++i)
      pairs[i] = Value::list(collection.items().subspan(2 * i, 2));
    return pairs;
  }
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

Value index(Context& context, Value collection, Value position, int axis) {
  if (collection.is(Kind::dtype)) return tensor_type(context, collection.as_dtype(), position);
  if (collection.is(Kind::opaque) || position.is(Kind::opaque)) return Value::unknown();
  if (collection.is(Kind::attributes) && position.is(Kind::text)) {
    const auto found = attribute_named(collection, position.as_text());
    if (found) return *found;
    context.fail("there is no attribute or field '{}' in {}", printable(position.as_text()),
                 describe(context, collection));
  }
  if (position.is(Kind::text)) {
    context.fail("{} has no field '{}'{}", kind_name(collection), printable(position.as_text()),
                 collection.is_tensor() ? "; its properties are functions, as in 'shape(x)'" : "");
  }
  if (collection.is_list() && axis != 0) {
    return pick_in_rows(context, collection, axis,
                        [&](Value row, int inner) { return index(context, row, position, inner); });
  }
  if (collection.is_list()) return list_item(context, collection, position);
  if (collection.is(Kind::zipped)) return zipped_item(context, collection, position);
  if (!collection.is_tensor()) context.fail("cannot index {}", kind_name(collection));
  return row(context, collection, position.is_list() ? to_tensor(context, position) : position,
             axis);
}

Value slice(Context& context, Value collection, Value start, Value stop, Value step, int axis) {
  if (collection.is(Kind::opaque)) return Value::unknown();
  if (collection.is_list() && axis != 0) {
    return pick_in_rows(context, collection, axis, [&](Value row, int inner) {
      return slice(context, row, start, stop, step, inner);
    });
  }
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
  if (axis != 0) size_along(context, collection, axis);  // This reports an axis that is not there.
  const bool forwards = *stride > 0;
  const Value sliced =
      emit(context, Primitive::slice,
           {as_weak(collection, false), listed(start, forwards ? 0 : -1),
            listed(stop, forwards ? Limits::max() : Limits::min()), listed(Value::none(), axis),
            *stride == 1 ? Value::none() : listed(step, 1)});
  return as_weak(sliced, is_weak(collection));
}

Value concatenate(Context& context, Value a, Value b) {
  const auto front = a.items(), back = b.items();
  const std::size_t count = front.size() + back.size();
  // The first to extend a padded list takes the room beside it, and any other copies.
  const auto has_room = [](Value list, const Value* from, std::ptrdiff_t step, std::size_t wanted) {
    for (; list.has(Value::padded) && wanted > 0 && from->is(Kind::unset); from += step) --wanted;
    return list.has(Value::padded) && wanted == 0;
  };
  Value* items = nullptr;
  if (count <= limits::list_length && front.size() >= back.size() &&
      has_room(a, front.data() + front.size(), 1, back.size())) {
    items = const_cast<Value*>(front.data());
    context.spend_on_items(back.size());
    std::copy(back.begin(), back.end(), items + front.size());
  } else if (count <= limits::list_length && b.has(Value::padded) &&
             has_room(b, back.data() - 1, -1, front.size())) {
    items = const_cast<Value*>(back.data()) - front.size();
    context.spend_on_items(front.size());
    std::copy(front.begin(), front.end(), items);
  } else {
    constexpr std::size_t shortest_padded = 16;
    const std::size_t padding =
        count < shortest_padded || count > limits::list_length / 2 ? 0 : count / 2;
    const std::span<Value> room = context.allocate(count + 2 * padding);
    items = room.data() + padding;
    std::fill(room.data(), items, Value());
    std::fill(std::copy(back.begin(), back.end(), std::copy(front.begin(), front.end(), items)),
              room.data() + room.size(), Value());
    if (padding == 0) return Value::list(room);
    room.front() = room.back() = Value::none();
  }
  return Value::list({items, count}).with(Value::padded);
}

Value as_record(Context& context, Value value) {
  if (value.is(Kind::attributes)) return value;
  const auto is_field = [](Value pair) {
    return pair.is_list() && pair.items().size() == 2 && pair.items()[0].is(Kind::text);
  };
  const auto pairs = value.is_list() ? value.items() : std::span<const Value>();
  if (!value.is_none() &&
      (!value.is_list() || !std::all_of(pairs.begin(), pairs.end(), is_field))) {
    context.fail("`**` needs attributes, a record or a list of (name, value) pairs, not {}",
                 kind_name(value));
  }
  const std::span<Value> fields = context.allocate(2 * pairs.size());
  for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = pairs[i / 2].items()[i % 2];
  return Value::list(fields, Kind::attributes);
}

Value append(Context& context, Value list, Value item) {
  if (list.is_graph() && context.is_sequence(list)) {
    const Value tensor =
        item.is_tensor() && !is_weak(item) ? item : to_tensor(context, item, context.dtype(list));
    return as_weak(emit(context, Primitive::sequence_insert, {as_weak(list, false), tensor}),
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
    list = as_weak(emit(context, Primitive::sequence_erase, {as_weak(list, false)}), is_weak(list));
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
