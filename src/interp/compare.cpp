#include "interp/compare.hpp"

#include <cmath>
#include <cstring>

#include "interp/convert.hpp"

namespace graft {
namespace {

using Kind = Value::Kind;

// A long double holds every i64 and every double.
long double exact(Value number) {
  if (number.is(Kind::large)) return static_cast<std::uint64_t>(number.as_integer());
  return number.is_whole() ? static_cast<long double>(number.as_integer()) : number.as_real();
}

// A number read from an f32 equals the literal that was rounded to make it.
long double as_seen_by(Value number, Value other) {
  if (!other.is(Kind::real) || !number.is(Kind::real) || number.noted_dtype() != DType::f64) {
    return exact(number);
  }
  const double rounded = round_to(other.noted_dtype(), number.as_real());
  // A limit too small or too large for the type must not turn into 0 or infinity.
  return rounded == 0 || std::isinf(rounded) ? exact(number) : rounded;
}

int compare_texts(Context& context, Value a, Value b) {
  context.spend_on_bytes(std::min(a.as_text().size(), b.as_text().size()));
  return a.as_text().compare(b.as_text());
}

// Unlike string_view::find, memmem takes linear time.
bool has_part(Context& context, std::string_view whole, std::string_view part) {
  context.spend_on_items(whole.size());
  return part.empty() || (part.size() <= whole.size() &&
                          memmem(whole.data(), whole.size(), part.data(), part.size()) != nullptr);
}

bool equal_tensors(Context& context, const Tensor& a, const Tensor& b) {
  // Weights that differ do so early, and may be huge.
  constexpr std::size_t front = 512;
  if (a.is_sequence() || (a.byte_size() > front && a.byte_size() == b.byte_size() &&
                          !b.is_sequence() && std::memcmp(a.data(), b.data(), front) == 0)) {
    context.spend_on_bytes(a.byte_size());
  }
  context.spend(a.items().size());
  return identical(a, b);
}

template <class Compare>
Truth all_pairs(Context& context, Value a, Value b, Compare compare) {
  if (a.items().size() != b.items().size()) return Truth::no;
  const Nested nested(context);
  context.spend(a.items().size());
  Truth result = Truth::yes;
  for (std::size_t i = 0; i < a.items().size(); ++i) {
    const Truth same = compare(a.items()[i], b.items()[i]);
    if (same == Truth::no) return same;
    if (same == Truth::unknown) result = same;
  }
  return result;
}

Truth equal_attributes(Context& context, Value a, Value b) {
  if (a.items().size() != b.items().size()) return Truth::no;
  for (std::size_t i = 0; i < a.items().size(); i += 2) {
    context.spend(a.items().size());
    const auto other = attribute_named(b, a.items()[i].as_text());
    const Truth same = other ? same_argument(context, a.items()[i + 1], *other) : Truth::no;
    if (same != Truth::yes) return same;
  }
  return Truth::yes;
}

std::optional<Value> plain_like(Context& context, Value tensor, Value plain) {
  if (plain.is_list()) return plain_elements(context, tensor);
  if (!plain.is_number() && !plain.is(Kind::dim)) return std::nullopt;
  const Tensor* known = context.known_tensor(tensor);
  if (known == nullptr) return plain_elements(context, tensor);
  if (known->size() != 1 || !is_arithmetic(known->dtype())) return std::nullopt;
  return element(*known, 0);
}

Truth equal_sizes(Context& context, Value a, Value b) {
  if (!a.is_size()) std::swap(a, b);
  if (!b.is_size()) {
    const double number = b.as_real();
    if (number != std::floor(number) || std::abs(number) >= 0x1p62) return Truth::no;
    b = Value::integer(static_cast<std::int64_t>(number));
  }
  context.spend_on_dims();
  return context.dims.equal(a.as_dim(), b.as_dim());
}

Truth less_lists(Context& context, Value a, Value b, bool or_equal) {
  const Nested nested(context);
  const std::size_t common = std::min(a.items().size(), b.items().size());
  for (std::size_t i = 0; i < common; ++i) {
    context.spend();
    const Truth same = equal(context, a.items()[i], b.items()[i]);
    if (same == Truth::unknown) return same;
    if (same == Truth::no) return less(context, a.items()[i], b.items()[i]);
  }
  return less(context, Value::count(a.items().size()), Value::count(b.items().size()), or_equal);
}

// Such a comparison would be false for ever, and its rule would silently never fire.
void refuse_quoted_name(Context& context, Value named, Value text) {
  if (text.is(Kind::text) &&
      (named.is(Kind::op) || named.is(Kind::dtype) || named.is(Kind::host_type))) {
    context.fail("{} never equals a string: write its name without quotes", kind_name(named));
  }
}

Truth less_sizes(Context& context, Value a, Value b, bool or_equal) {
  if (or_equal) return negate(less_sizes(context, b, a, false));
  // Against a whole number, d < 2.5 is d < 3, and 2.5 < d is 2 < d.
  const auto whole = [](Value number, bool round_up) {
    if (number.is_size()) return number.as_dim();
    const double bound = round_up ? std::ceil(number.as_real()) : std::floor(number.as_real());
    return std::abs(bound) < 0x1p62 ? Dim(static_cast<std::int64_t>(bound)) : Dim();
  };
  context.spend_on_dims();
  const Dim left = whole(a, false);
  const Truth answer = context.dims.less(left, whole(b, true));
  // A node anywhere in the graph may yet prove that the size is positive.
  context.reads_beyond_pattern |= answer == Truth::unknown && left == 0;
  return answer;
}

}  // namespace

Truth equal(Context& context, Value a, Value b) {
  if (a.is_whole() && b.is_whole()) return to_truth(a.as_integer() == b.as_integer());
  if (a.is_unknown() || b.is_unknown()) return Truth::unknown;
  if (a.is_none() || b.is_none()) return to_truth(a.kind() == b.kind());
  if (a.is_number() && b.is_number()) return to_truth(as_seen_by(a, b) == as_seen_by(b, a));
  if (a.same_bits(b)) return Truth::yes;
  if (a.is(Kind::opaque) || b.is(Kind::opaque)) {
    return a.kind() == b.kind() && compare_texts(context, a, b) == 0 ? Truth::yes : Truth::unknown;
  }
  if (a.is_tensor() && b.is_tensor()) {
    const Tensor* first = context.known_tensor(a);
    const Tensor* second = context.known_tensor(b);
    return to_truth(first != nullptr && second != nullptr &&
                    equal_tensors(context, *first, *second));
  }
  if (b.is_tensor() || b.is(Kind::dim) || b.is(Kind::dtype)) {
    if (!a.is_tensor()) std::swap(a, b);
  }
  if (a.is_tensor()) {
    const auto plain = plain_like(context, a, b);
    return plain ? equal(context, *plain, b) : Truth::no;
  }
  if (a.is(Kind::dim) && (b.is_number() || b.is(Kind::dim))) return equal_sizes(context, a, b);
  if (a.is(Kind::dtype) && b.is(Kind::integer)) return to_truth(a.as_integer() == b.as_integer());
  if (a.kind() != b.kind()) {
    refuse_quoted_name(context, a, b);
    refuse_quoted_name(context, b, a);
    return Truth::no;
  }
  if (a.is(Kind::text) || a.is(Kind::host_type)) return to_truth(compare_texts(context, a, b) == 0);
  if (a.is(Kind::attributes)) return equal_attributes(context, a, b);
  if (!a.is_list()) return Truth::no;
  return all_pairs(context, a, b, [&](Value x, Value y) { return equal(context, x, y); });
}

Truth same_argument(Context& context, Value a, Value b) {
  const Truth same = equal(context, a, b);
  if (same == Truth::yes && a.is_number() && b.is_number()) {
    return to_truth(std::signbit(a.as_real()) == std::signbit(b.as_real()));
  }
  return same;
}

Truth same_axes(Context& context, Value a, Value b, int rank) {
  if (a.is_tensor()) a = plain_elements(context, a).value_or(a);
  if (b.is_tensor()) b = plain_elements(context, b).value_or(b);
  if (a.is_list() && b.is_list()) {
    return all_pairs(context, a, b,
                     [&](Value x, Value y) { return same_axes(context, x, y, rank); });
  }
  if (!a.is_whole() || !b.is_whole()) return Truth::no;
  const auto from_front = [rank](std::int64_t axis) { return axis < 0 ? axis + rank : axis; };
  return to_truth(from_front(a.as_integer()) == from_front(b.as_integer()));
}

Truth less(Context& context, Value a, Value b, bool or_equal) {
  a = plain_number(context, a).value_or(a);
  b = plain_number(context, b).value_or(b);
  if (a.is_number() && b.is_number()) {
    const long double left = as_seen_by(a, b), right = as_seen_by(b, a);
    return to_truth(or_equal ? left <= right : left < right);
  }
  const auto is_quantity = [](Value value) { return value.is_number() || value.is(Kind::dim); };
  if (is_quantity(a) && is_quantity(b)) return less_sizes(context, a, b, or_equal);
  if (a.is_list() && b.is_list()) return less_lists(context, a, b, or_equal);
  if (a.is(Kind::text) && b.is(Kind::text)) {
    return to_truth(compare_texts(context, a, b) < (or_equal ? 1 : 0));
  }
  if (a.is_unknown() || b.is_unknown()) return Truth::unknown;
  context.fail("cannot order {} and {}", kind_name(a), kind_name(b));
}

Truth contains(Context& context, Value container, Value item) {
  if (container.is(Kind::attributes) && item.is(Kind::text)) {
    return to_truth(attribute_named(container, item.as_text()).has_value());
  }
  if (container.is(Kind::text) && item.is(Kind::text)) {
    return to_truth(has_part(context, container.as_text(), item.as_text()));
  }
  if (container.is_tensor()) {
    const auto elements = plain_elements(context, container);
    if (!elements) return Truth::unknown;
    container = *elements;
  }
  if (!container.is_list()) context.fail("`in` needs a list, not {}", kind_name(container));
  context.spend(container.items().size());
  Truth found = Truth::no;
  for (const Value candidate : container.items()) {
    const Truth same = equal(context, candidate, item);
    if (same == Truth::yes) return same;
    if (same == Truth::unknown) found = same;
  }
  return found;
}

Truth truth(Context& context, Value value) {
  switch (value.kind()) {
    case Kind::boolean:
    case Kind::integer:
    case Kind::real:
      return to_truth(value.as_real() != 0);
    case Kind::unknown:
    case Kind::opaque:
      return Truth::unknown;
    case Kind::none:
      return Truth::no;
    case Kind::dim:
      return negate(context.dims.equal(value.as_dim(), 0));
    case Kind::text:
      return to_truth(!value.as_text().empty());
    case Kind::list:
    case Kind::attributes:
      return to_truth(!value.items().empty());
    case Kind::tensor:
    case Kind::graph:
      if (const auto number = plain_number(context, value)) return truth(context, *number);
      context.fail("a condition must be one number, and this is {}; use all(…) or any(…)",
                   describe(context, value));
    default:
      return Truth::yes;
  }
}

}  // namespace graft
