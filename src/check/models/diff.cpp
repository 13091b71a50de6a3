// What differs between two models. Nodes are paired by what they compute, and not by their names.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_map>

#include "base/hash.hpp"
#include "base/report.hpp"
#include "base/text.hpp"
#include "check/models/baseline.hpp"
#include "check/models/fingerprints.hpp"
#include "check/random.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

using namespace check;
using Lines = std::vector<std::string>;
using Table = std::map<std::string, std::string>;

void compare_tables(const Table& a, const Table& b, Lines& lines) {
  for (const auto& [key, text] : a) {
    const auto other = b.find(key);
    if (other == b.end()) {
      lines.push_back(fmt::format("- {}: {}", key, text));
    } else if (other->second != text) {
      lines.push_back(fmt::format("~ {}: {} -> {}", key, text, other->second));
    }
  }
  for (const auto& [key, text] : b) {
    if (!a.contains(key)) lines.push_back(fmt::format("+ {}: {}", key, text));
  }
}

Table interface_of(const Host& model) {
  const Graph& graph = model.graph();
  Table table;
  const auto add = [&](std::string_view kind, std::span<const ValueId> values) {
    for (const ValueId value : values) {
      table[fmt::format("{} {}", kind, ticked(model.value_name(value)))] =
          printable(text(graph.type(value), graph.dims()));
    }
  };
  add("input", graph[main_region].inputs);
  add("output", graph.outputs(main_region));
  for (const Opset& opset : graph[main_region].opsets) {
    table["opset" + (opset.domain.empty() ? "" : " " + printable(opset.domain))] =
        std::to_string(opset.version);
  }
  return table;
}

void compare_order(std::string_view kind, const Host& a, std::span<const ValueId> ours,
                   const Host& b, std::span<const ValueId> theirs, Lines& lines) {
  std::vector<std::string> first, second;
  for (const ValueId value : ours) first.push_back(a.value_name(value));
  for (const ValueId value : theirs) second.push_back(b.value_name(value));
  if (first != second &&
      std::is_permutation(first.begin(), first.end(), second.begin(), second.end()))
    lines.push_back(fmt::format("~ the {} are in another order", kind));
}

Table operators_of(const Graph& graph) {
  std::map<std::string, std::size_t> counts;
  for (std::uint32_t i = 0; i < graph.node_count(); ++i) {
    if (graph.is_operation(NodeId{i})) ++counts[operator_name(graph, NodeId{i})];
  }
  Table table;
  for (const auto& [op, count] : counts) table[op] = std::to_string(count);
  return table;
}

Table weights_of(const Graph& graph) {
  std::size_t count = 0, bytes = 0;
  for (std::uint32_t i = 0; i < graph.value_count(); ++i) {
    const Tensor* constant = graph.constant(ValueId{i});
    if (constant == nullptr || graph[ValueId{i}].life != Life::live) continue;
    ++count;
    bytes += constant->byte_size();
  }
  return {{"in all", fmt::format("{} of {}", counted(count, "constant"), counted(bytes, "byte"))}};
}

std::string weight_change(const Tensor& a, const Tensor& b) {
  if (type_text(a) != type_text(b)) return type_text(a) + " -> " + type_text(b);
  if (!is_arithmetic(a.dtype())) return type_text(a) + " has other elements";
  constexpr std::int64_t most_shown = 6;
  if (a.size() <= most_shown)
    return elements_text(a, most_shown) + " -> " + elements_text(b, most_shown);
  std::int64_t count = 0;
  double most = 0;
  const std::size_t width = bit_width(a.dtype()) / 8;
  for (std::int64_t i = 0; i < a.size(); ++i) {
    count += std::memcmp(a.data() + i * width, b.data() + i * width, width) != 0 ? 1 : 0;
    most = std::max(most, std::abs(a.real(i) - b.real(i)));
  }
  return fmt::format("{} differs in {} of {}, by up to {:.3g}", type_text(a), count,
                     counted(a.size(), "element"), most);
}

class Pairing {
 public:
  Pairing(const Host& a, const Host& b, ModelDiff& diff)
      : a_(a), b_(b), ours_(a), theirs_(b), diff_(diff), is_paired_(a.graph().node_count()) {}

  void run() {
    const std::vector<NodeId> old_nodes = computing_nodes(a_.graph());
    for (const NodeId node : old_nodes) {
      ours_.settle(node);
      for (const std::uint64_t key : keys(ours_, a_, node)) candidates_[key].push_back(node);
    }
    for (const NodeId node : computing_nodes(b_.graph())) pair(node);
    for (const NodeId node : old_nodes) {
      if (!is_paired_[index_of(node)]) diff_.nodes.push_back("- " + label(a_, node));
    }
    const auto old_outputs = a_.graph().outputs(main_region);
    for (const ValueId output : b_.graph().outputs(main_region)) {
      for (const ValueId old : old_outputs) {
        if (a_.value_name(old) == b_.value_name(output) && ours_.of(old) != theirs_.of(output))
          diff_.nodes.push_back("~ the output " + ticked(a_.value_name(old)) + " is another value");
      }
    }
    if (ours_.of_functions() != theirs_.of_functions())
      diff_.nodes.emplace_back("~ the bodies of the models' functions differ");
  }

 private:
  static std::vector<NodeId> computing_nodes(const Graph& graph) {
    std::vector<NodeId> nodes = graph.sorted_nodes(main_region);
    std::erase_if(nodes, [&](NodeId node) {
      return graph[node].result_count == 0 || graph.constant(graph.result(node)) != nullptr;
    });
    return nodes;
  }
  static std::string label(const Host& host, NodeId node) {
    return operator_name(host.graph(), node) + " " + ticked(host.node_name(node));
  }

