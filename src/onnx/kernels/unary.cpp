// Elementwise operators of one operand.
#include <cmath>

#include "onnx/kernels/map.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
namespace {

template <const Elementwise& op>
Tensor unary(const Context& context) {
  return op(context, context.input(0));
}

template <double (*function)(double)>
Tensor math(const Context& context) {
  static constexpr Elementwise op = elementwise<reals_in_f64>([](double x) { return function(x); });
  return op(context, context.input(0));
}

double reciprocal(double x) { return 1 / x; }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

constexpr auto absolute = elementwise<numbers>(magnitude_of);
constexpr auto negate = elementwise<numbers>(negative_of);
constexpr auto relu = elementwise<numbers>([]<class T>(T x) { return is_negative(x) ? T{} : x; });
constexpr auto sign = elementwise<integers | reals_in_f64>([]<class T>(T x) {
  return x > 0 ? T{1} : is_negative(x) ? static_cast<T>(-1) : is_nan(x) ? x : T{};
});
constexpr auto logical_not = elementwise<bools>([](int64_t x) { return x == 0; });
constexpr auto bitwise_not = elementwise<integers>([](auto x) { return ~x; });
constexpr auto nan_test = elementwise<reals>([](auto x) { return is_nan(x); });

Tensor infinity_test(const Context& context) {
  static constexpr Elementwise tests[2][2] = {
      {elementwise<reals_in_f64>([](double) { return false; }),
       elementwise<reals_in_f64>([](double x) { return x == HUGE_VAL; })},
      {elementwise<reals_in_f64>([](double x) { return x == -HUGE_VAL; }),
       elementwise<reals_in_f64>([](double x) { return std::abs(x) == HUGE_VAL; })}};
  const bool negative = context.flag("detect_negative", true);
  const bool positive = context.flag("detect_positive", true);
  return tests[negative ? 1 : 0][positive ? 1 : 0](context, context.input(0));
}

constexpr Kernel all[] = {
    {"Abs", unary<absolute>},     {"Acos", math<::acos>},
    {"Acosh", math<::acosh>},     {"Asin", math<::asin>},
    {"Asinh", math<::asinh>},     {"Atan", math<::atan>},
    {"Atanh", math<::atanh>},     {"BitwiseNot", unary<bitwise_not>},
    {"Ceil", math<::ceil>},       {"Cos", math<::cos>},
    {"Cosh", math<::cosh>},       {"Erf", math<::erf>},
    {"Exp", math<::exp>},         {"Floor", math<::floor>},
    {"IsInf", infinity_test},     {"IsNaN", unary<nan_test>},
    {"Log", math<::log>},         {"Neg", unary<negate>},
    {"Not", unary<logical_not>},  {"Reciprocal", math<reciprocal>},
    {"Relu", unary<relu>},        {"Round", math<::nearbyint>},
    {"Sigmoid", math<sigmoid>},   {"Sign", unary<sign>},
    {"Sin", math<::sin>},         {"Sinh", math<::sinh>},
    {"Softplus", math<softplus>}, {"Sqrt", math<::sqrt>},
    {"Tan", math<::tan>},         {"Tanh", math<::tanh>},
};

}  // namespace

constexpr Table unary_kernels = sorted(all);

}  // namespace graft::onnx::kernels
