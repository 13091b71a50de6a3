// Operators that neither read nor copy the elements of their first operand.
#include <algorithm>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

// Whether `multiple` is 0 wherever `size` is.
bool vanishes_with(const Inference& call, Dim multiple, Dim size) {
  if (multiple.is_unknown() || !size.is_symbolic()) return false;
  const DimParts parts = call.dims.parts(size);
  if (parts.kind == DimParts::Kind::mul) {
    return (parts.right.is_fixed() || vanishes_with(call, multiple, parts.right)) &&
           vanishes_with(call, multiple, parts.left);
  }
  return call.is_at_least(size, 1) || call.dims.mod(multiple, size) == 0;
}

bool copies_zeros(const CallView& call) { return call.integer("allowzero", 0) == 0; }

// Resolves Reshape's target, in which 0 copies a size and -1 takes what is left. An entry that is
// not fixed may turn out to be either.
class Reshaping {
 public:
  Reshaping(const Inference& call, const Sizes& target)
      : call_(call),
        input_(call.shape(0)),
        target_(target),
        copies_(copies_zeros(call)),
        rest_(std::find(target.begin(), target.end(), -1) - target.begin()) {
    for (size_t i = 0; i < target_.size(); ++i) {
      if (copies_ && target_[i] == 0) target_[i] = old_size(i);
    }
  }

  Sizes sizes() const {
    Sizes sizes(target_.size());
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (i == rest_ || !is_literal(i)) continue;
      sizes[i] = target_[i];
      if (has_rest()) call_.require_positive(sizes[i]);  // else -1 would be 0 / 0
    }
    // A single open size follows from the number of elements.
    const auto open = std::find(sizes.begin(), sizes.end(), Dim());
    if (!input_ || std::count(sizes.begin(), sizes.end(), Dim()) != 1) return sizes;
    *open = 1;
    const Dim others = call_.product(sizes);
    *open = has_rest() || call_.is_at_least(others, 1)
                ? call_.dims.floor_div(call_.product(input_), others)
                : Dim();
    return sizes;
  }

 private:
  bool has_rest() const { return rest_ < target_.size(); }
  Dim old_size(size_t i) const { return i < input_.size() ? input_[i] : Dim(); }
  bool keeps_count() const {
    return input_ && !has_rest() && call_.is_same(call_.product(target_), call_.product(input_));
  }

  /// Whether entry `i` is the size that it spells.
  bool is_literal(size_t i) const {
    const Dim entry = target_[i];
    if (!entry.is_symbolic() || entry == old_size(i) || call_.is_at_least(entry, 1)) return true;
    const bool is_a_size = has_rest() || call_.is_at_least(entry, 0) || keeps_count() ||
                           std::find(input_.begin(), input_.end(), entry) != input_.end();
    if (!is_a_size || !copies_) return is_a_size;
    if (!input_) return false;
    if (i >= input_.size() || vanishes_with(call_, old_size(i), entry)) return true;
    // Were the entry 0, the input would be empty, and some size of the result would have to be 0.
    if (has_rest() || !vanishes_with(call_, call_.product(input_), entry)) return false;
    for (size_t j = 0; j < target_.size(); ++j) {
      const bool is_harmless = j == i || call_.is_at_least(target_[j], 1) ||
                               (call_.is_at_least(target_[j], 0) &&
                                (j >= input_.size() || call_.is_at_least(old_size(j), 1)));
      if (!is_harmless) return false;
    }
    return true;
  }

  const Inference& call_;
  DimList input_;
  Sizes target_;
  bool copies_;
  size_t rest_;
};

void check_reshape(const Inference& call, const Sizes& target, const Sizes& sizes) {
  call.expect_rank(1, 1);
  const auto rests = std::count(target.begin(), target.end(), -1);
  if (rests > 1) call.reject("its target has -1 more than once");
  if (!call.shape(0)) return;
  const auto beyond = target.nth(std::min(target.size(), call.shape(0).size()));
  if (copies_zeros(call) && std::find(beyond, target.end(), 0) != target.end())
    call.reject("a 0 in its target copies an axis that the input lacks");
  const Dim count = call.product(call.shape(0));
  if (rests == 0)
    return call.expect_same(count, call.product(sizes), "it has {} elements, and its target {}");
  call.expect_same(count, call.product(sizes),
                   "the other sizes of its target do not divide its {} elements");
}

