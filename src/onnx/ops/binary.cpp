// Elementwise operators that broadcast several operands.
#include <cmath>
#include <functional>
#include <limits>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/elements.hpp"
#include "onnx/ops/support/map.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

using Combine = Dim (*)(const Inference&, Dim, Dim);

DimList broadcast_operands(const Inference& call) {
  DimList shape = call.shape(0);
  // Before opset 7, the second operand was aligned with the first by attributes.
  if (!call.attributes().empty() && call.integer("broadcast", 0) != 0) return shape;
  for (size_t i = 1; i < call.operand_count(); ++i) shape = call.broadcast(shape, call.shape(i));
  return shape;
}

void infer_broadcast(Inference& call) {
  call.set(0, call.dtype(call.dtype(0) != DType::unknown ? 0 : 1), broadcast_operands(call));
}

void combine_elements(Inference& call, Combine combine) {
  if (!call.type(0).elements || call.integer("broadcast", 0) != 0) return;
  call.follow([&](const Ints& index) {
    Dim result = element_at(call.type(0), index);
    for (size_t i = 1; i < call.operand_count(); ++i) {
      result = combine(call, result, element_at(call.type(i), index));
    }
    return result;
  });
}

template <Combine combine>
void infer_arithmetic(Inference& call) {
  infer_broadcast(call);
  combine_elements(call, combine);
}

template <Combine combine>
void infer_comparison(Inference& call) {
  call.set(0, DType::boolean, broadcast_operands(call));
  combine_elements(call, combine);
}

template <Combine combine>
void infer_connective(Inference& call) {
  call.set(0, DType::boolean, broadcast_operands(call));
  if (!call.type(0).elements && !call.type(1).elements) return;
  call.follow([&](const Ints& index) {
    return combine(call, element_at(call.type(0), index), element_at(call.type(1), index));
  });
}

void infer_where(Inference& call) {
  call.set(0, call.dtype(call.dtype(1) != DType::unknown ? 1 : 2), broadcast_operands(call));
  if (!call.type(1).elements && !call.type(2).elements) return;
  call.follow([&](const Ints& index) {
    const Dim condition = element_at(call.type(0), index);
    const Dim yes = element_at(call.type(1), index);
    const Dim no = element_at(call.type(2), index);
    if (condition.is_fixed()) return condition == 0 ? no : yes;
    return yes == no ? yes : Dim();
  });
}

void infer_clip(Inference& call) {
  call.set_like(0, 0);
  if (!call.type(0).elements) return;
  call.follow([&](const Ints& index) {
    Dim element = element_at(call.type(0), index);
    if (call.has(1)) element = call.dims.max(element, call.item(1));
    return call.has(2) ? call.dims.min(element, call.item(2)) : element;
  });
}

void infer_prelu(Inference& call) {
  call.set_like(0, 0);
  if (!call.is_before(7)) call.broadcast(call.shape(0), call.shape(1));
}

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
constexpr Elementwise divide = elementwise<some_integers | reals>([](auto a, auto b) {
  require_divisible(a, b);
  return a / b;
});

constexpr Elementwise maximum = elementwise<numbers>(larger_of);
constexpr Elementwise minimum = elementwise<numbers>(smaller_of);

