// Calls of the functions that the embedding program supplies.
#include <type_traits>

#include "interp/convert.hpp"
#include "interp/interpreter.hpp"

namespace graft {

using Kind = Value::Kind;

Argument to_argument(Context& context, Value value) {
  if (const Tensor* tensor = context.known_tensor(value)) return *tensor;
  switch (value.kind()) {
    case Kind::none:
      return {};
    case Kind::boolean:
      return value.as_integer() != 0;
    case Kind::integer:
      return value.as_integer();
    case Kind::large:
    case Kind::real:
      return value.as_real();
    case Kind::dim:
      return value.as_dim();
    case Kind::host_type:
    case Kind::text:
      return std::string(value.as_text());
    case Kind::dtype:
      return value.as_dtype();
    case Kind::op:
      return describe(context, value);
    case Kind::graph:
      context.facts.type(value.id());  // so that the function finds it in the graph
      return value.id();
    case Kind::list: {
      const Nested nested(context);
      context.spend(value.items().size());
      std::vector<Argument> items;
      items.reserve(value.items().size());
      for (const Value item : value.items()) items.push_back(to_argument(context, item));
      return items;
    }
    default:
      context.fail("an extern function cannot take {}", kind_name(value));
  }
}

namespace {

Value graph_value(Context& context, ValueId id) {
  const Graph& graph = context.graph;
  const bool is_visible = index_of(id) < graph.value_count() && graph[id].life != Life::erased &&
                          graph.encloses(graph[id].region, context.region);
  if (!is_visible) context.fail("an extern function returned a value that the rule cannot reach");
  return Value::of(id);
}

Value from_argument(Context& context, const Argument& argument) {
  const auto convert = [&]<class T>(const T& given) {
    if constexpr (std::is_same_v<T, std::monostate>) {
      return Value::none();
    } else if constexpr (std::is_same_v<T, bool>) {
      return Value::boolean(given);
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      return Value::integer(given);
    } else if constexpr (std::is_same_v<T, double>) {
      return Value::real(given);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return context.text(given);
    } else if constexpr (std::is_same_v<T, Tensor>) {
      return given ? context.hold(given) : Value::none();
    } else if constexpr (std::is_same_v<T, ValueId>) {
      return graph_value(context, given);
    } else if constexpr (std::is_same_v<T, std::vector<Argument>>) {
      const Nested nested(context);
      const std::span<Value> items = context.allocate(given.size());
      for (std::size_t i = 0; i < items.size(); ++i) {
        items[i] = from_argument(context, given[i]);
        if (items[i].is_unknown()) return items[i];
      }
      return Value::list(items);
    } else {
      return Value::of(given);
    }
  };
  return std::visit(convert, static_cast<const Argument::variant&>(argument));
}

}  // namespace

Value call_extern(Context& context, const Function& function, std::span<const Value> arguments) {
  const std::string_view name = context.program[function.name];
  context.range = function.range;
  const ExternFunction* supplied = context.pack.extern_function(name);
  if (supplied == nullptr) context.fail("the extern function '{}' was not supplied", name);
  std::vector<Argument> given;
  given.reserve(arguments.size());
  for (const Value value : arguments) given.push_back(to_argument(context, value));
  Argument result;
  try {
    result = (*supplied)(context.host, given);
  } catch (const std::exception& error) {
    context.fail("the extern function '{}' failed: {}", name, error.what());
  } catch (...) {
    context.fail("the extern function '{}' failed", name);
  }
  return from_argument(context, result);
}

}  // namespace graft
