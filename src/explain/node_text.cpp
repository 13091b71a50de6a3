#include "explain/node_text.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/report.hpp"
#include "base/text.hpp"
#include "explain/lookup.hpp"
#include "interp/convert.hpp"
#include "interp/interpreter.hpp"
#include "interp/node_view.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

constexpr std::size_t most_listed = 8;

std::vector<std::string> attribute_texts(Context& context, NodeId node) {
  context.begin(context.graph[node].region);
  const Form form = form_of(context, node);
  std::vector<std::string> texts;
  for (const Attribute& attribute : context.graph.attributes(node)) {
    const std::uint32_t parameter = context.operators.parameter_stored_as(form, attribute.name);
    const AttributeType type =
        parameter != no_index ? form.placements[parameter].type : AttributeType::any;
    texts.push_back(printable(attribute.name) + '=' +
                    describe(context, attribute_value(context, attribute.value, type)));
  }
  return texts;
}

// "y = Transpose(x, perm=[1, 0])".
std::string node_line(Context& context, NodeId node, bool has_types = false) {
  const Graph& graph = context.graph;
  std::vector<std::string> results, arguments;
  for (std::uint32_t i = 0; i < graph[node].result_count; ++i) {
    results.push_back(printable(context.host.value_name(graph.result(node, i))));
    if (has_types)
      results.back() +=
          ": " + printable(text(context.facts.type(graph.result(node, i)), context.dims));
  }
  for (const ValueId operand : graph.operands(node)) {
    arguments.push_back(operand == ValueId::none ? "none"
                                                 : printable(context.host.value_name(operand)));
  }
  for (std::string& text : attribute_texts(context, node)) arguments.push_back(std::move(text));
  return fmt::format("{}{}{}({})", fmt::join(results, ", "), results.empty() ? "" : " = ",
                     printable(operator_of(graph, node)), fmt::join(arguments, ", "));
}

std::string source_words(const Context& context, ValueId value) {
  const NodeId producer = context.graph[value].producer;
  if (producer != NodeId::none) return "from " + node_title(context.host, producer);
  return context.graph.constant(value) != nullptr ? "a constant" : "an input of the graph";
}

std::string user_words(const Context& context, ValueId value) {
  const Graph& graph = context.graph;
  std::vector<std::string> users;
  UseId use = graph[value].first_use;
  for (; use != UseId::none && users.size() < most_listed; use = graph.next_use(use)) {
    const NodeId user = graph.user(use);
    users.push_back(graph[user].op == OpId::none ? "the graph's outputs"
                                                 : node_title(context.host, user));
  }
  if (use != UseId::none)
    users.push_back(fmt::format("{} more", graph[value].use_count - users.size()));
  return users.empty() ? "unused" : "to " + listed(users, "and");
}

}  // namespace

