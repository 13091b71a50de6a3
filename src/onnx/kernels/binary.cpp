// Elementwise operators that broadcast several operands.
#include <cmath>
#include <functional>
#include <limits>

#include "onnx/kernels/map.hpp"
#include "onnx/kernels/strided.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {

namespace {

template <class T>
void require_divisible([[maybe_unused]] T a, [[maybe_unused]] T b) {
  if constexpr (std::is_integral_v<T>) require(b != 0);
  if constexpr (std::is_same_v<T, int64_t>) require(b != -1 || a != std::numeric_limits<T>::min());
}

}  // namespace

constexpr Elementwise add = elementwise<numbers>(sum_of);
constexpr Elementwise multiply = elementwise<numbers>(product_of);
constexpr Elementwise subtract = elementwise<numbers>(
    []<class T>(T a, T b) { return static_cast<T>(wrapping(a) - wrapping(b)); });
constexpr Elementwise divide = elementwise<numbers>([](auto a, auto b) {
  require_divisible(a, b);
  return a / b;
});

namespace {

constexpr auto truncated_remainder = elementwise<integers | reals_in_f64>([]<class T>(T a, T b) {
  require_divisible(a, b);
  if constexpr (std::is_integral_v<T>) {
    return a % b;
  } else {
    return std::fmod(a, b);
  }
});
constexpr auto floored_remainder = elementwise<integers>([](auto a, auto b) {
  require_divisible(a, b);
  const auto rest = a % b;
  return rest != 0 && is_negative(rest) != is_negative(b) ? rest + b : rest;
});
constexpr auto maximum = elementwise<numbers>(larger_of);
constexpr auto minimum = elementwise<numbers>(smaller_of);
constexpr auto leak = elementwise<numbers>(
    [](auto x, auto slope) { return is_negative(x) ? product_of(x, slope) : x; });

constexpr auto equal = elementwise<numbers | bools>(std::equal_to<>());
constexpr auto less = elementwise<numbers>(std::less<>());
constexpr auto less_or_equal = elementwise<numbers>(std::less_equal<>());
constexpr auto logical_and = elementwise<bools>(std::logical_and<>());
constexpr auto logical_or = elementwise<bools>(std::logical_or<>());
constexpr auto logical_xor = elementwise<bools>(std::not_equal_to<>());
constexpr auto bitwise_and = elementwise<integers>(std::bit_and<>());
constexpr auto bitwise_or = elementwise<integers>(std::bit_or<>());
constexpr auto bitwise_xor = elementwise<integers>(std::bit_xor<>());
constexpr auto shift_left = elementwise<integers>([](auto a, auto b) { return wrapping(a) << b; });
constexpr auto shift_right = elementwise<integers>([](auto a, auto b) { return wrapping(a) >> b; });

template <const Elementwise& op, size_t left = 0>
Tensor binary(const Context& context) {
  // Before opset 7, an axis lined the operands up otherwise than NumPy does.
  require(!context.is_before(7) || !context.has("axis"));
  return op(context, context.input(left), context.input(1 - left));
}

template <const Elementwise& op>
Tensor variadic(const Context& context) {
  Tensor result = context.input(0);
  for (size_t i = 1; i < context.input_count(); ++i) result = op(context, result, context.input(i));
  return result;
}

// In the wide type, so that f16 rounds once and a mean does not overflow on the way.
Tensor sum_over(const Context& context, size_t divisor) {
  const DType type = context.real_input(0).dtype();
  const DType wide = wide_type(type);
  Tensor sum = converted(context.input(0), wide);
  for (size_t i = 1; i < context.input_count(); ++i) {
    sum = add(context, sum, converted(context.input(i, type), wide));
  }
  if (divisor > 1) sum = divide(context, sum, scalar_of(wide, static_cast<double>(divisor)));
  return converted(sum, type);
}
Tensor sum(const Context& context) { return sum_over(context, 1); }
Tensor mean(const Context& context) { return sum_over(context, context.input_count()); }

Tensor modulo(const Context& context) {
  return context.flag("fmod") ? binary<truncated_remainder>(context)
                              : binary<floored_remainder>(context);
}

Tensor power(const Context& context) {
  constexpr auto real_power = [](double base, double exponent) { return std::pow(base, exponent); };
  // Runtimes disagree on negative powers of integers, and on results that f64 cannot hold exactly.
  constexpr auto integer_power = [](double base, double exponent) {
    const double result = std::pow(base, exponent);
    require(exponent >= 0 && exponent < 0x1p53 && std::abs(result) < 0x1p53);
    return result;
  };
  const Tensor& base = context.input(0);
  const Tensor& exponent = context.input(1);
  require(is_number(base.dtype()) && is_number(exponent.dtype()) && !context.has("axis"));
  const Loop loop = is_real(base.dtype()) ? loop_of<decltype(real_power), double>()
                                          : loop_of<decltype(integer_power), double>();
  return map(context, loop, {{base, DType::f64}, {exponent, DType::f64}}, base.dtype());
}

Tensor bit_shift(const Context& context) {
  const Tensor& distances = context.input(1);
  require(is_number(distances.dtype()) && !is_signed(distances.dtype()));
  const uint64_t bits = bit_width(distances.dtype());
  for (int64_t i = 0; i < distances.size(); ++i) require(wrapping(distances.integer(i)) < bits);
  const std::string_view direction = context.text("direction", "");
  require(direction == "LEFT" || direction == "RIGHT");
  return direction == "LEFT" ? binary<shift_left>(context) : binary<shift_right>(context);
}

Tensor prelu(const Context& context) {
  Tensor result = binary<leak>(context);
  require(same(result.shape(), context.input(0).shape()));
  return result;
}

double largest_finite(DType type) {
  if (type == DType::f16) return 65504;
  if (type == DType::bf16) return 0x1.FEp127;
  return type == DType::f32 ? std::numeric_limits<float>::max()
                            : std::numeric_limits<double>::max();
}

Tensor clip(const Context& context) {
  Tensor result = context.input(0);
  const DType type = result.dtype();
  const auto limit = [&](const Elementwise& op, size_t index, double sign) {
    if (context.has(index)) {
      require(context.input(index).size() == 1);
      // A bound that was an attribute may still be f32.
      const Tensor& bound =
          context.is_before(11) ? context.input(index) : context.input(index, type);
      result = op(context, result, converted(bound.reshaped({}), type));
    } else if (is_real(type)) {
      const double bound = largest_finite(context.is_before(11) ? DType::f32 : type);
      result = op(context, result, scalar_of(type, sign * bound));
    }
  };
  limit(maximum, 1, -1);
  limit(minimum, 2, 1);
  return result;
}

template <class T>
void choose_each(const std::byte* const* operands, std::byte* results, int64_t count) {
  const Elements<std::uint8_t> condition(operands[0]);
  const Elements<T> a(operands[1]), b(operands[2]);
  T* __restrict out = reinterpret_cast<T*>(results);
  for (int64_t i = 0; i < count; ++i) out[i] = condition[i] != 0 ? a[i] : b[i];
}

Tensor where(const Context& context) {
  const Tensor& condition = context.input(0, DType::boolean);
  const DType type = context.input(1).dtype();
  const Loop loop{with_width(width_of(type), []<class T>(T) { return &choose_each<T>; }), type};
  return map(
      context, loop,
      {{condition, DType::boolean}, {context.input(1), type}, {context.input(2, type), type}},
      type);
}

constexpr Kernel all[] = {
    {"Add", binary<add>},
    {"And", binary<logical_and>},
    {"BitShift", bit_shift},
    {"BitwiseAnd", binary<bitwise_and>},
    {"BitwiseOr", binary<bitwise_or>},
    {"BitwiseXor", binary<bitwise_xor>},
    {"Clip", clip},
    {"Div", binary<divide>},
    {"Equal", binary<equal>},
    {"Greater", binary<less, 1>},
    {"GreaterOrEqual", binary<less_or_equal, 1>},
    {"Less", binary<less>},
    {"LessOrEqual", binary<less_or_equal>},
    {"Max", variadic<maximum>},
    {"Mean", mean},
    {"Min", variadic<minimum>},
    {"Mod", modulo},
    {"Mul", binary<multiply>},
    {"Or", binary<logical_or>},
    {"PRelu", prelu, 7},
    {"Pow", power},
    {"Sub", binary<subtract>},
    {"Sum", sum},
    {"Where", where},
    {"Xor", binary<logical_xor>},
};

}  // namespace

constexpr Table binary_kernels = sorted(all);

}  // namespace graft::onnx::kernels
