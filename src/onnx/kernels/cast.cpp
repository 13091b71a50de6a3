// Operators that change the element type, quantization included.
#include <cmath>

#include "onnx/kernels/map.hpp"
#include "onnx/kernels/small_types.hpp"
#include "onnx/kernels/strided.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
namespace {

Tensor cast_to(const Context& context, const Tensor& x, DType type) {
  if (x.dtype() == type) return x;
  context.reserve(type, x.shape());
  if (!is_small(type)) return converted(unpacked(x), type);
  require(is_arithmetic(x.dtype()) || is_small(x.dtype()));
  return packed(context, unpacked(x), type);
}

Tensor cast(const Context& context) {
  return cast_to(context, context.input(0), context.dtype("to"));
}

Tensor cast_like(const Context& context) {
  return cast_to(context, context.input(0), context.input(1).dtype());
}

Tensor bit_cast(const Context& context) {
  const Tensor& x = context.input(0);
  const DType type = context.dtype("to");
  require(bit_width(type) == bit_width(x.dtype()));
  Tensor result = context.allocate(type, x.shape());
  std::memcpy(result.writable(), x.data(), x.byte_size());
  return result;
}

// A scale or zero point for the whole tensor, an axis or each block, made to broadcast to `shape`.
Tensor spread(const Context& context, const Tensor& parameter, Shape shape) {
  const int64_t block = context.integer("block_size", 0);
  if (parameter.size() == 1 && parameter.rank() <= 1) return parameter.reshaped({});
  const int64_t axis = context.axis(1, std::ssize(shape));
  if (block == 0) {
    require(parameter.rank() == 1 && parameter.size() == shape[axis]);
    Ints along(shape.size(), 1);
    along[axis] = shape[axis];
    return parameter.reshaped(along);
  }
  require(block > 0);
  Ints blocks(shape), positions(shape[axis]);
  blocks[axis] = divide_up(shape[axis], block);
  require(same(blocks, parameter.shape()));
  for (int64_t i = 0; i < shape[axis]; ++i) positions[i] = i / block;
  return taken(context, parameter, axis, positions);
}

Tensor zero_point(const Context& context, Shape shape) {
  if (!context.has(2)) return scalar_of(DType::f64, 0);
  return spread(context, unpacked(context.input(2)), shape);
}

Tensor quantize(const Context& context) {
  const Tensor& x = context.input(0);
  const Tensor scale = spread(context, unpacked(context.input(1)), x.shape());
  DType type = context.has(2) ? context.input(2).dtype() : DType::u8;
  if (context.integer("output_dtype", 0) != 0) type = context.dtype("output_dtype");
  require(!context.has(2) || context.input(2).dtype() == type);
  const DType precision =
      context.integer("precision", 0) != 0 ? context.dtype("precision") : scale.dtype();
  require(is_real(precision) && bit_width(type) <= 16);
  context.reserve(type, x.shape());

  const Tensor ratios = divide(context, converted(x, precision), converted(scale, precision));
  const Tensor zeros = expanded(zero_point(context, x.shape()), x.shape());
  require(is_arithmetic(zeros.dtype()));
  const bool is_integer = category(type) == Category::integer;
  require(is_integer || is_small(type));
  const double count = std::ldexp(1.0, bit_width(type));
  const double lowest = is_signed(type) ? -count / 2 : 0;
  Tensor levels = Tensor::allocate(DType::f32, x.shape());
  for (int64_t i = 0; i < x.size(); ++i) {
    double level = is_integer ? std::nearbyint(ratios.real(i)) : ratios.real(i);
    if (const double zero = zeros.real(i); zero != 0) level += zero;
    if (is_integer) level = std::clamp(level, lowest, lowest + count - 1);
    levels.writable<float>()[i] = static_cast<float>(level);
  }
  return cast_to(context, levels, type);
}

Tensor dequantize(const Context& context) {
  const Tensor& x = context.input(0);
  require(!context.has(2) || context.input(2).dtype() == x.dtype());
  const DType type = context.integer("output_dtype", 0) != 0 ? context.dtype("output_dtype")
                                                             : context.input(1).dtype();
  require(is_real(type));
  const auto wide = [](const Tensor& tensor) { return converted(unpacked(tensor), DType::f32); };
  const Tensor levels = subtract(context, wide(x), wide(zero_point(context, x.shape())));
  return converted(multiply(context, levels, spread(context, wide(context.input(1)), x.shape())),
                   type);
}

constexpr Kernel all[] = {
    {"BitCast", bit_cast},
    {"Cast", cast, 6},
    {"CastLike", cast_like},
    {.name = "DequantizeLinear", .run = dequantize, .dequantizes = true},
    {"QuantizeLinear", quantize},
};

}  // namespace

constexpr Table cast_kernels = sorted(all);

}  // namespace graft::onnx::kernels
