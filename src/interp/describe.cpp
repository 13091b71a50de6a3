// Values in words, for `print` and for reports.
#include <cmath>

#include "base/text.hpp"
#include "interp/convert.hpp"

namespace graft {
namespace {

using Kind = Value::Kind;
constexpr std::size_t most_items = 16;
constexpr int most_levels = 4;
constexpr std::size_t most_bytes = 1000;

std::string describe_real(Value number) {
  const bool is_narrow = number.noted_dtype() != DType::f64;
  std::string text = is_narrow ? fmt::format("{}", static_cast<float>(number.as_real()))
                               : fmt::format("{}", number.as_real());
  if (text.find_first_of(".en") == std::string::npos) text += ".0";
  return text;
}

std::string describe_at(Context& context, Value value, int level);

std::string describe_items(Context& context, Value list, int level) {
  const bool is_named = list.is(Kind::attributes);
  const std::size_t stride = is_named ? 2 : 1;
  const std::size_t count = list.items().size() / stride;
  std::size_t shown = level < most_levels ? std::min(count, most_items) : 0;
  std::string text = is_named ? "{" : "[";
  for (std::size_t i = 0; i < shown; ++i) {
    if (i > 0) text += ", ";
    if (is_named) text += printable(list.items()[i * stride].as_text()) + "=";
    text += describe_at(context, list.items()[i * stride + stride - 1], level + 1);
    if (text.size() > most_bytes) shown = i + 1;
  }
  if (shown < count) text += fmt::format("{}… {} more", shown > 0 ? ", " : "", count - shown);
  return text + (is_named ? "}" : "]");
}

std::string describe_tensor(Context& context, Value value, int level) {
  const Tensor* known = context.known_tensor(value);
  const ValueType type = known ? context.facts.type_of(*known) : context.facts.type(value.id());
  std::string words = text(type, context.dims);
  if (value.is_graph() && context.graph[value.id()].life == Life::live) {
    words = printable(context.host.value_name(value.id())) + ": " + words;
  }
  if (known != nullptr && static_cast<std::size_t>(known->size()) <= most_items) {
    if (const auto elements = plain_elements(context, value)) {
      words += " = " + describe_at(context, *elements, level);
    }
  }
  return words;
}

std::string describe_at(Context& context, Value value, int level) {
  switch (value.kind()) {
    case Kind::boolean:
      return value.as_integer() != 0 ? "true" : "false";
    case Kind::integer:
      return std::to_string(value.as_integer());
    case Kind::large:
      return std::to_string(static_cast<std::uint64_t>(value.as_integer()));
    case Kind::host_type:
      return printable(value.as_text());
    case Kind::real:
      return describe_real(value);
    case Kind::dim:
      return printable(context.dims.text(value.as_dim()));
    case Kind::text:
      return '"' + printable(value.as_text().substr(0, most_bytes)) +
             (value.as_text().size() > most_bytes ? "…\"" : "\"");
    case Kind::dtype:
      return std::string(name(value.as_dtype()));
    case Kind::type:
      return text(value.as_type(), context.dims);
    case Kind::op: {
      const OpName op = value.as_operator().name;
      return printable(op.domain) + (op.domain.empty() ? "" : ".") + printable(op.name);
    }
    case Kind::list:
    case Kind::attributes:
      return describe_items(context, value, level);
    case Kind::tensor:
    case Kind::graph:
      return describe_tensor(context, value, level);
    case Kind::node:
      if (value.as_node() == NodeId::none) return "erase";
      if (context.graph[value.as_node()].life == Life::draft)
        return describe_at(context, Value::of(&context.operators.of(value.as_node())), level);
      return printable(context.host.node_name(value.as_node()));
    default:
      return std::string(kind_name(value));
  }
}

}  // namespace

std::string_view kind_name(Value value) {
  // clang-format off
  switch (value.kind()) {
    case Kind::unset: return "nothing";
    case Kind::unknown: return "unknown";
    case Kind::none: return "none";
    case Kind::boolean: return "a boolean";
    case Kind::integer: return "a whole number";
    case Kind::large: return "a whole number from 2^63 up";
    case Kind::host_type: return "a type";
    case Kind::real: return "a float";
    case Kind::dim: return "a dimension";
    case Kind::text: return "a string";
    case Kind::dtype: return "an element type";
    case Kind::type: return "a tensor type";
    case Kind::op: return "an operator";
    case Kind::list: return "a list";
    case Kind::attributes: return "a record";
    case Kind::zipped: return "a zip of graph values";
    case Kind::tensor:
    case Kind::graph: return "a tensor";
    case Kind::node: return "a node";
    case Kind::region: return "a subgraph";
    default: return "an attribute that rules cannot read";
  }
  // clang-format on
}

std::string describe(Context& context, Value value) {
  std::string words = describe_at(context, value, 0);
  context.steps += 4 * words.size();
  return words;
}

}  // namespace graft
