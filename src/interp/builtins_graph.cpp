// The built-in functions that look at the graph around a value.
#include "interp/builtins.hpp"
#include "interp/convert.hpp"
#include "interp/node_view.hpp"

namespace graft {
namespace {

void require_value(Context& context, Value value, std::string_view lacks) {
  if (!value.is_tensor() && !value.is_none() && !value.is(Value::Kind::node))
    context.fail("{} has no {}", kind_name(value), lacks);
}

std::string_view text_of(Context& context, Value name) {
  if (!name.is(Value::Kind::text)) context.fail("a name must be a string, not {}", kind_name(name));
  return name.as_text();
}

GraphValue usage(Context& context, Value value) {
  require_value(context, value, "users");
  if (!value.is_graph()) return {};
  context.watched.push_back(value.id());
  return context.graph[value.id()];
}

// Constants and the graph's inputs have no node.
NodeId node_behind(Context& context, Value value) {
  require_value(context, value, "producer");
  context.reads_beyond_pattern = true;
  return context.known_tensor(value) != nullptr ? NodeId::none : producer_of(context, value);
}

void add_results(Context& context, NodeId node, Values& results) {
  const Graph& graph = context.graph;
  context.spend(1 + graph[node].result_count);
  context.reads_beyond_pattern = context.reads_users = true;
  for (std::uint32_t i = 0; i < graph[node].result_count; ++i) {
    if (!graph[graph.result(node, i)].omitted) results.push_back(Value::of(graph.result(node, i)));
  }
}

// What a body gives back is used by the node that owns the body.
Value consumers(Context& context, Value value) {
  const Graph& graph = context.graph;
  Values results;
  for (UseId use = usage(context, value).first_use; use != UseId::none; use = graph.next_use(use)) {
    const Node& user = graph[graph.user(use)];
    const NodeId node = user.op == OpId::none ? graph[user.region].owner : graph.user(use);
    if (node != NodeId::none) add_results(context, node, results);
  }
  context.reads_beyond_pattern = true;
  return context.list(view(results));
}

// A body's last outputs are its node's results.
Value yielded(Context& context, Value value, NodeId node) {
  const Graph& graph = context.graph;
  Values values;
  for (const RegionId body : value.is_graph() ? graph.bodies(node) : std::vector<RegionId>()) {
    const std::size_t from_back = graph[node].result_count - graph.result_position(value.id());
    const auto outputs = graph.outputs(body);
    if (from_back <= outputs.size())
      values.push_back(Value::of(outputs[outputs.size() - from_back]));
    context.reads_users = true;
  }
  return context.list(view(values));
}

Value attributes_of(Context& context, NodeId node) {
  Values fields;
  for (const NamedValue& attribute : invocation_of(context, node).attributes) {
    fields.insert(fields.end(), {Value::text(attribute.name), attribute.value});
  }
  return Value::list(context.list(view(fields)).items(), Value::Kind::attributes);
}

Value ask_producer(Context& context, Builtin builtin, std::span<const Value> arguments) {
  const std::string_view name =
      builtin == Builtin::attribute_of ? text_of(context, arguments[1]) : "";
  const NodeId node = node_behind(context, arguments[0]);
  const bool is_there = node != NodeId::none;
  Values items;
  switch (builtin) {
    case Builtin::producer:
      return is_there ? Value::of(&context.operators.of(node)).with(Value::own_meaning)
                      : Value::none();
    case Builtin::attribute_of:
      return is_there ? named_of(context, node, name, false) : Value::none();
    case Builtin::attributes_of:
      return is_there ? attributes_of(context, node) : Value::list({}, Value::Kind::attributes);
    case Builtin::yielded:
      return is_there ? yielded(context, arguments[0], node) : Value::list({});
    case Builtin::operands:
      if (is_there) items = inputs_of(context, node);
      break;
    default:
      if (is_there) add_results(context, node, items);
  }
  return context.list(view(items));
}

Value measured(Context& context, Value value) {
  require_value(context, value, "measurement");
  if (!value.is_graph() || !context.host.measure) return Value::none();
  if (!context.measurements) context.measurements = context.host.measure(context.host);
  const Measurements& all = *context.measurements;
  if (index_of(value.id()) >= all.size() || all[index_of(value.id())].count == 0)
    return Value::none();
  const Measurement& found = all[index_of(value.id())];
  const Value fields[] = {Value::text("mean"),   Value::real(found.mean),
                          Value::text("spread"), Value::real(found.spread),
                          Value::text("low"),    Value::real(found.low),
                          Value::text("high"),   Value::real(found.high)};
  return Value::list(context.list(fields).items(), Value::Kind::attributes);
}

// What a rule is building has no name yet.
Value ask_name(Context& context, Builtin builtin, std::span<const Value> arguments) {
  const Value value = arguments[0];
  require_value(context, value, "name");
  if (builtin == Builtin::value_name) {
    const bool is_live = value.is_graph() && context.graph[value.id()].life == Life::live;
    return context.text(is_live ? context.host.value_name(value.id()) : "");
  }
  const NodeId node = producer_of(context, value);
  const bool is_live = node != NodeId::none && context.graph[node].life == Life::live;
  if (builtin == Builtin::node_name)
    return context.text(is_live ? context.host.node_name(node) : "");
  const std::string_view key = text_of(context, arguments[1]);
  for (const Host::Annotation& entry :
       is_live ? context.host.metadata(node) : std::vector<Host::Annotation>()) {
    if (entry.key == key) return context.text(entry.value);
  }
  return Value::text("");
}

}  // namespace

Value ask_graph(Context& context, Builtin builtin, std::span<const Value> arguments) {
  // An old opset keeps some operands as attributes, which a function may take from its caller.
  if (arguments[0].is(Value::Kind::opaque)) return Value::unknown();
  switch (builtin) {
    case Builtin::users:
      return Value::integer(usage(context, arguments[0]).use_count);
    case Builtin::is_output:
      return Value::boolean(usage(context, arguments[0]).output_count > 0);
    case Builtin::is_new:
      require_value(context, arguments[0], "origin");
      return Value::boolean(!arguments[0].is_graph() || !context.is_given(arguments[0].id()));
    case Builtin::is_rewired:
      return Value::boolean(usage(context, arguments[0]).is_rewired);
    case Builtin::has_default:
      return Value::boolean(usage(context, arguments[0]).has_default);
    case Builtin::measured:
      return measured(context, arguments[0]);
    case Builtin::consumers:
      return consumers(context, arguments[0]);
    case Builtin::node_name:
    case Builtin::value_name:
    case Builtin::metadata:
      return ask_name(context, builtin, arguments);
    default:
      return ask_producer(context, builtin, arguments);
  }
}

}  // namespace graft
