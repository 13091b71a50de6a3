// Elementwise operators of one operand.
#include <cmath>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/elements.hpp"
#include "onnx/ops/support/map.hpp"

namespace graft::onnx::ops {

namespace {

constexpr Elementwise round_to_even = elementwise<reals>(nearest_even);

template <Dim (*map)(const Inference&, Dim)>
void infer_unary(Inference& call) {
  call.set_like(0, 0);
  if (!call.type(0).elements) return;
  call.follow([&](const Ints& index) { return map(call, element_at(call.type(0), index)); });
}

void infer_test(Inference& call) { call.set(0, DType::boolean, call.shape(0)); }

template <const Elementwise& op>
Tensor unary(const Evaluation& call) {
  return op(call, call.input(0));
}

template <double (*function)(double)>
Tensor math(const Evaluation& call) {
  static constexpr Elementwise op = elementwise<reals_in_f64>([](double x) { return function(x); });
  return op(call, call.input(0));
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

constexpr auto absolute = elementwise<numbers>(magnitude_of);
constexpr auto negate = elementwise<numbers>(negative_of);
constexpr auto relu = elementwise<numbers>([]<class T>(T x) { return is_negative(x) ? T{} : x; });
constexpr auto sign = elementwise<integers | reals_in_f64>([]<class T>(T x) {
  return x > 0 ? T{1} : is_negative(x) ? static_cast<T>(-1) : is_nan(x) ? x : T{};
});
constexpr auto logical_not = elementwise<bools>([](bool x) { return !x; });
constexpr auto bitwise_not = elementwise<integers>([](auto x) { return ~x; });
constexpr auto nan_test = elementwise<reals>([](auto x) { return is_nan(x); });
constexpr auto reciprocal = elementwise<reals>([](auto x) { return 1 / x; });
constexpr auto square_root = elementwise<reals>([](auto x) { return std::sqrt(x); });

Tensor infinity_test(const Evaluation& call) {
  static constexpr Elementwise tests[2][2] = {
      {elementwise<reals>([](auto) { return false; }),
       elementwise<reals>([](auto x) { return x == HUGE_VALF; })},
      {elementwise<reals>([](auto x) { return x == -HUGE_VALF; }),
       elementwise<reals>([](auto x) { return std::abs(x) == HUGE_VALF; })}};
  const bool negative = call.flag("detect_negative", true);
  const bool positive = call.flag("detect_positive", true);
  return tests[negative ? 1 : 0][positive ? 1 : 0](call, call.input(0));
}

void infer_string_split(Inference& call) {
  call.set(0, DType::string, call.inserted(call.shape(0), -1, Dim()));
  call.set(1, DType::i64, call.shape(0));
}

constexpr Implementation table[] = {
    {"Abs", infer_unary<symbolic::magnitude>, unary<absolute>},
    {"Neg", infer_unary<symbolic::negate>, unary<negate>},
    {"Not", infer_unary<symbolic::invert>, unary<logical_not>},
    {"Relu", infer_unary<symbolic::relu>, unary<relu>},
    {"Sign", infer_unary<symbolic::sign>, unary<sign>},
    {"Acos", infer_like_input, math<::acos>},
    {"Acosh", infer_like_input, math<::acosh>},
    {"Asin", infer_like_input, math<::asin>},
    {"Asinh", infer_like_input, math<::asinh>},
    {"Atan", infer_like_input, math<::atan>},
    {"Atanh", infer_like_input, math<::atanh>},
    {"BitwiseNot", infer_like_input, unary<bitwise_not>},
    {"Ceil", infer_like_input, math<::ceil>},
    {"Cos", infer_like_input, math<::cos>},
    {"Cosh", infer_like_input, math<::cosh>},
    {"Erf", infer_like_input, math<::erf>},
    {"Exp", infer_like_input, math<::exp>},
    {"Floor", infer_like_input, math<::floor>},
    {"Log", infer_like_input, math<::log>},
    {"Reciprocal", infer_like_input, unary<reciprocal>},
    {"Round", infer_like_input, unary<round_to_even>},
    {"Sigmoid", infer_like_input, math<sigmoid>},
    {"Sin", infer_like_input, math<::sin>},
    {"Sinh", infer_like_input, math<::sinh>},
    {"Softplus", infer_like_input, math<softplus>},
    {"Sqrt", infer_like_input, unary<square_root>},
    {"Tan", infer_like_input, math<::tan>},
    {"Tanh", infer_like_input, math<::tanh>},
    {"Celu Elu Gelu HardSigmoid HardSwish LeakyRelu Mish Selu Shrink Softsign Swish "
     "ThresholdedRelu",
     infer_like_input},
    {"IsInf", infer_test, infinity_test},
    {"IsNaN", infer_test, unary<nan_test>},
    {"RegexFullMatch", infer_test},
    {"StringSplit", infer_string_split},
    {"StringNormalizer", [](Inference& call) { call.keep_rank(); }},
};

}  // namespace

void infer_like_input(Inference& call) { call.set_like(0, 0); }

constexpr Table unary_ops = table;

}  // namespace graft::onnx::ops
