#include <algorithm>

#include "interp/arithmetic.hpp"
#include "interp/builtins.hpp"
#include "interp/collections.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"

namespace graft {
namespace {

Value extreme(Context& context, bool is_max, Value a, Value b) {
  if (a.is_tensor() || b.is_tensor())
    return promoted_call(context, is_max ? Primitive::max : Primitive::min, a, b);
  const Truth is_less = less(context, a, b);
  if (is_less != Truth::unknown) return (is_less == Truth::yes) == is_max ? b : a;
  if (!a.is_size() || !b.is_size()) return Value::unknown();
  context.spend_on_dims();
  DimTable& dims = context.dims;
  return Value::of(is_max ? dims.max(a.as_dim(), b.as_dim()) : dims.min(a.as_dim(), b.as_dim()));
}

Value reduce_tensor(Context& context, Builtin builtin, Value tensor) {
  const auto over_all = [&](Primitive primitive, Value operand) {
    return emit(context, primitive, {as_weak(operand, false)});
  };
  if (builtin == Builtin::all || builtin == Builtin::any) {
    // Counting works at every opset, and on an empty tensor.
    const bool is_all = builtin == Builtin::all;
    const Value flags =
        is_all ? logical_not(context, tensor) : cast(context, tensor, DType::boolean);
    const Value count = over_all(Primitive::reduce_sum, cast(context, flags, DType::f32));
    const Value found = cast(context, count, DType::boolean);
    if (const auto known = plain_number(context, found)) {
      return Value::boolean((known->as_integer() != 0) != is_all);
    }
    return is_all && !found.is_unknown() ? as_weak(logical_not(context, found)) : as_weak(found);
  }
  const Primitive primitive = builtin == Builtin::min   ? Primitive::reduce_min
                              : builtin == Builtin::max ? Primitive::reduce_max
                              : builtin == Builtin::sum ? Primitive::reduce_sum
                                                        : Primitive::reduce_prod;
  return as_weak(over_all(primitive, tensor), is_weak(tensor));
}

Value quantify(Context& context, bool is_all, std::span<const Value> items) {
  std::optional<Value> staged;
  for (const Value item : items) {
    if (context.is_staged(item)) {
      staged = staged ? logical(context, is_all ? Primitive::logical_and : Primitive::logical_or,
                                *staged, item)
                      : cast(context, item, DType::boolean);
      continue;
    }
    const Truth holds = truth(context, item);
    if (holds == Truth::unknown) return Value::unknown();
    if ((holds == Truth::yes) != is_all) return Value::boolean(!is_all);
  }
  return staged.value_or(Value::boolean(is_all));
}

}  // namespace

Value reduce(Context& context, Builtin builtin, Value collection) {
  if (collection.is_tensor() && !context.is_sequence(collection)) {
    return reduce_tensor(context, builtin, collection);
  }
  const auto items = fixed_items(context, collection);
  if (!items) return Value::unknown();
  context.spend(items->size());
  if (builtin == Builtin::all || builtin == Builtin::any) {
    return quantify(context, builtin == Builtin::all, *items);
  }
  const bool is_extreme = builtin == Builtin::min || builtin == Builtin::max;
  if (items->empty() && is_extreme) context.fail("an empty list has no smallest or largest item");
  if (items->empty()) return Value::integer(builtin == Builtin::prod ? 1 : 0);
  Value result = items->front();
  if (!is_extreme && result.is_whole()) result = Value::integer(result.as_integer());
  for (const Value item : items->subspan(1)) {
    result = is_extreme ? extreme(context, builtin == Builtin::max, result, item)
                        : binary(context, builtin == Builtin::sum ? BinaryOp::add : BinaryOp::mul,
                                 result, item);
    if (result.is_unknown()) break;
  }
  return result;
}

Value range(Context& context, std::span<const Value> arguments) {
  Value bounds[] = {Value::integer(0), Value::integer(0), Value::integer(1)};
  std::copy(arguments.begin(), arguments.end(), arguments.size() == 1 ? bounds + 1 : bounds);
  const auto start = whole_number(context, bounds[0], "a range's start");
  const auto stop = whole_number(context, bounds[1], "a range's end");
  const auto step = whole_number(context, bounds[2], "a range's step");
  if (step == 0) context.fail("a range's step cannot be 0");
  if (!start || !stop || !step) {
    for (Value& bound : bounds) bound = to_tensor(context, bound, DType::i64);
    return as_weak(emit(context, Primitive::range, {bounds[0], bounds[1], bounds[2]}));
  }
  const Wide span = Wide{*stop} - *start + *step - (*step > 0 ? 1 : -1);
  const std::span<Value> items =
      context.allocate(static_cast<std::size_t>(std::max<Wide>(span / *step, 0)));
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i] = Value::integer(static_cast<std::int64_t>(*start + Wide{*step} * i));
  }
  return Value::list(items);
}

Value zip(Context& context, std::span<const Value> sources) {
  const Value zipped = Value::list(context.list(sources).items(), Value::Kind::zipped);
  const bool is_staged = std::any_of(sources.begin(), sources.end(), [&](Value source) {
    return context.is_staged(source) || source.is(Value::Kind::zipped);
  });
  if (is_staged) return zipped;
  const auto items = fixed_items(context, zipped);
  return items ? Value::list(*items) : Value::unknown();
}

Value enumerate(Context& context, std::span<const Value> arguments) {
  const Value start = arguments.size() > 1 ? arguments[1] : Value::integer(0);
  const Value count = length(context, arguments[0]);
  if (count.is_unknown()) return count;
  const Value bounds[] = {
      start, arguments.size() > 1 ? binary(context, BinaryOp::add, start, count) : count};
  const Value sources[] = {range(context, bounds), arguments[0]};
  return sources[0].is_unknown() ? sources[0] : zip(context, sources);
}

Value sorted(Context& context, Value collection) {
  const auto items = fixed_items(context, collection);
  if (!items || std::any_of(items->begin(), items->end(),
                            [&](Value item) { return context.is_staged(item); })) {
    return Value::unknown();
  }
  const std::span<Value> copy = context.allocate(items->size());
  std::copy(items->begin(), items->end(), copy.begin());
  // Merging stays in bounds even where the order is partial, as it is with NaN and dimensions.
  bool is_decided = true;
  const auto earlier = [&](Value a, Value b) {
    context.spend();
    const Truth is_less = less(context, a, b);
    is_decided &= is_less != Truth::unknown;
    return is_less == Truth::yes;
  };
  std::vector<Value> merged(copy.size());
  for (std::size_t width = 1; width < copy.size(); width *= 2) {
    const auto at = [&](std::size_t i) { return copy.begin() + std::min(i, copy.size()); };
    for (std::size_t i = 0; i < copy.size(); i += 2 * width) {
      std::merge(at(i), at(i + width), at(i + width), at(i + 2 * width), merged.begin() + i,
                 earlier);
    }
    std::copy(merged.begin(), merged.end(), copy.begin());
  }
  return is_decided ? Value::list(copy) : Value::unknown();
}

Value position_of(Context& context, Value collection, Value item) {
  const auto items = fixed_items(context, collection);
  if (!items) return Value::unknown();
  for (std::size_t i = 0; i < items->size(); ++i) {
    context.spend();
    const Truth same = equal(context, (*items)[i], item);
    if (same != Truth::no) return same == Truth::yes ? Value::count(i) : Value::unknown();
  }
  context.fail("{} is not in {}", describe(context, item), describe(context, collection));
}

}  // namespace graft
