#include "explain/pattern_text.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <graft/query.hpp>

#include "base/text.hpp"
#include "explain/lookup.hpp"
#include "explain/tracer.hpp"
#include "interp/convert.hpp"
#include "interp/node_view.hpp"
#include "match/nodes.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

constexpr int deepest = 40;
constexpr std::size_t most_nodes = 200, most_items = 16, line_width = 96;

bool is_identifier(std::string_view word) {
  const auto is_letter = [](char c) { return c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z'); };
  return !word.empty() && is_letter(word[0]) && std::all_of(word.begin(), word.end(), [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9');
  });
}

std::string string_literal(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  return out + '"';
}

// What a string cannot hold is left to a closing `*`.
std::string name_literal(std::string_view name, bool is_prefix) {
  if (printable(name) != name) {
    const auto is_odd = [](char c) { return c < ' ' || c > '~'; };
    name = {name.begin(), std::find_if(name.begin(), name.end(), is_odd)};
    is_prefix = true;
  }
  return string_literal(std::string(name) + (is_prefix || name.ends_with('*') ? "*" : ""));
}

std::string call_text(const std::string& callee, const std::vector<std::string>& arguments) {
  std::string flat, tall;
  for (const std::string& argument : arguments) {
    flat += (flat.empty() ? "" : ", ") + argument;
    tall += "\n  ";
    for (const char c : argument) tall += c == '\n' ? "\n  " : std::string(1, c);
    tall += ',';
  }
  const bool fits = flat.find('\n') == flat.npos && callee.size() + flat.size() < line_width;
  return callee + '(' + (fits ? flat : tall + '\n') + ')';
}

class PatternWriter {
 public:
  /// A loose pattern relies on no declaration.
  PatternWriter(Context& context, bool is_loose)
      : context_(context), graph_(context.graph), is_loose_(is_loose) {}

  // The first pass counts the uses of each value, which tells the second what needs a name.
  std::string write(NodeId root, int depth) {
    context_.begin(graph_[root].region, root);
    node_text(root, depth);
    counted_ = std::exchange(uses_, {});
    names_.clear();
    expanded_.clear();
    serials_.clear();
    std::string call = node_text(root, depth);
    std::string results;
    for (std::uint32_t i = 0; i < graph_[root].result_count; ++i) {
      if (graph_[graph_.result(root, i)].omitted || i == most_items) return call;
      results += (i > 0 ? ", " : "") + fresh_name("out");
    }
    return graph_[root].result_count > 1 ? '(' + results + ") @ " + call : call;
  }

 private:
  std::string fresh_name(const std::string& stem) {
    const int serial = ++serials_[stem];
    return serial == 1 ? stem : stem + std::to_string(serial);
  }

  std::string node_text(NodeId node, int depth) {
    expanded_.insert(node);
    const Operator& op = context_.operators.of(node);
    const bool is_declared = op.declaration != nullptr;
    const bool is_blind = is_loose_ || (is_declared && !has_newest_meaning(context_, node));
    std::vector<std::string> arguments;
    for (const Value input : inputs_of(context_, node)) {
      const bool is_cut = arguments.size() == most_items;
      arguments.push_back(is_cut ? '*' + fresh_name("rest") : input_text(input, depth - 1));
      if (is_cut) break;
    }
    if (is_blind || !add_attributes(node, arguments)) arguments.emplace_back("**_");
    if (is_declared && !is_blind && is_identifier(op.name.name)) {
      return call_text(full_name(op.name), arguments);
    }
    // With a `*`, the name is matched as a string even if it is declared.
    const std::string domain =
        op.name.domain.empty() ? "" : name_literal(op.name.domain, false) + '.';
    return call_text(domain + name_literal(op.name.name, is_declared), arguments);
  }

  // False if there are some that cannot be named.
  bool add_attributes(NodeId node, std::vector<std::string>& arguments) {
    const Value attributes = other_attributes(context_, Value::of(node), {});
    if (attributes.is_unknown()) return false;
    const Operator& op = context_.operators.of(node);
    bool names_all = true;
    for (std::size_t i = 0; i < attributes.items().size(); i += 2) {
      const std::string_view name = attributes.items()[i].as_text();
      if (!is_identifier(name) ||
          (op.declaration != nullptr && context_.operators.parameter_named(op, name) == no_index)) {
        names_all = false;
        continue;
      }
      arguments.push_back(std::string(name) + '=' +
                          literal(attributes.items()[i + 1]).value_or("_"));
    }
    return names_all;
  }

  std::optional<std::string> literal(Value value) {
    if (value.is_number() || value.is(Value::Kind::dtype)) {
      const std::string text = describe(context_, value);
      return text == "-nan" ? "nan" : text;
    }
    if (value.is(Value::Kind::text) && printable(value.as_text()) == value.as_text()) {
      return string_literal(value.as_text());
    }
    if (!value.is_list() || value.items().size() > most_items) return std::nullopt;
    std::string items;
    for (const Value item : value.items()) {
      items += (items.empty() ? "" : ", ") + literal(item).value_or("_");
    }
    return '[' + items + ']';
  }

  std::optional<std::string> constant_literal(Value value, const Tensor& tensor) {
    const bool is_list = tensor.rank() == 1 && category(tensor.dtype()) == Category::integer &&
                         static_cast<std::size_t>(tensor.size()) <= most_items;
    if (is_loose_ || tensor.is_sequence() || (tensor.rank() != 0 && !is_list)) return std::nullopt;
    const std::optional<Value> elements = plain_elements(context_, value);
    return elements ? literal(*elements) : std::nullopt;
  }

  std::string input_text(Value value, int depth) {
    if (value.is_none()) return "none";
    const Tensor* constant = context_.known_tensor(value);
    if (constant != nullptr) {
      if (auto text = constant_literal(value, *constant)) return std::move(*text);
    }
    if (!value.is_graph()) return "_";
    ++uses_[value.id()];
    if (const auto known = names_.find(value.id()); known != names_.end()) return known->second;
    if (constant != nullptr) return (names_[value.id()] = fresh_name("w")) + ": const";
    const NodeId producer = graph_[value.id()].producer;
    if (depth <= 0 || producer == NodeId::none || graph_[producer].region != context_.home ||
        expanded_.contains(producer) || expanded_.size() >= most_nodes ||
        graph_.result_position(value.id()) >= most_items) {
      return names_[value.id()] = fresh_name("x");
    }
    return producer_text(value.id(), depth);
  }

  std::string producer_text(ValueId value, int depth) {
    const NodeId node = graph_[value].producer;
    const std::uint32_t position = graph_.result_position(value);
    std::string& name = names_[value];
    std::string front;
    if (counted_[value] > 1 || position > 0) front = name = fresh_name("t");
    for (std::uint32_t i = 0; i < position; ++i) front.insert(0, "_, ");
    if (position > 0) front = '(' + front + ", *_)";
    if (!front.empty()) front += " @ ";
    bool is_shared = false;
    for (std::uint32_t i = 0; i < graph_[node].result_count; ++i) {
      const ValueId result = graph_.result(node, i);
      is_shared |= graph_[result].use_count > (result == value ? counted_[value] : 0);
    }
    return (is_shared ? "shared " : "") + front + node_text(node, depth);
  }

  Context& context_;
  const Graph& graph_;
  bool is_loose_;
  std::map<ValueId, std::uint32_t> uses_, counted_;
  std::map<ValueId, std::string> names_;
  std::map<std::string, int> serials_;
  std::set<NodeId> expanded_;
};

bool matches_at(const Dialect& dialect, Host& host, NodeId node, const std::string& pattern) {
  struct Accepting final : MatchHandler {
    bool accept(const Match& /*match*/) override { return true; }
  } handler;
  try {
    const Query query(dialect, pattern);
    Context context(query.pack(), host);
    Matcher matcher(context);
    return try_rule(context, matcher, context.program.rules[0], node, handler);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::string pattern_for(const Dialect& dialect, Host& host, NodeId node, int depth) {
  if (host.graph()[node].result_count == 0) {
    throw Error(node_title(host, node) + " has no output, so no pattern matches it");
  }
  const Pack no_rules = Pack::compile(dialect, {});
  Context context(no_rules, host);
  depth = std::min(depth, deepest);
  // A node may break its declaration in any number of ways, and the compiler knows them all.
  std::string pattern = PatternWriter(context, false).write(node, depth);
  if (matches_at(dialect, host, node, pattern)) return pattern;
  return PatternWriter(context, true).write(node, depth);
}

}  // namespace graft
