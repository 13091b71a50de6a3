// Values as the attributes of a node.
#include "base/text.hpp"
#include "interp/convert.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"

namespace graft {
namespace {

using Kind = Value::Kind;
using Type = AttributeType;

Type natural_type(Context& context, Value value) {
  if (value.is_tensor()) return Type::tensor;
  if (value.is(Kind::region)) return Type::graph;
  if (value.is(Kind::text)) return Type::text;
  if (!value.is_list()) return value.is(Kind::real) ? Type::real : Type::integer;
  if (!value.items().empty() && value.items().front().is(Kind::text)) return Type::texts;
  return plain_category(context, value) == Category::floating ? Type::reals : Type::integers;
}

class PayloadMaker {
 public:
  PayloadMaker(Context& context, const Invocation& call, const NamedValue& attribute)
      : context_(context), call_(call), attribute_(attribute) {}

  std::optional<Attribute::Payload> make(Type type) {
    const Value value = attribute_.value;
    if (value.is(Kind::opaque)) return Opaque{value.as_text()};
    if (value.is(Kind::host_type) && (type == Type::dtype || type == Type::any))
      return value.as_text();
    const auto checked = [&](Attribute::Payload payload) {
      return is_known_ ? std::optional(std::move(payload)) : std::nullopt;
    };
    switch (type == Type::any ? natural_type(context_, value) : type) {
      case Type::real:
        return checked(real(value));
      case Type::wide_real:
        return checked(number(value, "a number").as_real());
      case Type::boolean:
        return checked(std::int64_t{number(value, "true or false").as_real() != 0});
      case Type::text:
        return text(value);
      case Type::integers:
        return checked(list<std::int64_t>(value, &PayloadMaker::integer));
      case Type::reals:
        return checked(list<double>(value, &PayloadMaker::real));
      case Type::texts:
        return checked(list<std::string_view>(value, &PayloadMaker::text));
      case Type::graph:
        if (!value.is(Kind::region)) mismatch("a subgraph");
        return value.as_region();
      case Type::tensor: {
        const Tensor* tensor = context_.known_tensor(to_tensor(context_, value));
        return tensor != nullptr ? checked(*tensor) : std::nullopt;
      }
      default:
        return checked(integer(value));
    }
  }

 private:
  [[noreturn]] void mismatch(std::string_view expected) {
    context_.fail("the attribute '{}' of {} must be {}, not {}", printable(attribute_.name),
                  describe(context_, Value::of(call_.op)), expected,
                  describe(context_, attribute_.value));
  }

  Value number(Value value, std::string_view expected) {
    const Value plain = plain_number(context_, value).value_or(value);
    if (plain.is_number()) return plain;
    if (!plain.is(Kind::dim) && !context_.is_staged(plain)) mismatch(expected);
    is_known_ = false;
    return Value::integer(0);
  }

  std::int64_t integer(Value value) {
    if (value.is_whole() || value.is(Kind::dtype)) return value.as_integer();
    const std::string_view expected =
        attribute_.value.is_list() ? "a list of whole numbers" : "a whole number";
    const Value plain = number(value, expected);
    if (!plain.is_whole()) mismatch(expected);
    return plain.as_integer();
  }

  // Rounded now, so that a call means the same whether it is computed or written out.
  double real(Value value) { return round_to(DType::f32, number(value, "a number").as_real()); }

  std::string_view text(Value value) {
    if (!value.is(Kind::text)) mismatch("a string");
    context_.spend_on_items(value.as_text().size());
    return value.as_text();
  }

  template <class T>
  std::span<const T> list(Value value, T (PayloadMaker::*convert)(Value)) {
    if (value.is_tensor()) {
      const auto elements = plain_elements(context_, value);
      is_known_ = elements.has_value();
      if (!elements) return {};
      value = elements->is_list() ? *elements : context_.list({*elements});
    }
    if (!value.is_list()) mismatch("a list");
    context_.spend(1 + value.items().size());
    const std::span<T> items = context_.arena.array<T>(value.items().size());
    for (std::size_t i = 0; i < items.size(); ++i) items[i] = (this->*convert)(value.items()[i]);
    return items;
  }

  Context& context_;
  const Invocation& call_;
  const NamedValue& attribute_;
  bool is_known_ = true;
};

}  // namespace

std::optional<Attribute::Payload> to_payload(Context& context, const Invocation& call,
                                             const NamedValue& attribute, AttributeType type) {
  return PayloadMaker(context, call, attribute).make(type);
}

}  // namespace graft
