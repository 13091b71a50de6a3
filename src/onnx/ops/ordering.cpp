// Operators that rank elements. Runtimes differ on the rank of NaN, so the kernels decline for it.
#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/rows.hpp"

namespace graft::onnx::ops {
namespace {

constexpr int64_t steps_to_sort_one = 20;

// Integers that compare as the elements do, so that one sort serves every type.
std::vector<uint64_t> sort_keys(const Tensor& numbers, bool is_descending) {
  constexpr uint64_t sign = uint64_t{1} << 63;
  const auto bits = numbers.elements<uint64_t>();
  std::vector<uint64_t> keys(numbers.size());
  for (int64_t i = 0; i < numbers.size(); ++i) {
    uint64_t key = bits[i];
    if (numbers.dtype() == DType::f64) {
      require(!is_nan(std::bit_cast<double>(key)));
      key = (key & sign) != 0 ? -key : key | sign;
    } else if (numbers.dtype() == DType::i64) {
      key ^= sign;
    }
    keys[i] = is_descending ? ~key : key;
  }
  return keys;
}

int64_t arg_axis(const CallView& call) { return call.integer("axis", 0); }

void infer_arg_extreme(Inference& call) {
  const DimList shape = call.shape(0);
  const bool keeps_axis = call.integer("keepdims", 1) != 0;
  call.set(
      0, DType::i64,
      keeps_axis ? call.resized(shape, arg_axis(call), 1) : call.erased(shape, arg_axis(call)));
}

Tensor arg_extreme(const Evaluation& call, bool is_max) {
  const Tensor& x = call.input(0);
  const bool takes_last = call.flag("select_last_index");
  const Rows rows(x, arg_axis(call));
  require(rows.length > 0);
  const std::vector<uint64_t> keys = sort_keys(rows.numbers, is_max);
  Tensor result = call.allocate(DType::i64, call.result_shape());
  for (int64_t row = 0; row < rows.count; ++row) {
    const uint64_t* key = keys.data() + row * rows.length;
    int64_t best = 0;
    for (int64_t i = 1; i < rows.length; ++i) {
      if (key[i] < key[best] || (takes_last && key[i] == key[best])) best = i;
    }
    result.writable<int64_t>()[row] = best;
  }
  return result;
}
Tensor arg_max(const Evaluation& call) { return arg_extreme(call, true); }
Tensor arg_min(const Evaluation& call) { return arg_extreme(call, false); }

int64_t top_axis(const CallView& call) { return call.integer("axis", -1); }

void infer_top_k(Inference& call) {
  const Dim k = call.item(1), length = call.size(0, top_axis(call));
  if (call.dims.less(length, k) == Truth::yes)
    call.reject("it takes the top {} of {}", {k, length});
  const DimList shape = call.resized(call.shape(0), top_axis(call), k);
  call.set(0, call.dtype(0), shape);
  call.set(1, DType::i64, shape);
}

Tensor top_k(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = wrapped(top_axis(call), x.rank()), k = call.scalar(1);
  require(k >= 0 && k <= x.shape()[axis]);
  // Unsorted results come in an order that is up to the runtime.
  require(call.flag("sorted", true) || k <= 1 || !call.is_folding());
  call.spend(times(x.size(), steps_to_sort_one));
  const Rows rows(x, axis);
  const std::vector<uint64_t> keys = sort_keys(rows.numbers, call.flag("largest", true));
  Ints shape(rows.numbers.shape());
  shape.back() = k;
  Tensor indices = call.allocate(DType::i64, shape);
  Tensor values = Tensor::allocate(rows.numbers.dtype(), shape);
  std::vector<std::pair<uint64_t, int64_t>> ranked(rows.length);
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t i = 0; i < rows.length; ++i) ranked[i] = {keys[row * rows.length + i], i};
    std::partial_sort(ranked.begin(), ranked.begin() + k, ranked.end());
    for (int64_t i = 0; i < k; ++i) {
      indices.writable<int64_t>()[row * k + i] = ranked[i].second;
      values.writable<uint64_t>()[row * k + i] = rows.row<uint64_t>(row)[ranked[i].second];
    }
  }
  call.set_result(1, moved_axis(indices, x.rank() - 1, axis));
  return moved_axis(converted(values, x.dtype()), x.rank() - 1, axis);
}

void infer_unique(Inference& call) {
  call.set(0, call.dtype(0), selection_shape(call));
  for (size_t i = 1; i < 4; ++i) call.set(i, DType::i64, Sizes(1));
}

Tensor unique(const Evaluation& call) {
  Tensor x = call.input(0);
  if (!call.has("axis")) x = x.reshaped(Ints{x.size()});
  const int64_t axis = wrapped(call.integer("axis", 0), x.rank());
  call.spend(times(x.size(), steps_to_sort_one));
  Ints others(x.rank(), 1);
  others[axis] = 0;
  const Rows rows(x, others);
  call.reserve(DType::i64, Ints{rows.count});
  const std::vector<uint64_t> keys = sort_keys(rows.numbers, false);
  const auto precedes = [&](int64_t a, int64_t b) {
    const uint64_t *left = keys.data() + a * rows.length, *right = keys.data() + b * rows.length;
    return std::lexicographical_compare(left, left + rows.length, right, right + rows.length);
  };
  std::vector<int64_t> order(rows.count), first_equal(rows.count), firsts;
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), precedes);
  for (const int64_t row : order) {
    if (firsts.empty() || precedes(firsts.back(), row)) firsts.push_back(row);
    first_equal[row] = firsts.back();
  }
  if (!call.flag("sorted", true)) std::sort(firsts.begin(), firsts.end());

  std::vector<int64_t> inverse(rows.count), counts(firsts.size());
  for (int64_t i = 0; i < std::ssize(firsts); ++i) inverse[firsts[i]] = i;
  for (int64_t row = 0; row < rows.count; ++row) {
    inverse[row] = inverse[first_equal[row]];
    ++counts[inverse[row]];
  }
  call.set_result(1, Tensor::integers(firsts));
  call.set_result(2, Tensor::integers(inverse));
  call.set_result(3, Tensor::integers(counts));
  return taken(call, x, axis, firsts);
}

constexpr Implementation table[] = {
    {"ArgMax", infer_arg_extreme, arg_max},
    {"ArgMin", infer_arg_extreme, arg_min},
    {"TopK", infer_top_k, top_k},
    {"Unique", infer_unique, unique},
};

}  // namespace

constexpr Table ordering_ops = table;

}  // namespace graft::onnx::ops
