// Reductions, which read their operand in order and so can run a recipe without keeping it.
#include <bit>
#include <cmath>
#include <utility>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/cpu.hpp"
#include "onnx/ops/support/recipes.hpp"
#include "onnx/ops/support/rows.hpp"

namespace graft::onnx::ops {
namespace {

// For each axis of the operand, 1 if it is reduced.
std::optional<Ints> reduced_axes(const Inference& call) {
  const std::optional<Ints> axes = call.has(1) ? call.numbers(1) : Ints();
  if (!axes || !call.shape(0)) return {};
  const bool takes_all = axes->empty() && call.integer("noop_with_empty_axes", 0) == 0;
  Ints flags(call.shape(0).size(), takes_all ? 1 : 0);
  for (const int64_t axis : *axes) {
    const std::optional<size_t> place = call.place(axis, call.shape(0));
    if (!place) return {};
    flags[*place] = 1;
  }
  return flags;
}

void infer_reduce(Inference& call) {
  const bool keeps_axes = call.integer("keepdims", 1) != 0;
  const std::optional<Ints> flags = reduced_axes(call);
  if (!flags) {
    if (keeps_axes) return call.keep_rank();
    const bool takes_all =
        (!call.has(1) || call.size(1, 0) == 0) && call.integer("noop_with_empty_axes", 0) == 0;
    return call.set(0, call.dtype(0), takes_all ? call.list({}) : DimList());
  }
  Sizes sizes;
  for (size_t i = 0; i < flags->size(); ++i) {
    if ((*flags)[i] == 0 || keeps_axes) sizes.push_back((*flags)[i] == 0 ? call.shape(0)[i] : 1);
  }
  call.set(0, call.dtype(0), sizes);
}

template <Dim (DimTable::*combine)(Dim, Dim)>
void infer_followed_reduce(Inference& call) {
  infer_reduce(call);
  const std::optional<Sizes> items = call.type(0).elements ? call.items(0) : std::nullopt;
  const bool reduces_all =
      call.shape(0).size() == 1 && call.integer("noop_with_empty_axes", 0) == 0;
  if (!reduces_all || !items || items->empty()) return;
  call.follow([&](const Ints&) {
    Dim result = items->front();
    for (size_t i = 1; i < items->size(); ++i) result = (call.dims.*combine)(result, (*items)[i]);
    return result;
  });
}

// The operand of a reduction, laid out so that one run of axes is reduced.
struct Reduced {
  explicit Reduced(const Evaluation& call) : x(call.input(0)), shape(call.result_shape()) {
    call.reserve(x.dtype(), shape);
    if (call.has(1)) axis_flags(call.list(1), x.rank());  // Only some runtimes take an axis twice.
    const Ints flags = reduced_axes(call.inference()).value_or(Ints(x.rank(), 1));
    Ints kept, along;
    bool is_one_run = true;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const bool is_reduced = flags[axis] != 0;
      (is_reduced ? along : kept).push_back(axis);
      if (x.shape()[axis] == 1) continue;
      is_one_run &= !is_reduced || inner == 1;
      (is_reduced ? length : length == 1 ? outer : inner) *= x.shape()[axis];
    }
    if (!is_one_run) x = transposed(x, kept.append(along));
    if (!is_one_run || length == 1) outer *= std::exchange(inner, 1);
    if (length == 1 && outer > 1) std::swap(outer, inner);
  }

  Tensor x;
  Ints shape;
  int64_t outer = 1, length = 1, inner = 1;
};

// Hands out a tensor's elements as numbers of type T.
template <class T>
class NumberReader {
 public:
  explicit NumberReader(const Tensor& tensor)
      : reader_(tensor), type_(tensor.dtype()), left_(tensor.size()) {}

  // At least one number, and at most `most`.
  std::pair<Elements<T>, int64_t> next(int64_t most) {
    if (ready_ == 0) {
      left_ -= ready_ = std::min(block_size, left_);
      next_ = reader_.next(ready_ * width_of(type_));
      if (type_ != dtype_of<T>) {
        convert(type_, next_, dtype_of<T>, buffer_.bytes, ready_);
        next_ = buffer_.bytes;
      }
    }
    const int64_t count = std::min(most, ready_);
    ready_ -= count;
    return {Elements<T>(std::exchange(next_, next_ + count * sizeof(T))), count};
  }

