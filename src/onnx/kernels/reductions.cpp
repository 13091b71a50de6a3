// Reductions, and the operators that run along one axis and keep the shape.
#include <bit>
#include <cmath>

#include "onnx/kernels/rows.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
namespace {

enum class Reduction : std::uint8_t {
  sum,
  mean,
  product,
  max,
  min,
  l1,
  l2,
  squares,
  log_sum,
  log_sum_exp
};

double largest(Elements<double> row, int64_t length) {
  return fold(row, length, -HUGE_VAL, larger_of, itself);
}

double sum_of_exps(Elements<double> row, int64_t length, double shift) {
  return fold(row, length, 0.0, sum_of, [shift](double x) { return std::exp(x - shift); });
}

double reduce_reals(Reduction kind, Elements<double> row, int64_t length) {
  using enum Reduction;
  if (kind == log_sum) return std::log(fold(row, length, 0.0, sum_of, itself));
  if (kind == l2) return std::sqrt(fold(row, length, 0.0, sum_of, [](double x) { return x * x; }));
  const double top = largest(row, length);
  return std::isfinite(top) ? top + std::log(sum_of_exps(row, length, top)) : top;
}

template <class T>
T reduce_row(Reduction kind, Elements<T> row, int64_t length) {
  switch (kind) {
    case Reduction::sum:
      return fold(row, length, T{}, sum_of, itself);
    case Reduction::mean:
      require(length > 0);
      return fold(row, length, T{}, sum_of, itself) / static_cast<T>(length);
    case Reduction::product:
      return fold(row, length, T{1}, product_of, itself);
    case Reduction::max:
      return fold(row, length, row[0], larger_of, itself);
    case Reduction::min:
      return fold(row, length, row[0], smaller_of, itself);
    case Reduction::l1:
      return fold(row, length, T{}, sum_of, magnitude_of);
    case Reduction::squares:
      return fold(row, length, T{}, sum_of, [](T x) { return product_of(x, x); });
    default:
      if constexpr (std::is_floating_point_v<T>) return reduce_reals(kind, row, length);
      decline();
  }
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

// Rules ask for the range of whole weights, so this one case is worth a loop that is vectorized.
// Flipping the other bits of negative floats makes them compare as integers, NaNs outermost.
float extreme_of(Elements<std::int32_t> bits, int64_t count, bool is_max) {
  const auto flipped = [](std::int32_t x) { return x ^ (x >> 31 & INT32_MAX); };
  std::int32_t low = INT32_MAX, high = INT32_MIN;
  for (int64_t i = 0; i < count; ++i) {
    low = std::min(low, flipped(bits[i]));
    high = std::max(high, flipped(bits[i]));
  }
  const auto least = std::bit_cast<float>(flipped(low)), most = std::bit_cast<float>(flipped(high));
  return is_max ? larger_of(least, most) : smaller_of(least, most);
}

Tensor reduce(const Context& context, Reduction kind) {
  const Tensor& x = context.input(0);
  const bool is_extreme = kind == Reduction::max || kind == Reduction::min;
  require(is_extreme ? is_arithmetic(x.dtype()) : is_number(x.dtype()));
  const Ints axes = context.has(1) ? context.list(1) : Ints();
  const bool takes_all = axes.empty() && !context.flag("noop_with_empty_axes");
  const Ints flags = takes_all ? Ints(x.rank(), 1) : axis_flags(axes, x.rank());
  const bool keeps_axes = context.flag("keepdims", true);
  Ints shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (flags[axis] == 0 || keeps_axes) shape.push_back(flags[axis] == 0 ? x.shape()[axis] : 1);
  }
  context.reserve(x.dtype(), shape);
  if (is_extreme && x.dtype() == DType::f32 && x.size() > 0 && product(shape) == 1) {
    const float extreme = extreme_of(x.elements<std::int32_t>(), x.size(), kind == Reduction::max);
    return scalar_of(DType::f32, extreme).reshaped(shape);
  }
  const Rows rows(x, flags);
  if (is_extreme && rows.length == 0)
    return expanded(extreme_of_nothing(x.dtype(), kind == Reduction::max), shape);
  Tensor result = Tensor::allocate(rows.numbers.dtype(), shape);
  with_sum_type(x.dtype(), [&]<class T>(T) {
    for (int64_t i = 0; i < rows.count; ++i)
      result.writable<T>()[i] = reduce_row(kind, rows.row<T>(i), rows.length);
  });
  return converted(result, x.dtype());
}

template <Reduction kind>
Tensor reduction(const Context& context) {
  return reduce(context, kind);
}

template <class T>
void accumulate_row(Elements<T> row, int64_t length, T* to, bool multiplies, bool is_exclusive,
                    bool is_reversed) {
  T total = multiplies ? 1 : 0;
  for (int64_t step = 0; step < length; ++step) {
    const int64_t i = is_reversed ? length - 1 - step : step;
    const T next = multiplies ? product_of(total, row[i]) : sum_of(total, row[i]);
    to[i] = is_exclusive ? total : next;
    total = next;
  }
}

Tensor accumulate(const Context& context, bool multiplies) {
  const Tensor& x = context.input(0);
  require(is_number(x.dtype()));
  const int64_t axis = wrapped(context.scalar(1), x.rank());
  const bool is_exclusive = context.flag("exclusive"), is_reversed = context.flag("reverse");
  const Rows rows(x, axis);
  Tensor result = Tensor::allocate(rows.numbers.dtype(), rows.numbers.shape());
  with_sum_type(x.dtype(), [&]<class T>(T) {
    for (int64_t i = 0; i < rows.count; ++i) {
      accumulate_row(rows.row<T>(i), rows.length, result.writable<T>() + i * rows.length,
                     multiplies, is_exclusive, is_reversed);
    }
  });
  return moved_axis(converted(result, x.dtype()), x.rank() - 1, axis);
}
Tensor running_sum(const Context& context) { return accumulate(context, false); }
Tensor running_product(const Context& context) { return accumulate(context, true); }

void softmax_row(Elements<double> row, int64_t length, double top, double* to) {
  const double total = sum_of_exps(row, length, top);
  for (int64_t i = 0; i < length; ++i) to[i] = std::exp(row[i] - top) / total;
}

void log_softmax_row(Elements<double> row, int64_t length, double top, double* to) {
  const double log_total = std::log(sum_of_exps(row, length, top));
  for (int64_t i = 0; i < length; ++i) to[i] = row[i] - top - log_total;
}

void hardmax_row(Elements<double> row, int64_t length, double top, double* to) {
  require(!std::isnan(top));
  bool is_found = false;
  for (int64_t i = 0; i < length; ++i) {
    to[i] = !is_found && row[i] == top ? 1 : 0;
    is_found |= row[i] == top;
  }
}

Tensor normalize(const Context& context, decltype(softmax_row) normalize_row) {
  const Tensor& given = context.real_input(0);
  const bool flattens = context.is_before(13);
  int64_t axis = context.axis(flattens ? 1 : -1, given.rank());
  Tensor x = given;
  if (flattens) {
    x = x.reshaped(Ints{product(x.shape().first(axis)), product(x.shape().subspan(axis))});
    axis = 1;
  }
  const Rows rows(x, axis);
  Tensor result = Tensor::allocate(DType::f64, rows.numbers.shape());
  for (int64_t i = 0; i < rows.count; ++i) {
    const auto row = rows.row<double>(i);
    normalize_row(row, rows.length, largest(row, rows.length),
                  result.writable<double>() + i * rows.length);
  }
  return moved_axis(converted(result, x.dtype()), x.rank() - 1, axis).reshaped(given.shape());
}
Tensor softmax(const Context& context) { return normalize(context, softmax_row); }
Tensor log_softmax(const Context& context) { return normalize(context, log_softmax_row); }
Tensor hardmax(const Context& context) { return normalize(context, hardmax_row); }

constexpr Kernel all[] = {
    {"CumProd", running_product},
    {"CumSum", running_sum},
    {"Hardmax", hardmax},
    {"LogSoftmax", log_softmax},
    {"ReduceL1", reduction<Reduction::l1>},
    {"ReduceL2", reduction<Reduction::l2>},
    {"ReduceLogSum", reduction<Reduction::log_sum>},
    {"ReduceLogSumExp", reduction<Reduction::log_sum_exp>},
    {"ReduceMax", reduction<Reduction::max>},
    {"ReduceMean", reduction<Reduction::mean>},
    {"ReduceMin", reduction<Reduction::min>},
    {"ReduceProd", reduction<Reduction::product>},
    {"ReduceSum", reduction<Reduction::sum>},
    {"ReduceSumSquare", reduction<Reduction::squares>},
    {"Softmax", softmax},
};

}  // namespace

constexpr Table reduction_kernels = sorted(all);

}  // namespace graft::onnx::kernels
