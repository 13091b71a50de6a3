// Operators that rank elements. The spec gives NaN no rank, so they decline for it.
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "onnx/kernels/rows.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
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

Tensor arg_extreme(const Context& context, bool is_max) {
  const Tensor& x = context.input(0);
  const int64_t axis = context.axis(0, x.rank());
  const bool takes_last = context.flag("select_last_index");
  const Rows rows(x, axis);
  require(rows.length > 0);
  const std::vector<uint64_t> keys = sort_keys(rows.numbers, is_max);
  Ints shape(x.shape());
  shape[axis] = 1;
  Tensor result = context.allocate(DType::i64, shape);
  for (int64_t row = 0; row < rows.count; ++row) {
    const uint64_t* key = keys.data() + row * rows.length;
    int64_t best = 0;
    for (int64_t i = 1; i < rows.length; ++i) {
      if (key[i] < key[best] || (takes_last && key[i] == key[best])) best = i;
    }
    result.writable<int64_t>()[row] = best;
  }
  return context.flag("keepdims", true) ? result : without_axis(result, axis);
}
Tensor arg_max(const Context& context) { return arg_extreme(context, true); }
Tensor arg_min(const Context& context) { return arg_extreme(context, false); }

Tensor top_k(const Context& context) {
  const Tensor& x = context.input(0);
  const int64_t axis = context.axis(-1, x.rank()), k = context.scalar(1);
  require(k >= 0 && k <= x.shape()[axis]);
  // Unsorted results come in an order that is up to the runtime.
  require(context.flag("sorted", true) || k <= 1 || !context.computation().is_folding());
  context.spend(times(x.size(), steps_to_sort_one));
  const Rows rows(x, axis);
  const std::vector<uint64_t> keys = sort_keys(rows.numbers, context.flag("largest", true));
  Ints shape(rows.numbers.shape());
  shape.back() = k;
  Tensor indices = context.allocate(DType::i64, shape);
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
  context.set_result(1, moved_axis(indices, x.rank() - 1, axis));
  return moved_axis(converted(values, x.dtype()), x.rank() - 1, axis);
}

Tensor unique(const Context& context) {
  Tensor x = context.input(0);
  if (!context.has("axis")) x = x.reshaped(Ints{x.size()});
  const int64_t axis = context.axis(0, x.rank());
  context.spend(times(x.size(), steps_to_sort_one));
  Ints others(x.rank(), 1);
  others[axis] = 0;
  const Rows rows(x, others);
  context.reserve(DType::i64, Ints{rows.count});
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
  if (!context.flag("sorted", true)) std::sort(firsts.begin(), firsts.end());

  std::vector<int64_t> inverse(rows.count), counts(firsts.size());
  for (int64_t i = 0; i < std::ssize(firsts); ++i) inverse[firsts[i]] = i;
  for (int64_t row = 0; row < rows.count; ++row) {
    inverse[row] = inverse[first_equal[row]];
    ++counts[inverse[row]];
  }
  context.set_result(1, Tensor::integers(firsts));
  context.set_result(2, Tensor::integers(inverse));
  context.set_result(3, Tensor::integers(counts));
  return taken(context, x, axis, firsts);
}

constexpr Kernel all[] = {
    {"ArgMax", arg_max}, {"ArgMin", arg_min}, {"TopK", top_k}, {"Unique", unique}};

}  // namespace

constexpr Table ordering_kernels = sorted(all);

}  // namespace graft::onnx::kernels