std::string node_details(const Dialect& dialect, Host& host, NodeId node, bool colour) {
  const Pack no_rules = Pack::compile(dialect, {});
  Context context(no_rules, host);
  const Graph& graph = context.graph;
  std::string out = painted(Style::bold, node_title(host, node), colour) + '\n';
  const auto add = [&](std::string_view label, std::string_view text) {
    out += fmt::format("  {} {}\n", painted(Style::cyan, fmt::format("{:9}", label), colour), text);
  };
  const auto add_value = [&](std::string_view label, ValueId value, auto neighbours) {
    if (value == ValueId::none || graph[value].omitted) return add(label, "none");
    add(label, printable(describe(context, Value::of(value))));
    add("", painted(Style::faint, neighbours(context, value), colour));
  };
  if (const NodeId owner = graph[graph[node].region].owner; owner != NodeId::none) {
    add("inside", node_title(host, owner));
  }
  for (const std::string& text : attribute_texts(context, node)) add("attribute", text);
  for (std::uint32_t i = 0; i < graph[node].operand_count; ++i) {
    add_value(fmt::format("input {}", i), graph.operands(node)[i], source_words);
  }
  for (std::uint32_t i = 0; i < graph[node].result_count; ++i) {
    add_value(fmt::format("output {}", i), graph.result(node, i), user_words);
  }
  for (const Host::Annotation& entry : host.metadata(node)) {
    add("metadata", printable(entry.key));
    for (std::string_view rest = entry.value; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      add("", painted(Style::faint, printable(line), colour));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
  }
  return out;
}

std::string difference(const Dialect& dialect, Host& before, Host& after, bool colour) {
  const Pack no_rules = Pack::compile(dialect, {});
  Context old_context(no_rules, before), new_context(no_rules, after);
  const Graph &old_graph = before.graph(), &new_graph = after.graph();
  struct Line {
    std::uint32_t position;
    bool is_new;
    std::string text;
  };
  std::vector<Line> lines;
  for (std::uint32_t id = 0; id < new_graph.node_count(); ++id) {
    const NodeId node{id};
    const bool was_there = id < old_graph.node_count() && old_graph.is_operation(node);
    const bool is_there = new_graph.is_operation(node);
    if (was_there && is_there) {
      const auto a = old_graph.operands(node), b = new_graph.operands(node);
      if (std::equal(a.begin(), a.end(), b.begin(), b.end())) continue;
    }
    const std::string old_line = was_there ? node_line(old_context, node) : "";
    const std::string new_line = is_there ? node_line(new_context, node) : "";
    if (old_line == new_line) continue;
    if (was_there) lines.push_back({old_graph[node].position, false, "- " + old_line});
    if (is_there) lines.push_back({new_graph[node].position, true, "+ " + new_line});
  }
  // A constant has no position, and stands before the first node that uses it.
  const auto add_constant = [&](Context& context, ValueId value, bool is_new) {
    const GraphValue& record = context.graph[value];
    const NodeId user = record.use_count > 0 ? context.graph.user(record.first_use) : NodeId::none;
    const std::uint32_t position = user != NodeId::none ? context.graph[user].position : 0;
    context.begin(record.region);
    lines.push_back({position, is_new,
                     (is_new ? "+ " : "- ") + printable(describe(context, Value::of(value)))});
  };
  const auto node_lines = static_cast<std::ptrdiff_t>(lines.size());
  for (std::uint32_t id = 0; id < new_graph.value_count(); ++id) {
    const ValueId value{id};
    const auto has = [&](const Graph& graph) {
      return id < graph.value_count() && graph[value].life == Life::live &&
             graph[value].producer == NodeId::none && graph.constant(value) != nullptr;
    };
    if (has(old_graph) && !has(new_graph)) add_constant(old_context, value, false);
    if (has(new_graph) && !has(old_graph)) add_constant(new_context, value, true);
  }
  std::rotate(lines.begin(), lines.begin() + node_lines, lines.end());
  std::stable_sort(lines.begin(), lines.end(), [](const Line& a, const Line& b) {
    return std::tie(a.position, a.is_new) < std::tie(b.position, b.is_new);
  });
  std::string out;
  for (const Line& line : lines) {
    out += painted(line.is_new ? Style::green : Style::red, line.text, colour) + '\n';
  }
  return out;
}

std::string node_listing(const Dialect& dialect, Host& host, std::span<const NodeId> nodes) {
  const Pack pack = Pack::compile(dialect, {});
  Context context(pack, host);
  std::string out;
  for (const NodeId node : nodes) {
    context.begin(context.graph[node].region);
    for (RegionId outer = context.graph[context.region].parent; outer != RegionId::none;
         outer = context.graph[outer].parent)
      out += "  ";
    out += fmt::format("{}: {}\n", printable(host.node_name(node)), node_line(context, node, true));
  }
  return out;
}

std::string expression_value(const Pack& expression, Host& host,
                             std::function<void(std::string_view)> print) {
  Context context(expression, host);
  context.print = std::move(print);
  context.begin(RegionId{0});
  const auto function = static_cast<std::uint32_t>(context.program.functions.size() - 1);
  try {
    std::string text = describe(context, call_function(context, function, {}));
    context.roll_back();
    return text;
  } catch (const Refusal& refusal) {
    context.roll_back();
    throw Error(
        Diagnostic{.message = refusal.reason, .location = context.program.locate(refusal.range)});
  } catch (...) {
    context.roll_back();
    throw;
  }
}

}  // namespace graft
