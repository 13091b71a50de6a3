#include "match/constants.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "interp/arithmetic.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/node_view.hpp"

namespace graft {
namespace {

using Kind = Value::Kind;

const Tensor* known_numbers(Context& context, Value subject) {
  const Tensor* tensor = context.known_tensor(subject);
  return tensor != nullptr && tensor->size() > 0 && is_arithmetic(tensor->dtype()) ? tensor
                                                                                   : nullptr;
}

bool broadcasts(Context& context, NodeId user) {
  if (user == NodeId::none) return false;
  const Form form = form_of(context, user);
  return form && form->broadcasting;
}

// Whether the other operands alone provably give the result each axis of the constant.
bool is_covered(Context& context, Value subject, const Tensor& constant, NodeId user) {
  SmallVector<DimList, 4> others;
  for (const ValueId operand : copied(context.graph.operands(user))) {
    if (operand == ValueId::none || (subject.is_graph() && operand == subject.id())) continue;
    others.push_back(context.facts.type(operand).shape);
  }
  const Tensor::Shape shape = constant.shape();
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const std::int64_t size = shape[shape.size() - back];
    const auto covers = [&](DimList other) {
      return other.size() >= back && (size == 1 || other[other.size() - back] == Dim(size));
    };
    if (std::none_of(others.begin(), others.end(), covers)) return false;
  }
  return true;
}

double unit_in_last_place(double number, DType type) {
  const int digits = type == DType::f16    ? 11
                     : type == DType::bf16 ? 8
                     : type == DType::f32  ? 24
                                           : 53;
  const int lowest = type == DType::f16 ? -14 : type == DType::f64 ? -1022 : -126;
  return number == 0 ? 0 : std::ldexp(1.0, std::max(std::ilogb(number), lowest) - (digits - 1));
}

}  // namespace

bool is_constant(Context& context, Value subject) {
  return !context.is_staged(subject) && !subject.is_none() && !subject.is(Kind::dim) &&
         !subject.is(Kind::opaque) && !subject.is(Kind::node) && !subject.is_unknown();
}

Value scalar_of(Context& context, Value subject, NodeId user) {
  if (subject.is_number()) return subject;
  const Tensor* tensor = known_numbers(context, subject);
  if (tensor == nullptr || tensor->size() != 1) return {};
  if (tensor->rank() > 0 &&
      !(broadcasts(context, user) && is_covered(context, subject, *tensor, user)))
    return {};
  return element(*tensor, 0);
}

Value splat_of(Context& context, Value subject, NodeId user) {
  if (subject.is_number()) return subject;
  if (subject.is_list()) {
    const auto items = subject.items();
    context.spend_on_items(items.size());
    const bool is_even = !items.empty() && std::all_of(items.begin(), items.end(), [&](Value item) {
      return item.is_number() && item.same_bits(items.front());
    });
    return is_even ? items.front() : Value();
  }
  const Tensor* tensor = known_numbers(context, subject);
  if (tensor == nullptr) return {};
  if (tensor->rank() > 0 && broadcasts(context, user) &&
      !is_covered(context, subject, *tensor, user))
    return {};
  // All elements are equal if the bytes equal themselves one element on.
  const std::size_t width = bit_width(tensor->dtype()) / 8;
  const auto is_even_for = [&](std::size_t bytes) {
    context.spend_on_bytes(bytes);
    return std::memcmp(tensor->data(), tensor->data() + width, bytes) == 0;
  };
  // A weight differs early, and then takes no steps for its size.
  constexpr std::size_t front = 512;
  const std::size_t all = tensor->byte_size() - width;
  return is_even_for(std::min(all, front)) && is_even_for(all) ? element(*tensor, 0) : Value();
}

Value as_list(Context& context, Value subject) {
  if (subject.is_list()) return subject;
  if (!subject.is_tensor() || context.rank(subject) != 1) return {};
  return plain_elements(context, subject).value_or(Value());
}

bool matches_number(Value number, const Literal& literal) {
  const bool is_real = literal.kind == Literal::Kind::real;
  const Wide whole =
      literal.is_large ? Wide{static_cast<std::uint64_t>(literal.integer)} : literal.integer;
  if (!is_real && !literal.approximate && number.is_integral()) return number.as_wide() == whole;
  const double wanted = is_real ? literal.real : static_cast<double>(whole);
  const double found = number.as_real();
  const DType type = number.is(Kind::real) ? number.noted_dtype() : DType::i64;
  if (!literal.approximate) {
    if (std::isnan(wanted)) return std::isnan(found);
    // The zeros differ: dividing by them gives opposite infinities.
    return found == round_to(type, wanted) &&
           (number.is_integral() || std::signbit(found) == std::signbit(wanted));
  }
  double tolerance = std::max(literal.relative * std::abs(wanted), literal.absolute);
  if (literal.widen_to_ulp && number.is(Kind::real) && std::isfinite(wanted)) {
    tolerance = std::max(tolerance, unit_in_last_place(wanted, type));
  }
  return found == wanted || (std::isfinite(wanted) && std::abs(found - wanted) <= tolerance);
}

bool matches_literal(Context& context, Value subject, const Literal& literal, NodeId user,
                     bool is_axis) {
  const Value wanted = literal_value(context.program, literal);
  if (!wanted.is_number() || subject.is(Kind::dim) || subject.is(Kind::dtype)) {
    return !subject.is_tensor() && equal(context, subject, wanted) == Truth::yes;
  }
  const Value number = scalar_of(context, subject, user);
  if (!number.is_number()) return false;
  // `x & true` is x for a bool, and only its lowest bit for an integer.
  if (literal.kind == Literal::Kind::boolean && subject.is_tensor() &&
      context.dtype(subject) != DType::boolean)
    return false;
  if (matches_number(number, literal)) return true;
  // A hexadecimal number stands for its bits, so 0xff is also an i8 of -1.
  if (literal.is_hex && number.is_whole() && subject.is_tensor()) {
    return wrapped(number, bit_width(context.dtype(subject)), false).same_bits(wanted);
  }
  if (!is_axis || user == NodeId::none) return false;
  const auto rank = axis_rank(context, user);
  return rank && same_axes(context, number, wanted, *rank) == Truth::yes;
}

bool matches_bound(Context& context, Value subject, Value bound, NodeId user, bool is_axis) {
  // Between a number and a tensor, the number must not hide a rank.
  if (bound.is_number() && subject.is_tensor()) subject = scalar_of(context, subject, user);
  if (subject.is_number() && bound.is_tensor()) bound = scalar_of(context, bound, NodeId::none);
  if (!is_axis || user == NodeId::none) return same_argument(context, subject, bound) == Truth::yes;
  return same_axes(context, subject, bound, [&] { return axis_rank(context, user); }) == Truth::yes;
}

}  // namespace graft
