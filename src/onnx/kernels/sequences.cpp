// Operators on sequences, and on optionals that are known to hold a value or none.
#include <vector>

#include "onnx/kernels/convert.hpp"
#include "onnx/kernels/strided.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
namespace {

// Each edit copies the list of items, and a loop of edits must not go uncharged.
std::vector<Tensor> editable_items(const Context& context) {
  constexpr int64_t steps_to_copy_one = 16;
  const std::span<const Tensor> items = context.sequence(0).items();
  context.spend(std::ssize(items) * steps_to_copy_one);
  return {items.begin(), items.end()};
}

Tensor empty(const Context& context) {
  return Tensor::sequence(context.dtype("dtype", DType::f32), {});
}

Tensor construct(const Context& context) {
  const DType type = context.input(0).dtype();
  std::vector<Tensor> items(context.input_count());
  for (size_t i = 0; i < items.size(); ++i) items[i] = context.input(i, type);
  return Tensor::sequence(type, std::move(items));
}

Tensor length(const Context& context) {
  return scalar_of(DType::i64, static_cast<double>(context.sequence(0).items().size()));
}

Tensor at(const Context& context) {
  const std::span<const Tensor> items = context.sequence(0).items();
  return items[wrapped(context.scalar(1), std::ssize(items))];
}

Tensor insert(const Context& context) {
  const DType type = context.sequence(0).dtype();
  std::vector<Tensor> items = editable_items(context);
  const int64_t count = std::ssize(items), position = context.has(2) ? context.scalar(2) : count;
  items.insert(items.begin() + (position == count ? count : wrapped(position, count)),
               context.input(1, type));
  return Tensor::sequence(type, std::move(items));
}

Tensor erase(const Context& context) {
  std::vector<Tensor> items = editable_items(context);
  items.erase(items.begin() + wrapped(context.has(1) ? context.scalar(1) : -1, std::ssize(items)));
  return Tensor::sequence(context.sequence(0).dtype(), std::move(items));
}

Tensor join(const Context& context) {
  return joined(context, context.sequence(0).items(), context.get<int64_t>("axis"),
                context.flag("new_axis"));
}

Tensor split(const Context& context) {
  constexpr int64_t bytes_for_an_item = 256;
  const Tensor& x = context.input(0);
  const int64_t axis = context.axis(0, x.rank()), total = x.shape()[axis];
  Ints lengths;
  if (context.has(1) && context.input(1).rank() > 0) {
    lengths = context.list(1);
  } else {
    const int64_t each = context.has(1) ? context.scalar(1) : 1;
    require(each > 0);
    context.reserve(times(divide_up(total, each), bytes_for_an_item));
    for (int64_t left = total; left > 0; left -= each) lengths.push_back(std::min(left, each));
  }
  std::vector<Tensor> items = pieces(x, axis, lengths);
  if (!context.has(1) && !context.flag("keepdims", true)) {
    for (Tensor& item : items) item = without_axis(item, axis);
  }
  return Tensor::sequence(x.dtype(), std::move(items));
}

Tensor has_element(const Context& context) {
  if (context.has(0)) context.value(0);
  return scalar_of(DType::boolean, context.has(0) ? 1 : 0);
}

Tensor get_element(const Context& context) { return context.value(0); }

constexpr Kernel all[] = {
    {"ConcatFromSequence", join},
    {"OptionalGetElement", get_element},
    {"OptionalHasElement", has_element},
    {"SequenceAt", at},
    {"SequenceConstruct", construct},
    {"SequenceEmpty", empty},
    {"SequenceErase", erase},
    {"SequenceInsert", insert},
    {"SequenceLength", length},
    {"SplitToSequence", split},
};

}  // namespace

constexpr Table sequence_kernels = sorted(all);

}  // namespace graft::onnx::kernels
