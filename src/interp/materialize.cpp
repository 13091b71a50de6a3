#include "interp/materialize.hpp"

#include <algorithm>

#include "interp/convert.hpp"
#include "interp/invoke.hpp"
#include "interp/promotion.hpp"

namespace graft {
namespace {

// Rows that are not all plain numbers are joined along a new first axis.
Value stack(Context& context, std::span<const Value> items, DType type) {
  const Nested nested(context);
  Values rows;
  for (const Value item : items) {
    const Value row = to_tensor(context, item, type);
    rows.push_back(emit(context, Primitive::unsqueeze, {row, context.list({Value::integer(0)})}));
  }
  return concatenate_rows(context, view(rows));
}

DType fitting_dtype(Context& context, Value value) {
  if (value.is_tensor()) return context.dtype(value);
  const bool is_empty = value.is_list() && value.items().empty();
  return is_empty ? DType::i64 : common_dtype(context, {&value, 1});
}

}  // namespace

Value concatenate_rows(Context& context, std::span<const Value> pieces) {
  if (std::any_of(pieces.begin(), pieces.end(), [](Value piece) { return piece.is_unknown(); }))
    return Value::unknown();
  return pieces.size() == 1 ? pieces.front()
                            : emit(context, Primitive::concat, {Value::list(pieces)});
}

DType weak_dtype(Context& context, Category kind) {
  if (kind != Category::floating) return kind == Category::boolean ? DType::boolean : DType::i64;
  // Many back ends lack f64, so it is used only where the rewrite works in it already.
  if (context.root == NodeId::none || context.graph[context.root].result_count == 0)
    return DType::f32;
  const Value result = Value::of(context.graph.result(context.root));
  return context.dtype(result) == DType::f64 ? DType::f64 : DType::f32;
}

Value cast(Context& context, Value tensor, DType type) {
  if (!tensor.is_tensor() || context.dtype(tensor) == type) return as_weak(tensor, false);
  return emit(context, Primitive::cast, {as_weak(tensor, false), Value::of(type)});
}

Value to_tensor(Context& context, Value value, DType type) {
  if (value.is_unknown() || value.is(Value::Kind::opaque)) return Value::unknown();
  if (value.is_tensor()) return type == DType::unknown ? value : cast(context, value, type);
  if (!is_weak(value) && !value.is_list()) {
    context.fail("expected a tensor, a number or a list, and found {}", kind_name(value));
  }
  if (type == DType::unknown) type = fitting_dtype(context, value);
  if (type == DType::unknown) return Value::unknown();
  if (const auto known = plain_tensor(context, value, type)) return *known;
  if (!value.is_list()) return cast(context, size_scalar(context, value.as_dim()), type);
  const auto items = value.items();
  if (std::all_of(items.begin(), items.end(), [](Value item) { return item.is_size(); })) {
    return cast(context, sizes_tensor(context, items), type);
  }
  return stack(context, items, type);
}

Value to_sequence(Context& context, Value list, DType type) {
  if (!list.is_list()) return list;
  const auto items = list.items();
  context.spend(items.size());
  const auto typed = std::find_if(items.begin(), items.end(),
                                  [](Value item) { return item.is_tensor() && !is_weak(item); });
  if (typed != items.end()) type = context.dtype(*typed);
  if (type == DType::unknown) type = list.noted_dtype();
  if (items.empty()) {
    return context.hold(Tensor::sequence(type == DType::unknown ? DType::f32 : type, {}));
  }
  if (typed == items.end() && type == DType::unknown) type = fitting_dtype(context, list);
  Values tensors;
  std::vector<Tensor> known;
  for (const Value item : items) {
    tensors.push_back(item.is_tensor() && !is_weak(item) ? item : to_tensor(context, item, type));
    const Tensor* tensor = context.known_tensor(tensors.back());
    if (tensor != nullptr && tensor->dtype() == type) known.push_back(*tensor);
  }
  if (known.size() == items.size()) return context.hold(Tensor::sequence(type, std::move(known)));
  return emit(context, Primitive::sequence_construct, {Value::list(view(tensors))});
}

ValueId to_graph(Context& context, Value value) {
  if (value.is_graph()) return value.id();
  const Tensor& tensor = value.as_tensor();
  if (!tensor.is_sequence()) return context.graph.add_constant(context.home, tensor, Life::draft);
  const Scoped computes(context.computes, false);
  if (tensor.items().empty()) {
    return emit(context, Primitive::sequence_empty, {Value::of(tensor.dtype())}).id();
  }
  Values items;
  for (const Tensor& item : tensor.items()) items.push_back(Value::of(&item));
  return emit(context, Primitive::sequence_construct, {Value::list(view(items))}).id();
}

}  // namespace graft
