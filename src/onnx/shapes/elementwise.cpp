// Operators that work element by element.
#include <cmath>

#include "onnx/shapes/site.hpp"

namespace graft::onnx {
namespace {

using Combine = Dim (*)(const Site&, Dim, Dim);

DimList broadcast_operands(const Site& site) {
  DimList shape = site.shape(0);
  // Before opset 7, the second operand was aligned with the first by attributes.
  if (!site.call.attributes.empty() && site.integer("broadcast", 0) != 0) return shape;
  for (std::size_t i = 1; i < site.operand_count(); ++i)
    shape = site.broadcast(shape, site.shape(i));
  return shape;
}

void combine_elements(Site& site, Combine combine) {
  if (!site.type(0).elements || site.integer("broadcast", 0) != 0) return;
  site.follow([&](const Numbers& index) {
    Dim result = element_at(site.type(0), index);
    for (std::size_t i = 1; i < site.operand_count(); ++i) {
      result = combine(site, result, element_at(site.type(i), index));
    }
    return result;
  });
}

template <Combine combine>
void infer_arithmetic(Site& site) {
  infer_broadcast(site);
  combine_elements(site, combine);
}

template <Combine combine>
void infer_comparison(Site& site) {
  site.set(0, DType::boolean, broadcast_operands(site));
  combine_elements(site, combine);
}

template <Dim (*map)(const Site&, Dim)>
void infer_unary(Site& site) {
  site.set_like(0, 0);
  if (!site.type(0).elements) return;
  site.follow([&](const Numbers& index) { return map(site, element_at(site.type(0), index)); });
}

/// Sizes that fit in memory do not wrap around in arithmetic with each other, but they do with a
/// number that stands for "no limit".
bool may_wrap(Dim a, Dim b) {
  constexpr std::int64_t large = std::int64_t{1} << 32;
  const auto is_large = [](Dim d) {
    return d.is_fixed() && (d.fixed() > large || d.fixed() < -large);
  };
  return (is_large(a) && !b.is_fixed()) || (is_large(b) && !a.is_fixed());
}

Dim add(const Site& site, Dim a, Dim b) { return may_wrap(a, b) ? Dim() : site.dims.add(a, b); }
Dim sub(const Site& site, Dim a, Dim b) { return may_wrap(a, b) ? Dim() : site.dims.sub(a, b); }
Dim mul(const Site& site, Dim a, Dim b) { return may_wrap(a, b) ? Dim() : site.dims.mul(a, b); }
Dim min(const Site& site, Dim a, Dim b) { return site.dims.min(a, b); }
Dim max(const Site& site, Dim a, Dim b) { return site.dims.max(a, b); }
Dim negate(const Site& site, Dim a) { return site.dims.sub(0, a); }
Dim magnitude(const Site& site, Dim a) { return site.dims.max(a, negate(site, a)); }
Dim sign(const Site& site, Dim a) { return site.dims.max(site.dims.min(a, 1), -1); }
Dim relu(const Site& site, Dim a) { return site.dims.max(a, 0); }
Dim invert(const Site& site, Dim a) { return site.dims.sub(1, a); }

/// Div rounds towards zero.
Dim div(const Site& site, Dim a, Dim b) {
  DimTable& dims = site.dims;
  if (!site.is_at_least(b, 0)) {
    return site.is_at_least(0, b) ? negate(site, div(site, a, negate(site, b))) : Dim();
  }
  const Dim floor = dims.floor_div(a, b);
  if (site.is_at_least(a, 0) || dims.mul(floor, b) == a) return floor;
  return dims.sub(dims.floor_div(relu(site, a), b), dims.floor_div(relu(site, negate(site, a)), b));
}

Dim mod(const Site& site, Dim a, Dim b) {
  const bool follows_divisor =
      site.integer("fmod", 0) == 0 || (site.is_at_least(a, 0) && site.is_at_least(b, 0));
  return follows_divisor ? site.dims.mod(a, b)
                         : site.dims.sub(a, site.dims.mul(div(site, a, b), b));
}

Dim truth(Truth answer) { return answer == Truth::unknown ? Dim() : Dim(answer == Truth::yes); }
Dim equal(const Site& site, Dim a, Dim b) { return truth(site.dims.equal(a, b)); }
Dim less(const Site& site, Dim a, Dim b) { return truth(site.dims.less(a, b)); }
Dim greater(const Site& site, Dim a, Dim b) { return less(site, b, a); }
Dim at_most(const Site& site, Dim a, Dim b) { return invert(site, less(site, b, a)); }
Dim at_least(const Site& site, Dim a, Dim b) { return invert(site, less(site, a, b)); }
Dim differ(const Site& site, Dim a, Dim b) { return invert(site, equal(site, a, b)); }

template <int decisive>
Dim logical(const Site& /*site*/, Dim a, Dim b) {
  if (a == decisive || b == decisive) return decisive;
  return a.is_fixed() && b.is_fixed() ? 1 - decisive : Dim();
}

void infer_connective(Site& site, Combine combine) {
  site.set(0, DType::boolean, broadcast_operands(site));
  if (!site.type(0).elements && !site.type(1).elements) return;
  site.follow([&](const Numbers& index) {
    return combine(site, element_at(site.type(0), index), element_at(site.type(1), index));
  });
}

void infer_where(Site& site) {
  site.set(0, site.dtype(site.dtype(1) != DType::unknown ? 1 : 2), broadcast_operands(site));
  if (!site.type(1).elements && !site.type(2).elements) return;
  site.follow([&](const Numbers& index) {
    const Dim condition = element_at(site.type(0), index);
    const Dim yes = element_at(site.type(1), index);
    const Dim no = element_at(site.type(2), index);
    if (condition.is_fixed()) return condition == 0 ? no : yes;
    return yes == no ? yes : Dim();
  });
}

void infer_clip(Site& site) {
  site.set_like(0, 0);
  if (!site.type(0).elements) return;
  site.follow([&](const Numbers& index) {
    Dim element = element_at(site.type(0), index);
    if (site.has(1)) element = site.dims.max(element, site.item(1));
    return site.has(2) ? site.dims.min(element, site.item(2)) : element;
  });
}

void cast_to(Site& site, DType type) {
  site.set(0, type, site.shape(0));
  if (const Tensor* reals = site.constant(0); reals != nullptr && !site.type(0).elements) {
    std::int64_t next = 0;
    return site.follow([&](const Numbers&) {
      const double real = reals->real(next++);
      const bool is_whole = std::abs(real) < 0x1p53 && real == std::trunc(real);
      return is_whole ? static_cast<std::int64_t>(real) : Dim();
    });
  }
  if (!site.type(0).elements) return;
  if (type == site.dtype(0)) return site.keep_elements();
  site.follow([&](const Numbers& index) {
    const Dim element = element_at(site.type(0), index);
    return type == DType::boolean ? differ(site, element, 0) : element;
  });
}

void infer_dropout(Site& site) {
  site.set_like(0, 0);
  // The mask had the data's type before opset 10.
  site.set(1, site.call.version < 10 ? site.dtype(0) : DType::boolean, site.shape(0));
}

void infer_dynamic_quantize(Site& site) {
  site.set(0, DType::u8, site.shape(0));
  site.set_scalar(1, DType::f32);
  site.set_scalar(2, DType::u8);
}

void infer_string_split(Site& site) {
  site.set(0, DType::string);
  site.set(1, DType::i64, site.shape(0));
  if (!site.shape(0)) return;
  Sizes sizes = sizes_of(site.shape(0));
  sizes.emplace_back();
  site.set(0, DType::string, sizes);
}

constexpr ShapeRule rules[] = {
    {"Add Sum", infer_arithmetic<add>},
    {"Sub", infer_arithmetic<sub>},
    {"Mul", infer_arithmetic<mul>},
    {"Div", infer_arithmetic<div>},
    {"Mod", infer_arithmetic<mod>},
    {"Min", infer_arithmetic<min>},
    {"Max", infer_arithmetic<max>},
    {"Pow", [](Site& site) { site.set(0, site.dtype(0), broadcast_operands(site)); }},
    {"Mean BitShift BitwiseAnd BitwiseOr BitwiseXor StringConcat", infer_broadcast},
    {"Equal", infer_comparison<equal>},
    {"Less", infer_comparison<less>},
    {"Greater", infer_comparison<greater>},
    {"LessOrEqual", infer_comparison<at_most>},
    {"GreaterOrEqual", infer_comparison<at_least>},
    {"Xor", infer_comparison<differ>},
    {"And", [](Site& site) { infer_connective(site, logical<0>); }},
    {"Or", [](Site& site) { infer_connective(site, logical<1>); }},
    {"Not", infer_unary<invert>},
    {"Neg", infer_unary<negate>},
    {"Abs", infer_unary<magnitude>},
    {"Sign", infer_unary<sign>},
    {"Relu", infer_unary<relu>},
    {"Where", infer_where},
    {"Clip", infer_clip},
    {"Identity", [](Site& site) { site.set(0, site.type(0)); }},
    {"Cast", [](Site& site) { cast_to(site, site.dtype_attribute("to", DType::unknown)); }},
    {"CastLike", [](Site& site) { cast_to(site, site.dtype(1)); }},
    {"BitCast",
     [](Site& site) { site.set(0, site.dtype_attribute("to", DType::unknown), site.shape(0)); }},
    {"Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu "
     "HardSigmoid HardSwish LeakyRelu Log Mish Reciprocal Round Selu Shrink Sigmoid Sin Sinh "
     "Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu PRelu",
     infer_like_input},
    {"IsInf IsNaN RegexFullMatch", [](Site& site) { site.set(0, DType::boolean, site.shape(0)); }},
    {"Dropout", infer_dropout},
    {"QuantizeLinear", infer_quantize},
    {"DequantizeLinear", infer_dequantize},
    {"DynamicQuantizeLinear", infer_dynamic_quantize},
    {"StringSplit", infer_string_split},
};

}  // namespace

void infer_like_input(Site& site) { site.set_like(0, 0); }

void infer_broadcast(Site& site) {
  site.set(0, site.dtype(site.dtype(0) != DType::unknown ? 0 : 1), broadcast_operands(site));
}

void infer_quantize(Site& site) {
  site.set(0, site.dtype_attribute("output_dtype", site.has(2) ? site.dtype(2) : DType::u8),
           site.shape(0));
}

void infer_dequantize(Site& site) {
  site.set(0, site.dtype_attribute("output_dtype", site.dtype(1)), site.shape(0));
}

std::span<const ShapeRule> elementwise_rules() { return rules; }

}  // namespace graft::onnx
