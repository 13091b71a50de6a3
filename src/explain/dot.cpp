// Pictures of matches, for Graphviz.
#include <map>
#include <set>

#include <fmt/format.h>

#include <graft/query.hpp>

#include "base/text.hpp"
#include "explain/lookup.hpp"

namespace graft {
namespace {

// Within quotes, where Graphviz also reads HTML entities.
std::string escaped(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string shown = printable(text), out;
  if (shown.size() > longest) {
    std::size_t cut = shown.size() - longest;
    while ((static_cast<unsigned char>(shown[cut]) & 0xc0) == 0x80) ++cut;
    shown = "…" + shown.substr(cut);
  }
  for (const char c : shown) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
    if (c == '&') out += "amp;";
  }
  return out;
}

class MatchPicture {
 public:
  MatchPicture(const Host& host, const Found& found, std::size_t number, std::string& out)
      : host_(host),
        graph_(host.graph()),
        found_(found),
        number_(number),
        out_(out),
        matched_(found.nodes.begin(), found.nodes.end()) {
    for (const Binding& binding : found.bindings) {
      std::string& names = names_[binding.value];
      names += (names.empty() ? "" : ", ") + binding.name;
    }
  }

  void draw() {
    // `show` draws a part of the graph, which binds nothing and is no match.
    const bool is_match = !found_.bindings.empty() || number_ > 1;
    const std::string label = is_match ? fmt::format("match {}", number_) : "";
    out_ += fmt::format("  subgraph cluster_{} {{\n    label=\"{}\";\n", number_, label);
    for (const NodeId node : found_.nodes) draw_node(node);
    for (const NodeId node : found_.nodes) {
      for (const ValueId operand : graph_.operands(node)) {
        if (operand != ValueId::none) draw_edge(operand, source_of(operand), id_of(node), true);
      }
      for (std::uint32_t i = 0; i < graph_[node].result_count; ++i) {
        draw_users(graph_.result(node, i));
      }
    }
    out_ += "  }\n";
  }

 private:
  std::string id_of(NodeId node) const { return fmt::format("m{}_n{}", number_, index_of(node)); }

  std::string draw_shape(std::string id, std::string_view label, std::string_view style) {
    if (drawn_.insert(id).second)
      out_ += fmt::format("    {} [label=\"{}\"{}];\n", id, label, style);
    return id;
  }

  std::string draw_node(NodeId node) {
    const std::string_view style =
        node == found_.root ? R"(, fillcolor="#ffc857", color=black, fontcolor=black, penwidth=2)"
        : matched_.contains(node) ? R"(, fillcolor="#ffecb8", color=black, fontcolor=black)"
                                  : "";
    return draw_shape(id_of(node),
                      escaped(operator_of(graph_, node)) + "\\n" + escaped(host_.node_name(node)),
                      style);
  }

  std::string draw_value(ValueId value, std::string_view kind) {
    return draw_shape(fmt::format("m{}_{}{}", number_, kind.front(), index_of(value)),
                      escaped(kind) + "\\n" + escaped(host_.value_name(value)), ", shape=note");
  }

  std::string source_of(ValueId value) {
    const Tensor* constant = graph_.constant(value);
    const NodeId producer = graph_[value].producer;
    if (constant != nullptr && !matched_.contains(producer)) {
      const bool is_number =
          !constant->is_sequence() && constant->size() == 1 && is_arithmetic(constant->dtype());
      return draw_value(value, is_number ? fmt::format("constant {:.8g}", constant->real(0))
                                         : std::string("constant"));
    }
    return producer != NodeId::none ? draw_node(producer) : draw_value(value, "input");
  }

  void draw_edge(ValueId value, const std::string& from, const std::string& to, bool is_inside) {
    const auto names = names_.find(value);
    const ValueType& type = graph_.type(value);
    std::string label = names != names_.end() ? " " + names->second : "";
    if (type.dtype != DType::unknown) {
      label += (label.empty() ? " " : ": ") + escaped(text(type, graph_.dims()));
    }
    out_ += fmt::format("    {} -> {} [label=\"{}\"{}{}];\n", from, to, label,
                        is_inside ? "" : ", style=dashed",
                        names != names_.end() ? R"(, fontcolor="#0b57d0")" : "");
  }

  void draw_users(ValueId value) {
    constexpr std::size_t most = 4;
    const std::string producer = id_of(graph_[value].producer);
    std::size_t seen = 0, shown = 0;
    UseId use = graph_[value].first_use;
    for (; use != UseId::none && shown < most; use = graph_.next_use(use), ++seen) {
      const NodeId user = graph_.user(use);
      if (matched_.contains(user)) continue;
      ++shown;
      const bool is_output = graph_[user].op == OpId::none;
      draw_edge(value, producer, is_output ? draw_value(value, "output") : draw_node(user), false);
    }
    if (use == UseId::none) return;
    const std::string rest =
        draw_shape(fmt::format("m{}_r{}", number_, index_of(value)),
                   fmt::format("{} more", graph_[value].use_count - seen), ", shape=plaintext");
    draw_edge(value, producer, rest, false);
  }

  const Host& host_;
  const Graph& graph_;
  const Found& found_;
  std::size_t number_;
  std::string& out_;
  std::set<NodeId> matched_;
  std::map<ValueId, std::string> names_;
  std::set<std::string> drawn_;
};

}  // namespace

std::string to_dot(const Matches& matches, const Host& host) {
  std::string out = R"(digraph matches {
  graph [fontname=Helvetica, color=gray70, labeljust=l];
  node [fontname=Helvetica, fontsize=10, shape=box, style="rounded,filled", fillcolor=white,
        color=gray60, fontcolor=gray35, ordering=in];
  edge [fontname=Helvetica, fontsize=9, color=gray40, fontcolor=gray40];
)";
  for (std::size_t i = 0; i < matches.found.size(); ++i) {
    MatchPicture(host, matches.found[i], i + 1, out).draw();
  }
  return out + "}\n";
}

}  // namespace graft