namespace {

constexpr auto truncated_remainder =
    elementwise<some_integers | reals_in_f64>([]<class T>(T a, T b) {
      require_divisible(a, b);
      if constexpr (std::is_integral_v<T>) {
        return a % b;
      } else {
        return std::fmod(a, b);
      }
    });
constexpr auto floored_remainder = elementwise<some_integers>([](auto a, auto b) {
  require_divisible(a, b);
  const auto rest = a % b;
  return rest != 0 && is_negative(rest) != is_negative(b) ? rest + b : rest;
});

constexpr auto leak = elementwise<numbers>(
    [](auto x, auto slope) { return is_negative(x) ? product_of(x, slope) : x; });

constexpr auto equal = elementwise<numbers | bools>(std::equal_to<>());
constexpr auto less = elementwise<numbers>(std::less<>());
constexpr auto less_or_equal = elementwise<numbers>(std::less_equal<>());
constexpr auto logical_and = elementwise<bools>(std::bit_and<bool>());
constexpr auto logical_or = elementwise<bools>(std::bit_or<bool>());
constexpr auto logical_xor = elementwise<bools>(std::not_equal_to<>());
constexpr auto bitwise_and = elementwise<integers>(std::bit_and<>());
constexpr auto bitwise_or = elementwise<integers>(std::bit_or<>());
constexpr auto bitwise_xor = elementwise<integers>(std::bit_xor<>());
constexpr auto shift_left = elementwise<integers>([](auto a, auto b) { return wrapping(a) << b; });
constexpr auto shift_right = elementwise<integers>([](auto a, auto b) { return wrapping(a) >> b; });

template <const Elementwise& op, size_t left = 0>
Tensor binary(const Evaluation& call) {
  // Before opset 7, an axis lined the operands up otherwise than NumPy does.
  require(!call.is_before(7) || !call.has("axis"));
  return op(call, call.input(left), call.input(1 - left));
}

template <const Elementwise& op>
Tensor variadic(const Evaluation& call) {
  Tensor result = call.input(0);
  for (size_t i = 1; i < call.operand_count(); ++i) result = op(call, result, call.input(i));
  return result;
}

// In the wide type, so that f16 rounds once and a mean does not overflow on the way.
Tensor sum_over(const Evaluation& call, size_t divisor) {
  const DType type = call.real_input(0).dtype();
  const DType wide = wide_type(type);
  Tensor sum = cast(call, call.input(0), wide);
  for (size_t i = 1; i < call.operand_count(); ++i) {
    sum = add(call, sum, cast(call, call.input(i, type), wide));
  }
  if (divisor > 1) sum = divide(call, sum, scalar_of(wide, static_cast<double>(divisor)));
  return cast(call, sum, type);
}
Tensor sum(const Evaluation& call) { return sum_over(call, 1); }
Tensor mean(const Evaluation& call) { return sum_over(call, call.operand_count()); }

Tensor modulo(const Evaluation& call) {
  return call.flag("fmod") ? binary<truncated_remainder>(call) : binary<floored_remainder>(call);
}

Tensor power(const Evaluation& call) {
  constexpr auto real_power = [](double base, double exponent) { return std::pow(base, exponent); };
  // Runtimes disagree on negative powers of integers, and on results that f64 cannot hold exactly.
  constexpr auto integer_power = [](double base, double exponent) {
    const double result = std::pow(base, exponent);
    require(exponent >= 0 && exponent < 0x1p53 && std::abs(result) < 0x1p53);
    return result;
  };
  const Tensor& base = call.input(0);
  const Tensor& exponent = call.input(1);
  require(is_number(base.dtype()) && is_number(exponent.dtype()) && !call.has("axis"));
  // Every normalization squares, and a product is much faster than pow.
  if (is_real(base.dtype()) && exponent.size() == 1 && exponent.rank() <= base.rank() &&
      exponent.real(0) == 2)
    return multiply(call, base, base);
  const Loop loop = is_real(base.dtype()) ? loop_of<decltype(real_power), double>()
                                          : loop_of<decltype(integer_power), double>();
  return map(call, loop, {{base, DType::f64}, {exponent, DType::f64}}, base.dtype());
}

Tensor bit_shift(const Evaluation& call) {
  const Tensor& distances = call.input(1);
  require(is_number(distances.dtype()) && !is_signed(distances.dtype()));
  const uint64_t bits = bit_width(distances.dtype());
  for (int64_t i = 0; i < distances.size(); ++i) require(wrapping(distances.integer(i)) < bits);
  const std::string_view direction = call.text("direction", "");
  require(direction == "LEFT" || direction == "RIGHT");
  return direction == "LEFT" ? binary<shift_left>(call) : binary<shift_right>(call);
}

Tensor prelu(const Evaluation& call) {
  Tensor result = binary<leak>(call);
  require(same(result.shape(), call.input(0).shape()));
  return result;
}

double largest_finite(DType type) {
  if (type == DType::f16) return 65504;
  if (type == DType::bf16) return 0x1.FEp127;
  return type == DType::f32 ? std::numeric_limits<float>::max()
                            : std::numeric_limits<double>::max();
}

Tensor clip(const Evaluation& call) {
  Tensor result = call.input(0);
  const DType type = result.dtype();
  const auto limit = [&](const Elementwise& op, size_t index, double sign) {
    if (call.has(index)) {
      require(call.input(index).size() == 1);
      // A bound that was an attribute may still be f32.
      const Tensor& bound = call.is_before(11) ? call.input(index) : call.input(index, type);
      result = op(call, result, converted(bound.reshaped({}), type));
    } else if (is_real(type)) {
      const double bound = largest_finite(call.is_before(11) ? DType::f32 : type);
      result = op(call, result, scalar_of(type, sign * bound));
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

Tensor where(const Evaluation& call) {
  const Tensor& condition = call.input(0, DType::boolean);
  const DType type = call.input(1).dtype();
  const Loop loop{with_width(width_of(type), []<class T>(T) { return &choose_each<T>; }), type};
  return map(call, loop,
             {{condition, DType::boolean}, {call.input(1), type}, {call.input(2, type), type}},
             type);
}

constexpr Implementation table[] = {
    {"Add", infer_arithmetic<symbolic::add>, binary<add>},
    {"Sub", infer_arithmetic<symbolic::sub>, binary<subtract>},
    {"Mul", infer_arithmetic<symbolic::mul>, binary<multiply>},
    {"Div", infer_arithmetic<symbolic::div>, binary<divide>},
    {"Mod", infer_arithmetic<symbolic::mod>, modulo},
    {"Min", infer_arithmetic<symbolic::min>, variadic<minimum>},
    {"Max", infer_arithmetic<symbolic::max>, variadic<maximum>},
    {"Sum", infer_arithmetic<symbolic::add>, sum},
    {"Mean", infer_broadcast, mean},
    {"Pow", [](Inference& call) { call.set(0, call.dtype(0), broadcast_operands(call)); }, power},
    {"BitShift", infer_broadcast, bit_shift},
    {"BitwiseAnd", infer_broadcast, binary<bitwise_and>},
    {"BitwiseOr", infer_broadcast, binary<bitwise_or>},
    {"BitwiseXor", infer_broadcast, binary<bitwise_xor>},
    {"StringConcat", infer_broadcast},
    {"Equal", infer_comparison<symbolic::equal>, binary<equal>},
    {"Less", infer_comparison<symbolic::less>, binary<less>},
    {"Greater", infer_comparison<symbolic::greater>, binary<less, 1>},
    {"LessOrEqual", infer_comparison<symbolic::at_most>, binary<less_or_equal>},
    {"GreaterOrEqual", infer_comparison<symbolic::at_least>, binary<less_or_equal, 1>},
    {"Xor", infer_comparison<symbolic::differ>, binary<logical_xor>},
    {"And", infer_connective<symbolic::logical<0>>, binary<logical_and>},
    {"Or", infer_connective<symbolic::logical<1>>, binary<logical_or>},
    {"Where", infer_where, where},
    {"Clip", infer_clip, clip},
    {"PRelu", infer_prelu, prelu, 7},
};

}  // namespace

constexpr Table binary_ops = table;

}  // namespace graft::onnx::ops