 private:
  TensorReader reader_;
  DType type_;
  int64_t left_, ready_ = 0;
  const std::byte* next_ = nullptr;
  BlockBuffer buffer_;
};

// Flipping the other bits of negative floats makes them compare as integers, NaNs outermost. Unlike
// a comparison of floats, that is vectorized.
[[gnu::noinline]] std::pair<float, float> range_of(Elements<float> numbers, int64_t count) {
  const auto flipped = [](std::int32_t x) { return x ^ (x >> 31 & INT32_MAX); };
  const auto scan = [=] {
    std::int32_t low = INT32_MAX, high = INT32_MIN;
    for (int64_t i = 0; i < count; ++i) {
      low = std::min(low, flipped(std::bit_cast<std::int32_t>(numbers[i])));
      high = std::max(high, flipped(std::bit_cast<std::int32_t>(numbers[i])));
    }
    return std::pair(std::bit_cast<float>(flipped(low)), std::bit_cast<float>(flipped(high)));
  };
  return count >= 32 ? vectorized(scan) : scan();
}

// Folds the terms of each row from left to right.
template <class T, class Combine, class Term>
Tensor fold_rows(const Reduced& rows, T start, Combine combine, Term term) {
  Tensor result = Tensor::allocate(dtype_of<T>, rows.shape);
  T* totals = result.writable<T>();
  std::fill_n(totals, result.size(), start);
  NumberReader<T> reader(rows.x);
  for (const T* end = totals + result.size(); totals != end; totals += rows.inner) {
    for (int64_t done = 0; done < rows.length * rows.inner;) {
      if (rows.inner > 1) {
        T* __restrict to = totals + done % rows.inner;
        const auto [numbers, count] = reader.next(totals + rows.inner - to);
        for (int64_t i = 0; i < count; ++i) to[i] = combine(to[i], term(numbers[i]));
        done += count;
        continue;
      }
      const auto [numbers, count] = reader.next(rows.length - done);
      *totals = fold(numbers, count, *totals, combine, term);
      done += count;
    }
  }
  return result;
}

// In the operand's sum_type.
template <class Term>
Tensor sum_rows(const Reduced& rows, Term term) {
  const DType type = rows.x.dtype();
  require(is_number(type));
  // Each addition waits for the one before, unless a long row is summed in many lanes. For f64 that
  // would show in the result.
  constexpr int64_t lanes = 256;
  if (rows.inner > 1 || rows.length < lanes * lanes || rows.length % lanes != 0 ||
      type == DType::f64)
    return with_sum_type(type, [&]<class T>(T) { return fold_rows(rows, T{}, sum_of, term); });
  Reduced columns = rows, totals = rows;
  columns.shape = {rows.outer, lanes};
  columns.length /= lanes;
  columns.inner = totals.length = lanes;
  totals.x = sum_rows(columns, term);
  return sum_rows(totals, itself);
}

constexpr auto square_of = [](auto x) { return product_of(x, x); };
double unchanged(double x) { return x; }

// Only floats can have a `finish`.
template <const auto& term, double (*finish)(double) = unchanged>
Tensor reduce_sum(const Evaluation& call) {
  const Reduced rows(call);
  Tensor sums = sum_rows(rows, term);
  if (sums.dtype() == DType::f64) {
    for (double& sum : std::span(sums.writable<double>(), sums.size())) sum = finish(sum);
  } else {
    require(finish == unchanged);
  }
  return converted(sums, rows.x.dtype());
}

Tensor reduce_mean(const Evaluation& call) {
  const Reduced rows(call);
  Tensor sums = sum_rows(rows, itself);
  // The spec leaves the mean of nothing open. Outside a model, NaN says just that.
  require(rows.length > 0 || (!call.is_folding() && sums.dtype() == DType::f64));
  with_sum_type(rows.x.dtype(), [&]<class T>(T) {
    for (T& sum : std::span(sums.writable<T>(), sums.size())) sum /= static_cast<T>(rows.length);
  });
  return converted(sums, rows.x.dtype());
}

Tensor reduce_product(const Evaluation& call) {
  const Reduced rows(call);
  const DType type = rows.x.dtype();
  require(is_number(type));
  return converted(
      with_sum_type(type, [&]<class T>(T) { return fold_rows(rows, T{1}, product_of, itself); }),
      type);
}

// The maximum or minimum of no elements.
Tensor extreme_of_nothing(DType type, bool is_max) {
  if (type == DType::boolean) return scalar_of(type, is_max ? 0 : 1);
  if (is_real(type)) return scalar_of(type, is_max ? -HUGE_VAL : HUGE_VAL);
  const uint64_t lowest = is_signed(type) ? uint64_t{1} << (bit_width(type) - 1) : 0;
  Tensor result = Tensor::allocate(type, {});
  result.set_integer(0, static_cast<int64_t>(is_max ? lowest : lowest - 1));
  return result;
}

// The least and the greatest f32 of each row. One pass finds both, and whoever asks a recipe for
// one mostly asks for the other next.
Tensor row_extreme(const Reduced& rows, bool is_max) {
  const Recipe* recipe = Recipe::of(rows.x);
  if (recipe != nullptr) {
    const Recipe::Extremes kept = recipe->exchange({});
    if (kept.row_length == rows.length && kept.is_max == is_max)
      return kept.values.reshaped(rows.shape);
  }
  Tensor lows = Tensor::allocate(DType::f32, rows.shape);
  Tensor highs = Tensor::allocate(DType::f32, rows.shape);
  float *low = lows.writable<float>(), *high = highs.writable<float>();
  NumberReader<float> reader(rows.outer == 1 ? in_any_order(rows.x) : rows.x);
  for (int64_t row = 0; row < rows.outer; ++row) {
    low[row] = HUGE_VALF;
    high[row] = -HUGE_VALF;
    for (int64_t done = 0; done < rows.length;) {
      const auto [numbers, count] = reader.next(rows.length - done);
      const auto [least, most] = range_of(numbers, count);
      low[row] = smaller_of(low[row], smaller_of(least, most));
      high[row] = larger_of(high[row], larger_of(least, most));
      done += count;
    }
  }
  if (recipe != nullptr) recipe->exchange({rows.length, !is_max, is_max ? lows : highs});
  return is_max ? highs : lows;
}

template <const auto& choose>
Tensor reduce_extreme(const Evaluation& call) {
  Reduced rows(call);
  const DType type = rows.x.dtype();
  require(is_arithmetic(type));
  const bool is_max = choose(0, 1) == 1;
  if (wide_type(type) == DType::f32 && rows.inner == 1)
    return converted(row_extreme(rows, is_max), type);
  if (rows.outer * rows.inner == 1) rows.x = in_any_order(rows.x);
  const Tensor start = converted(extreme_of_nothing(type, is_max), wide_type(type));
  const auto run = [&]<class T>(T) {
    return fold_rows(rows, start.elements<T>()[0], choose, itself);
  };
  return converted(start.dtype() == DType::f32 ? run(float{}) : with_sum_type(type, run), type);
}

Tensor reduce_log_sum_exp(const Evaluation& call) {
  const DType type = call.real_input(0).dtype();
  const Reduced reduced(call);
  const Rows rows(reduced.x.reshaped(Ints{reduced.outer, reduced.length, reduced.inner}), 1);
  Tensor result = Tensor::allocate(DType::f64, reduced.shape);
  for (int64_t i = 0; i < rows.count; ++i) {
    const Elements<double> row = rows.row<double>(i);
    const double top = fold(row, rows.length, -HUGE_VAL, larger_of, itself);
    const double sum =
        fold(row, rows.length, 0.0, sum_of, [top](double x) { return std::exp(x - top); });
    result.writable<double>()[i] = std::isfinite(top) ? top + std::log(sum) : top;
  }
  return converted(result, type);
}

constexpr Implementation table[] = {
    {"ReduceSum", infer_followed_reduce<&DimTable::add>, reduce_sum<itself>},
    {"ReduceProd", infer_followed_reduce<&DimTable::mul>, reduce_product},
    {"ReduceMin", infer_followed_reduce<&DimTable::min>, reduce_extreme<smaller_of>},
    {"ReduceMax", infer_followed_reduce<&DimTable::max>, reduce_extreme<larger_of>},
    {"ReduceMean", infer_reduce, reduce_mean},
    {"ReduceL1", infer_reduce, reduce_sum<magnitude_of>},
    {"ReduceL2", infer_reduce, reduce_sum<square_of, ::sqrt>},
    {"ReduceSumSquare", infer_reduce, reduce_sum<square_of>},
    {"ReduceLogSum", infer_reduce, reduce_sum<itself, ::log>},
    {"ReduceLogSumExp", infer_reduce, reduce_log_sum_exp},
};

}  // namespace

constexpr Table reduction_ops = table;

}  // namespace graft::onnx::ops
