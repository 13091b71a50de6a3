// Where a pattern matches.
#include <algorithm>
#include <cmath>

#include <graft/query.hpp>

#include "base/report.hpp"
#include "base/text.hpp"
#include "compile/compile.hpp"
#include "explain/lookup.hpp"
#include "explain/tracer.hpp"
#include "interp/convert.hpp"
#include "match/rule_index.hpp"
#include "provenance/words.hpp"
#include "rewrite/worklist.hpp"

namespace graft {
namespace {

void append_json(Context& context, Value value, std::string& out);

void append_tensor(Context& context, Value value, std::string& out) {
  const Tensor* known = context.known_tensor(value);
  const ValueType type = known ? context.facts.type_of(*known) : context.facts.type(value.id());
  const bool is_named = value.is_graph() && context.graph[value.id()].life == Life::live;
  out += "{\"name\": " + (is_named ? json_string(context.host.value_name(value.id())) : "null");
  out += ", \"type\": " + json_string(text(type, context.dims));
  if (known != nullptr && static_cast<std::size_t>(known->size()) <= ValueType::max_elements) {
    if (const auto elements = plain_elements(context, value)) {
      append_json(context, *elements, out += ", \"value\": ");
    }
  }
  out += '}';
}

void append_json(Context& context, Value value, std::string& out) {
  const Nested nested(context);
  const bool is_named = value.is(Value::Kind::attributes);
  if (value.is_tensor()) {
    append_tensor(context, value, out);
  } else if (value.is_list() || is_named) {
    context.spend(value.items().size());
    out += is_named ? '{' : '[';
    for (std::size_t i = 0; i < value.items().size(); ++i) {
      if (i > 0) out += is_named && i % 2 == 1 ? ": " : ", ";
      append_json(context, value.items()[i], out);
    }
    out += is_named ? '}' : ']';
  } else if (value.is_none()) {
    out += "null";
  } else if (value.is(Value::Kind::text)) {
    append_json_string(out, value.as_text());
  } else if (value.is_number() && std::isfinite(value.as_real())) {
    out += describe(context, value);
  } else {
    append_json_string(out, describe(context, value));
  }
}

class Finder final : MatchHandler {
 public:
  Finder(const Pack& pack, Host& host, const FindOptions& options)
      : context_(pack, host), options_(options) {}

  Matches run() {
    Matcher matcher(context_);
    RuleIndex index(context_, {0});
    const bool tries_all = options_.root == NodeId::none;
    for (const NodeId node : tries_all ? all_nodes(context_.host) : std::vector{options_.root}) {
      check_cancel(options_.cancel);
      context_.begin(context_.graph[node].region, node);
      if (index.candidates(node).empty()) continue;
      if (try_rule(context_, matcher, context_.program.rules[0], node, *this)) ++matches_.count;
    }
    return std::move(matches_);
  }

 private:
  bool accept(const Match& match) override {
    if (matches_.found.size() >= options_.limit) return true;
    Found found{context_.root, distinct_nodes(match)};
    for (const Variable& variable : part(context_.program.variables, match.rule.variables)) {
      const Value value = match.registers[variable.slot];
      Binding binding{std::string(context_.program[variable.name]), describe(context_, value)};
      append_json(context_, value, binding.json);
      if (value.is_graph() && context_.graph[value.id()].life == Life::live) {
        binding.value = value.id();
      }
      found.bindings.push_back(std::move(binding));
    }
    // The picture shows these types.
    for (const NodeId node : found.nodes) {
      if (context_.graph[node].result_count > 0) context_.facts.type(context_.graph.result(node));
    }
    matches_.found.push_back(std::move(found));
    return true;
  }

  Context context_;
  const FindOptions& options_;
  Matches matches_;
};

}  // namespace

Query::Query(const Dialect& dialect, std::string_view pattern, std::span<const std::string> packs,
             const PackOptions& options, std::span<const SourceFile> definitions)
    : pack_(compile_query(dialect, pattern, packs, options, definitions)) {}

Matches find(const Query& query, Host& host, const FindOptions& options) {
  return Finder(query.pack(), host, options).run();
}

std::string render(const Matches& matches, const Host& host, bool colour) {
  std::string out;
  for (const Found& found : matches.found) {
    out += painted(Style::bold, node_title(host, found.root), colour) + '\n';
    for (const NodeId node : std::span(found.nodes).subspan(1)) {
      out += painted(Style::faint, "  with " + node_title(host, node), colour) + '\n';
    }
    for (const Binding& binding : found.bindings) {
      out += fmt::format("  {} = {}\n", painted(Style::cyan, binding.name, colour),
                         printable(binding.text));
    }
  }
  if (matches.found.size() < matches.count) {
    out += fmt::format("… and {} more\n", matches.count - matches.found.size());
  }
  return out + counted(matches.count, "match") + '\n';
}

std::string to_json(const Matches& matches, const Host& host) {
  std::string out = "[";
  for (const Found& found : matches.found) {
    out += fmt::format(R"({}{{"node": {}, "target": {}, "nodes": [)", out.size() > 1 ? ",\n" : "\n",
                       json_string(host.node_name(found.root)),
                       json_string(operator_of(host.graph(), found.root)));
    for (const NodeId node : found.nodes) {
      append_json_string(out += node != found.root ? ", " : "", host.node_name(node));
    }
    out += "], \"bindings\": {";
    for (const Binding& binding : found.bindings) {
      out += &binding != found.bindings.data() ? ", " : "";
      out += json_string(binding.name) + ": " + binding.json;
    }
    out += "}}";
  }
  return out + (matches.found.empty() ? "]\n" : "\n]\n");
}

}  // namespace graft