void infer_reshape(Inference& call) {
  const std::optional<Sizes> target = call.items(1);
  if (!target) return call.set(0, call.dtype(0));
  const Sizes sizes = Reshaping(call, *target).sizes();
  if (call.checks_validity()) check_reshape(call, *target, sizes);
  call.set(0, call.dtype(0), sizes);
  call.keep_elements();
}

void infer_flatten(Inference& call) {
  const std::span<const Dim> input = call.shape(0);
  const int64_t axis = call.integer("axis", 1);
  const std::optional<size_t> cut = call.place(axis, call.shape(0), axis >= 0 ? 1 : 0);
  if (!cut) return call.set(0, call.dtype(0), Sizes(2));
  call.set(0, call.dtype(0),
           Sizes{call.product(input.first(*cut)), call.product(input.subspan(*cut))});
  call.keep_elements();
}

void infer_squeeze(Inference& call) {
  call.set(0, call.dtype(0));
  const DimList input = call.shape(0);
  const std::optional<Ints> axes = call.places(call.has(1) ? call.numbers(1) : Ints(), input);
  if (!axes) return;
  Sizes sizes;
  for (size_t i = 0; i < input.size(); ++i) {
    if (std::find(axes->begin(), axes->end(), static_cast<int64_t>(i)) != axes->end()) {
      call.expect_same(input[i], 1, "it squeezes an axis of size {}");
      continue;
    }
    const Truth goes = axes->empty() ? call.dims.equal(input[i], 1) : Truth::no;
    // Runtimes disagree on whether an empty list means all axes or none.
    if (goes == Truth::unknown || (goes == Truth::yes && call.has(1))) return;
    if (goes == Truth::no) sizes.push_back(input[i]);
  }
  call.set(0, call.dtype(0), sizes);
  call.keep_elements();
}

void infer_unsqueeze(Inference& call) {
  const DimList input = call.shape(0);
  const std::optional<Sizes> given = call.items(1);
  if (!input || !given) return call.set(0, call.dtype(0));
  Sizes sizes(input.size() + given->size());
  const std::optional<Ints> axes = call.places(call.numbers(1), input, given->size());
  if (!axes) return call.set(0, call.dtype(0), sizes);
  for (const int64_t axis : *axes) sizes[axis] = 1;
  const Dim* next = input.begin();
  for (Dim& size : sizes) {
    if (size.is_unknown()) size = *next++;
  }
  call.set(0, call.dtype(0), sizes);
  call.keep_elements();
}

Tensor reshape(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const Ints shape = call.result_shape();
  require(product(shape) == x.size());
  return x.reshaped(shape);
}

Tensor identity(const Evaluation& call) { return call.value(0); }

void infer_dropout(Inference& call) {
  call.set_like(0, 0);
  // The mask had the data's type before opset 10.
  call.set(1, call.is_before(10) ? call.dtype(0) : DType::boolean, call.shape(0));
}

Tensor dropout(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const auto is_zero = [&](size_t index) {
    const Tensor& number = call.input(index);
    return is_arithmetic(number.dtype()) && number.size() == 1 && number.real(0) == 0;
  };
  const bool is_training = call.has(2) && !is_zero(2);
  require(!is_training || (call.has(1) && is_zero(1)));
  if (call.result_count() > 1) {
    // Only since opset 12 does the spec say what the mask is outside training.
    require(!call.is_before(12));
    call.reserve(DType::boolean, x.shape());
    call.set_result(1, expanded(scalar_of(DType::boolean, 1), x.shape()));
  }
  return x;
}

constexpr Implementation table[] = {
    {"Reshape", infer_reshape, reshape},
    {"Flatten", infer_flatten, reshape},
    {"Squeeze", infer_squeeze, reshape},
    {"Unsqueeze", infer_unsqueeze, reshape},
    {"Identity", [](Inference& call) { call.set(0, call.type(0)); }, identity},
    {"Dropout", infer_dropout, dropout, 7},
};

}  // namespace

constexpr Table reshape_ops = table;

}  // namespace graft::onnx::ops
