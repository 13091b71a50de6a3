// Operators that make a tensor from a few numbers.
#include <cmath>

#include "onnx/kernels/map.hpp"
#include "onnx/kernels/strided.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
namespace {

Tensor constant(const Context& context) {
  if (const auto* tensor = context.find<Tensor>("value")) return *tensor;
  if (const auto* numbers = context.find<Shape>("value_ints")) return Tensor::integers(*numbers);
  if (const auto* number = context.find<int64_t>("value_int"))
    return Tensor::integers({number, 1}).reshaped({});
  if (const auto* number = context.find<double>("value_float"))
    return scalar_of(DType::f32, *number);
  const auto numbers = context.get<std::span<const double>>("value_floats");
  Tensor result = Tensor::allocate(DType::f32, Ints{std::ssize(numbers)});
  convert(DType::f64, std::as_bytes(numbers).data(), DType::f32, result.writable(), result.size());
  return result;
}

Tensor constant_of_shape(const Context& context) {
  const auto* given = context.find<Tensor>("value");
  const Tensor value = given != nullptr ? *given : scalar_of(DType::f32, 0);
  require(value.size() == 1);
  const Ints shape = context.list(0);
  context.reserve(value.dtype(), shape);
  return expanded(value.reshaped({}), shape);
}

Tensor integer_range(const Context& context, int64_t start, int64_t limit, int64_t step) {
  require(step != 0);
  int64_t count = 0;
  if (step > 0 ? start < limit : start > limit) {
    const uint64_t span = wrapping(std::max(start, limit)) - wrapping(std::min(start, limit));
    count = static_cast<int64_t>((span - 1) / wrapping(magnitude_of(step)) + 1);
  }
  context.reserve(context.input(0).dtype(), Ints{count});
  Tensor result = Tensor::allocate(DType::i64, Ints{count});
  for (int64_t i = 0; i < count; ++i)
    result.writable<int64_t>()[i] = sum_of(start, product_of(i, step));
  return result;
}

Tensor real_range(const Context& context, double start, double limit, double step) {
  const DType type = context.input(0).dtype();
  const double count = std::max(std::ceil((limit - start) / step), 0.0);
  // The spec does not say in which precision the count is found, so it must not matter.
  require(count == std::max(std::ceil(round_to(type, limit - start) / step), 0.0));
  require(std::isfinite(step) && step != 0 && count < 0x1p53);
  const Ints shape{static_cast<int64_t>(count)};
  context.reserve(type, shape);
  Tensor result = Tensor::allocate(DType::f64, shape);
  for (int64_t i = 0; i < shape[0]; ++i)
    result.writable<double>()[i] = start + static_cast<double>(i) * step;
  return result;
}

Tensor range(const Context& context) {
  const Tensor& start = context.input(0);
  const DType type = start.dtype();
  const Tensor& limit = context.input(1, type);
  const Tensor& step = context.input(2, type);
  require(is_number(type) && is_signed(type) && start.size() == 1 && limit.size() == 1 &&
          step.size() == 1);
  return converted(
      is_real(type) ? real_range(context, start.real(0), limit.real(0), step.real(0))
                    : integer_range(context, start.integer(0), limit.integer(0), step.integer(0)),
      type);
}

Tensor eye_like(const Context& context) {
  const Tensor& x = context.input(0);
  const DType type = context.dtype("dtype", x.dtype());
  require(x.rank() == 2 && is_arithmetic(type));
  const int64_t rows = x.shape()[0], columns = x.shape()[1];
  const int64_t shift = std::clamp(context.integer("k", 0), -rows, columns);
  Tensor result = context.zeros(type, x.shape());
  for (int64_t row = std::max<int64_t>(-shift, 0); row < rows && row + shift < columns; ++row) {
    result.set_integer(row * columns + row + shift, 1);
  }
  return result;
}

Tensor one_hot(const Context& context) {
  const Tensor indices = converted(context.input(0), DType::i64);
  const Tensor depths = converted(context.input(1), DType::i64);
  const Tensor& values = context.input(2);
  require(depths.size() == 1 && values.size() == 2 && depths.integer(0) > 0);
  const int64_t depth = depths.integer(0);
  const int64_t axis = context.axis(-1, indices.rank() + 1);
  Ints shape(indices.shape());
  shape.insert(shape.begin() + axis, depth);
  const int64_t width = width_of(values.dtype());
  Tensor result = context.allocate(values.dtype(), shape);
  copy_run(result.writable(), values.data(), 0, result.size(), width);
  const int64_t inner = AroundAxis(shape, axis).inner;
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int64_t index = indices.integer(i);
    require(index >= 0 || !context.is_before(11));
    if (index < -depth || index >= depth) continue;
    const int64_t at = (i / inner * depth + wrapped(index, depth)) * inner + i % inner;
    std::memcpy(result.writable() + at * width, values.data() + width, width);
  }
  return result;
}

constexpr Kernel all[] = {
    {"Constant", constant}, {"ConstantOfShape", constant_of_shape},
    {"EyeLike", eye_like},  {"OneHot", one_hot},
    {"Range", range},
};

}  // namespace

constexpr Table generator_kernels = sorted(all);

}  // namespace graft::onnx::kernels
