// Operators on sequences, and on optionals that are known to hold a value or none.
#include <algorithm>
#include <vector>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

using Kind = ValueType::Kind;

ValueType sequence_of(const Inference& call, const ValueType& item, Dim length) {
  return {Kind::sequence, item.dtype, item.shape,
          length.is_unknown() ? DimList() : call.list({length})};
}

ValueType item_of(const ValueType& sequence) { return tensor_type(sequence.dtype, sequence.shape); }

Dim length_of(const ValueType& sequence) {
  return sequence.kind == Kind::sequence ? size_at(sequence.elements, 0) : Dim();
}

// Each edit copies the list of items, and a loop of edits must not go uncharged.
std::vector<Tensor> editable_items(const Evaluation& call) {
  constexpr int64_t steps_to_copy_one = 16;
  const std::span<const Tensor> items = call.sequence(0).items();
  call.spend(std::ssize(items) * steps_to_copy_one);
  return {items.begin(), items.end()};
}

void infer_empty(Inference& call) {
  call.set(0, sequence_of(call, tensor_type(call.dtype_attribute("dtype", DType::f32)), 0));
}

Tensor empty(const Evaluation& call) {
  require(call.result_dtype() != DType::unknown);
  return Tensor::sequence(call.result_dtype(), {});
}

void infer_construct(Inference& call) {
  ValueType item = call.type(0);
  for (size_t i = 1; i < call.operand_count(); ++i) item = call.either(item, call.type(i));
  call.set(0, sequence_of(call, item, static_cast<int64_t>(call.operand_count())));
}

Tensor construct(const Evaluation& call) {
  const DType type = call.input(0).dtype();
  std::vector<Tensor> items(call.operand_count());
  for (size_t i = 0; i < items.size(); ++i) items[i] = call.input(i, type);
  return Tensor::sequence(type, std::move(items));
}

void infer_length(Inference& call) {
  call.set_scalar(0, DType::i64);
  call.follow([&](const Ints&) { return length_of(call.type(0)); });
}

Tensor length(const Evaluation& call) {
  return scalar_of(DType::i64, static_cast<double>(call.sequence(0).items().size()));
}

Tensor at(const Evaluation& call) {
  const std::span<const Tensor> items = call.sequence(0).items();
  return items[wrapped(call.scalar(1), std::ssize(items))];
}

void infer_insert(Inference& call) {
  const Dim length = length_of(call.type(0));
  const ValueType item =
      length == 0 ? call.type(1) : call.either(item_of(call.type(0)), call.type(1));
  call.set(0, sequence_of(call, item, call.dims.add(length, 1)));
}

Tensor insert(const Evaluation& call) {
  const DType type = call.sequence(0).dtype();
  std::vector<Tensor> items = editable_items(call);
  const int64_t count = std::ssize(items), position = call.has(2) ? call.scalar(2) : count;
  items.insert(items.begin() + (position == count ? count : wrapped(position, count)),
               call.input(1, type));
  return Tensor::sequence(type, std::move(items));
}

void infer_erase(Inference& call) {
  call.set(0, sequence_of(call, call.type(0), call.dims.sub(length_of(call.type(0)), 1)));
}

Tensor erase(const Evaluation& call) {
  std::vector<Tensor> items = editable_items(call);
  items.erase(items.begin() + wrapped(call.has(1) ? call.scalar(1) : -1, std::ssize(items)));
  return Tensor::sequence(call.sequence(0).dtype(), std::move(items));
}

void infer_join(Inference& call) {
  const int64_t axis = call.integer("axis", 0);
  const Dim length = length_of(call.type(0));
  call.set(0, call.dtype(0),
           call.integer("new_axis", 0) != 0
               ? call.inserted(call.shape(0), axis, length)
               : call.resized(call.shape(0), axis, call.dims.mul(call.size(0, axis), length)));
}

Tensor join(const Evaluation& call) {
  return joined(call, call.sequence(0).items(), call.get<int64_t>("axis"), call.flag("new_axis"));
}

int64_t split_axis(const CallView& call) { return call.integer("axis", 0); }
bool drops_axis(const CallView& call) { return call.integer("keepdims", 1) == 0; }

void infer_split(Inference& call) {
  const int64_t axis = split_axis(call);
  const Dim whole = call.size(0, axis);
  Dim length;
  Dim chunk;
  if (!call.has(1)) {
    length = whole;
    chunk = 1;
  } else if (call.shape(1) && call.shape(1).empty()) {
    length = call.ceil_div(whole, call.item(1));
    if (call.dims.mod(whole, call.item(1)) == 0) chunk = call.item(1);
  } else if (call.shape(1)) {
    length = call.size(1, 0);
    const Sizes chunks = call.items(1).value_or(Sizes());
    if (!chunks.empty() && std::equal(chunks.begin() + 1, chunks.end(), chunks.begin()))
      chunk = chunks[0];
  }
  DimList shape = call.resized(call.shape(0), axis, chunk);
  // The standard ignores keepdims beside a chunk size, and ONNX Runtime does not.
  if (drops_axis(call) && call.shape(1).empty())
    shape = call.has(1) ? DimList() : call.erased(shape, axis);
  call.set(0, sequence_of(call, tensor_type(call.dtype(0), shape), length));
}

Tensor split(const Evaluation& call) {
  constexpr int64_t bytes_for_an_item = 256;
  const Tensor& x = call.input(0);
  const int64_t axis = wrapped(split_axis(call), x.rank()), total = x.shape()[axis];
  Ints lengths;
  if (call.has(1) && call.input(1).rank() > 0) {
    lengths = call.list(1);
  } else {
    const int64_t each = call.has(1) ? call.scalar(1) : 1;
    require(each > 0 && !(call.has(1) && drops_axis(call)));
    call.reserve(times(divide_up(total, each), bytes_for_an_item));
    for (int64_t left = total; left > 0; left -= each) lengths.push_back(std::min(left, each));
  }
  std::vector<Tensor> items = pieces(x, axis, lengths);
  if (!call.has(1) && drops_axis(call)) {
    for (Tensor& item : items) item = without_axis(item, axis);
  }
  return Tensor::sequence(x.dtype(), std::move(items));
}

Tensor has_element(const Evaluation& call) {
  if (call.has(0)) call.value(0);
  return scalar_of(DType::boolean, call.has(0) ? 1 : 0);
}

void infer_get_element(Inference& call) {
  if (call.type(0).kind != Kind::other) call.set(0, call.type(0));
}

Tensor get_element(const Evaluation& call) { return call.value(0); }

constexpr Implementation table[] = {
    {"SequenceEmpty", infer_empty, empty},
    {"SequenceConstruct", infer_construct, construct},
    {"SequenceLength", infer_length, length},
    {"SequenceAt", infer_like_input, at},
    {"SequenceInsert", infer_insert, insert},
    {"SequenceErase", infer_erase, erase},
    {"ConcatFromSequence", infer_join, join},
    {"SplitToSequence", infer_split, split},
    {"Optional", [](Inference& call) { call.set(0, ValueType{.kind = Kind::other}); }},
    {"OptionalHasElement", [](Inference& call) { call.set_scalar(0, DType::boolean); },
     has_element},
    {"OptionalGetElement", infer_get_element, get_element},
};

}  // namespace

constexpr Table sequence_ops = table;

}  // namespace graft::onnx::ops
