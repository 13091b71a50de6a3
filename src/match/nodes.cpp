#include "match/nodes.hpp"

#include <algorithm>

#include "interp/compare.hpp"
#include "interp/node_view.hpp"

namespace graft {
namespace {

Value or_default(Context& context, NodeId node, std::uint32_t parameter, Value given, bool raw) {
  if (!given.is_none() || raw) return given;
  if (parameter == no_index || !form_of(context, node)) return {};
  const Value usual = default_of(context, node, parameter);
  return usual.is_none() ? Value() : usual;
}

bool is_named(const Context& context, const NamedArguments& listed, std::uint32_t parameter,
              std::string_view name) {
  if (parameter < 64 && (listed.parameters >> parameter & 1) != 0) return true;
  const auto names = part(context.program.names, listed.names);
  return std::any_of(names.begin(), names.end(),
                     [&](Text text) { return context.program[text] == name; });
}

// The attributes, with those added that an old opset defaults differently.
Invocation spelled_out(Context& context, Value node) {
  Invocation call = invocation_of(context, node.as_node());
  const Form form = form_of(context, node.as_node());
  if (form.has_newest_defaults || node.has(Value::own_meaning)) return call;
  for (std::uint32_t i = call.op->input_count; i < form.placements.size(); ++i) {
    if (form.placements[i].has_newest_default || !call.given(i).is_none()) continue;
    call.set({i, context.program[call.op->parameters[i].name], default_of(context, call, form, i)});
  }
  return call;
}

// Whether every attribute is one that the pattern names, which needs no look at their values.
bool names_every_attribute(Context& context, NodeId node, const Form& form,
                           const NamedArguments& listed) {
  const auto attributes = context.graph.attributes(node);
  return std::all_of(attributes.begin(), attributes.end(), [&](const Attribute& attribute) {
    return is_named(context, listed, context.operators.parameter_stored_as(form, attribute.name),
                    attribute.name);
  });
}

std::optional<Unnamed> find_unnamed_argument(Context& context, Value node,
                                             const NamedArguments& listed) {
  const Invocation call = spelled_out(context, node);
  const Operator& op = *call.op;
  const Form own = form_of(context, node.as_node());
  const auto check = [&](Unnamed unnamed, std::uint32_t parameter) -> std::optional<Unnamed> {
    if (unnamed.found.is_none() || is_named(context, listed, parameter, unnamed.name))
      return std::nullopt;
    unnamed.usual = Value::none();
    if (parameter == no_index || !own) return unnamed;
    const bool is_retired = op.newest.placements[parameter].kind == Placement::Kind::missing;
    const Form& form = is_retired || node.has(Value::own_meaning) ? own : op.newest;
    if (is_default(context, call, form, parameter, unnamed.found) == Truth::yes)
      return std::nullopt;
    unnamed.usual = default_of(context, call, form, parameter);
    return unnamed;
  };
  for (std::uint32_t i = listed.input_count; !listed.open_inputs && i < call.inputs.size(); ++i) {
    const bool is_single = i < op.input_count && !op.newest.placements[i].variadic;
    const std::string_view name = is_single ? context.program[op.parameters[i].name] : "";
    if (auto found =
            check({Unnamed::Kind::input, i, name, call.inputs[i]}, is_single ? i : no_index))
      return found;
  }
  for (std::size_t i = 0; !listed.open_attributes && i < call.attributes.size(); ++i) {
    const NamedValue& attribute = call.attributes[i];
    if (auto found = check({Unnamed::Kind::attribute, 0, attribute.name, attribute.value},
                           attribute.parameter)) {
      return found;
    }
  }
  return std::nullopt;
}

bool matches_part(std::string_view name, std::string_view wanted, bool is_prefix) {
  return is_prefix ? name.starts_with(wanted) : name == wanted;
}

}  // namespace

bool has_newest_meaning(Context& context, NodeId node) {
  const Form form = form_of(context, node);
  return form && (form->agrees == no_index ||
                  agrees(context, invocation_of(context, node), form) == Truth::yes);
}

bool matches_name(Context& context, NodeId node, std::uint32_t pattern) {
  const Operator& op = context.operators.of(node);
  if (pattern == no_index) {
    const Node& record = context.graph[node];
    return record.result_count > 0 && !record.is_phi && !op.has(Trait::constant);
  }
  const NamePattern& wanted = context.program.name_patterns[pattern];
  return matches_part(op.name.domain, context.program[wanted.domain], wanted.domain_is_prefix) &&
         matches_part(op.name.name, context.program[wanted.name], wanted.name_is_prefix);
}

Value read_parameter(Context& context, NodeId node, std::uint32_t parameter, bool raw) {
  return or_default(context, node, parameter, parameter_of(context, node, parameter), raw);
}

Value read_input(Context& context, NodeId node, std::uint32_t position, bool raw) {
  const Value given = input_of(context, node, position);
  if (!given.is_none()) return given;
  const bool is_declared = position < context.operators.of(node).input_count;
  return or_default(context, node, is_declared ? position : no_index, given, raw);
}

Value read_named(Context& context, NodeId node, std::string_view name, bool raw) {
  const Value value = named_of(context, node, name, raw);
  return value.is_none() && !raw ? Value() : value;
}

Value read_inputs(Context& context, NodeId node, std::uint32_t first) {
  const Values inputs = inputs_of(context, node);
  return context.list(view(inputs).subspan(std::min<std::size_t>(first, inputs.size())));
}

Value read_results(Context& context, NodeId node, std::uint32_t count) {
  const Graph& graph = context.graph;
  const Form form = form_of(context, node);
  const bool is_free = !form || form->results.count == 0 ||
                       part(context.program.results, form->results).back().variadic;
  if (is_free || count == no_index) count = graph[node].result_count;
  const std::span<Value> results = context.allocate(count);
  for (std::uint32_t i = 0; i < count; ++i) {
    const bool exists = i < graph[node].result_count && !graph[graph.result(node, i)].omitted;
    results[i] = exists ? Value::of(graph.result(node, i)) : Value::none();
  }
  return Value::list(results);
}

std::optional<Unnamed> find_unnamed(Context& context, Value node, const NamedArguments& listed) {
  const NodeId id = node.as_node();
  const Form form = form_of(context, id);
  // A pattern that says nothing of the attributes passes them on, whatever they mean.
  const bool is_blind = listed.open_attributes && listed.names.count == 0;
  if (node.has(Value::own_meaning) && !is_blind && form && !has_newest_meaning(context, id)) {
    return Unnamed{Unnamed::Kind::meaning};
  }
  const bool inputs_fit = listed.open_inputs ||
                          (form.is_direct && context.graph[id].operand_count <= listed.input_count);
  if (inputs_fit &&
      (listed.open_attributes ||
       (form.has_newest_defaults && names_every_attribute(context, id, form, listed)))) {
    return std::nullopt;
  }
  return find_unnamed_argument(context, node, listed);
}

Value other_attributes(Context& context, Value node, const NamedArguments& listed) {
  if (context.graph[node.as_node()].attribute_count == 0 &&
      form_of(context, node.as_node()).has_newest_defaults) {
    return Value::list({}, Value::Kind::attributes);
  }
  Values pairs;
  const Invocation call = spelled_out(context, node);
  for (const NamedValue& attribute : call.attributes) {
    if (is_named(context, listed, attribute.parameter, attribute.name)) continue;
    if (attribute.value.is_unknown()) return attribute.value;
    pairs.push_back(Value::text(attribute.name));
    pairs.push_back(attribute.value);
  }
  return Value::list(context.list(view(pairs)).items(), Value::Kind::attributes);
}

}  // namespace graft