  // From the surest likeness to the faintest: all, the result's name, the operands, the weights.
  static std::vector<std::uint64_t> keys(Fingerprints& prints, const Host& host, NodeId node) {
    const Graph& graph = host.graph();
    const std::uint64_t op = hash_text(operator_name(graph, node));
    std::uint64_t computed = op, stored = op;
    for (const ValueId operand : graph.operands(node)) {
      if (operand == ValueId::none) continue;
      std::uint64_t& key = graph.constant(operand) != nullptr ? stored : computed;
      key = mix(key, prints.of(operand));
    }
    return {prints.of(node), hash_text(host.value_name(graph.result(node))), mix(computed, 1),
            mix(stored, prints.of_attributes(node))};
  }

  void pair(NodeId node) {
    theirs_.settle(node);
    const std::vector<std::uint64_t> likenesses = keys(theirs_, b_, node);
    for (const std::uint64_t key : likenesses) {
      std::deque<NodeId>& waiting = candidates_[key];
      while (!waiting.empty() && is_paired_[index_of(waiting.front())]) waiting.pop_front();
      if (waiting.empty()) continue;
      const NodeId old = waiting.front();
      is_paired_[index_of(old)] = true;
      if (key != likenesses.front()) report_change(old, node);
      // What follows is then the same again, unless it has changed itself.
      theirs_.set_results(node, ours_.of(old));
      return;
    }
    diff_.nodes.push_back("+ " + label(b_, node));
  }

  void report_change(NodeId old, NodeId node) {
    const Graph &first = a_.graph(), &second = b_.graph();
    const auto ours = first.operands(old), theirs = second.operands(node);
    if (operator_name(first, old) != operator_name(second, node)) {
      diff_.nodes.push_back(fmt::format("~ {} -> {}", label(a_, old), label(b_, node)));
      return;
    }
    std::vector<std::string> parts;
    if (ours_.of_attributes(old) != theirs_.of_attributes(node))
      parts.emplace_back(first[old].has_regions ? "attributes or bodies" : "attributes");
    bool is_rewired = ours.size() != theirs.size();
    for (std::size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
      if (ours_.of(ours[i]) == theirs_.of(theirs[i])) continue;
      const Tensor* was = ours[i] == ValueId::none ? nullptr : first.constant(ours[i]);
      const Tensor* is = theirs[i] == ValueId::none ? nullptr : second.constant(theirs[i]);
      if (was == nullptr || is == nullptr) {
        is_rewired = true;
        continue;
      }
      diff_.weights.push_back(fmt::format("~ {} of {}: {}", ticked(a_.value_name(ours[i])),
                                          label(a_, old), weight_change(*was, *is)));
    }
    if (is_rewired) parts.emplace_back("inputs");
    if (first[old].result_count != second[node].result_count) parts.emplace_back("outputs");
    if (!parts.empty())
      diff_.nodes.push_back(fmt::format("~ {} has other {}", label(a_, old), listed(parts, "and")));
  }

  const Host &a_, &b_;
  Fingerprints ours_, theirs_;
  ModelDiff& diff_;
  std::vector<bool> is_paired_;
  std::unordered_map<std::uint64_t, std::deque<NodeId>> candidates_;
};

void compare_values(const Dialect& dialect, Host& a, Host& b, const CheckOptions& options,
                    ModelDiff& diff) {
  const Pack pack = Pack::compile(dialect, {"<operators>", ""});
  Baseline baseline(pack, a, options);
  if (const auto found = baseline.compare(b, {})) {
    diff.values.push_back((found->is_proven ? "~ " : "? not compared: ") + found->text);
    diff.notes.push_back("on " + baseline.inputs_text(found->trial));
  } else {
    diff.notes = baseline.notes();
    diff.notes.emplace_back("the results are the same, up to rounding");
  }
}

}  // namespace

ModelDiff diff(const Dialect& dialect, Host& a, Host& b, const CheckOptions* values) {
  ModelDiff found;
  const Graph &first = a.graph(), &second = b.graph();
  compare_tables(interface_of(a), interface_of(b), found.interface);
  compare_order("inputs", a, first[main_region].inputs, b, second[main_region].inputs,
                found.interface);
  compare_order("outputs", a, first.outputs(main_region), b, second.outputs(main_region),
                found.interface);
  compare_tables(operators_of(first), operators_of(second), found.operators);
  compare_tables(weights_of(first), weights_of(second), found.weights);
  Pairing(a, b, found).run();
  if (values != nullptr) compare_values(dialect, a, b, *values, found);
  return found;
}

std::string render(const ModelDiff& diff, std::size_t most_lines, bool colour) {
  std::string text = diff.is_empty() ? "no difference\n" : "";
  const std::pair<const char*, const Lines&> sections[] = {{"interface", diff.interface},
                                                           {"operators", diff.operators},
                                                           {"nodes", diff.nodes},
                                                           {"weights", diff.weights},
                                                           {"values", diff.values}};
  for (const auto& [heading, lines] : sections) {
    if (!lines.empty()) text += painted(Style::bold, heading, colour) + '\n';
    for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i) {
      const char mark = lines[i].front();
      const Style style = mark == '+' ? Style::green : mark == '-' ? Style::red : Style::yellow;
      text += "  " + painted(style, lines[i], colour) + '\n';
    }
    if (lines.size() > most_lines)
      text += fmt::format("  … and {} more\n", lines.size() - most_lines);
  }
  for (const std::string& note : diff.notes) text += "note: " + note + '\n';
  return text;
}

}  // namespace graft
