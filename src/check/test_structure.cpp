#include "check/test_structure.hpp"

#include <algorithm>
#include <map>

#include "check/sameness.hpp"
#include "interp/convert.hpp"
#include "interp/node_view.hpp"
#include "rewrite/same_structure.hpp"

namespace graft::check {
namespace {

class Comparison {
 public:
  explicit Comparison(Context& context) : context_(context), graph_(context.graph) {}

  bool same_outputs(std::span<const ValueId> expected, std::span<const ValueId> found) {
    return std::equal(expected.begin(), expected.end(), found.begin(), found.end(),
                      [&](ValueId a, ValueId b) {
                        return same(without_copy(a, expected), without_copy(b, found));
                      });
  }

  // The writes are the same and in the same order, and each read comes after the same ones.
  bool same_effects(std::span<const NodeId> expected, std::span<const NodeId> found) {
    std::vector<NodeId> writes[2];
    std::map<ValueId, std::size_t> writes_before;
    for (const int side : {0, 1}) {
      for (const NodeId node : side == 0 ? expected : found) {
        if (graph_[node].result_count > 0) writes_before[graph_.result(node)] = writes[side].size();
        if (graph_[node].result_count == 0 || context_.operators.of(node).has(Trait::writes))
          writes[side].push_back(node);
      }
    }
    const auto same_write = [&](NodeId a, NodeId b) {
      if (graph_[a].op != graph_[b].op) return false;
      return graph_[a].result_count > 0 ? same(graph_.result(a), graph_.result(b))
                                        : same_node(a, b);
    };
    return std::equal(writes[0].begin(), writes[0].end(), writes[1].begin(), writes[1].end(),
                      same_write) &&
           std::all_of(twins_.begin(), twins_.end(), [&](const auto& twins) {
             return writes_before[twins.first] == writes_before[twins.second];
           });
  }

  /// The pair that failed after the most had matched.
  Replacement culprit{ValueId::none, ValueId::none};

 private:
  // The identity that gives an output a name of its own is no part of the structure.
  ValueId without_copy(ValueId output, std::span<const ValueId> all) const {
    const NodeId node = graph_[output].producer;
    if (node == NodeId::none) return output;
    const std::uint32_t identity = context_.operators.lowering(Primitive::identity).op;
    if (identity == no_index || context_.operators.of(node).index != identity) return output;
    const ValueId source = graph_.operands(node).front();
    const bool is_needed = graph_[source].producer == NodeId::none ||
                           graph_[source].region != graph_[node].region ||
                           std::find(all.begin(), all.end(), source) != all.end();
    return is_needed ? source : output;
  }

  bool differ(ValueId expected, ValueId found) {
    if (culprit.from == ValueId::none || trail_.size() > progress_) {
      culprit = {expected, found};
      progress_ = trail_.size();
    }
    return false;
  }

  bool same(ValueId expected, ValueId found) {
    const Nested nested(context_);
    context_.spend();
    if (expected == found) return true;
    if (expected == ValueId::none || found == ValueId::none) return false;
    const Tensor* wanted = graph_.constant(expected);
    const Tensor* got = graph_.constant(found);
    if (wanted != nullptr && got != nullptr) {
      return are_close(*wanted, *got) || differ(expected, found);
    }
    const NodeId a = graph_[expected].producer, b = graph_[found].producer;
    if (a == NodeId::none || b == NodeId::none)
      return is_twin(expected, found) || differ(expected, found);
    if (graph_[a].op != graph_[b].op ||
        graph_.result_position(expected) != graph_.result_position(found)) {
      return differ(expected, found);
    }
    if (twins_.contains(graph_.result(a)))
      return is_twin(graph_.result(a), graph_.result(b)) || differ(expected, found);
    pair(graph_.result(a), graph_.result(b));
    return same_node(a, b) || differ(expected, found);
  }

  bool same_node(NodeId a, NodeId b) {
    return same_attributes(context_, a, b, true) && same_operands(a, b) && same_bodies(a, b);
  }

  bool same_operands(NodeId a, NodeId b) {
    const auto expected = copied(graph_.operands(a)), found = copied(graph_.operands(b));
    const auto at = [](const SmallVector<ValueId>& operands, std::size_t i) {
      return i < operands.size() ? operands[i] : ValueId::none;
    };
    const std::size_t mark = trail_.size();
    bool in_order = true;
    for (std::size_t i = 0; in_order && i < std::max(expected.size(), found.size()); ++i) {
      in_order = spells_default(context_, a, i, at(found, i)) ||
                 spells_default(context_, b, i, at(expected, i)) ||
                 same(at(expected, i), at(found, i));
    }
    const Form form = form_of(context_, a);
    if (in_order || !form || !form->commutative || expected.size() != 2 || found.size() != 2)
      return in_order;
    for (; trail_.size() > mark; trail_.pop_back()) twins_.erase(trail_.back());
    return same(expected[0], found[1]) && same(expected[1], found[0]);
  }

  bool same_bodies(NodeId a, NodeId b) {
    for (const Attribute& attribute : copied(graph_.attributes(a))) {
      const auto* expected = std::get_if<RegionId>(&attribute.value);
      if (expected == nullptr) continue;
      const Attribute* twin = find_attribute(graph_.attributes(b), attribute.name);
      const auto* found = twin != nullptr ? std::get_if<RegionId>(&twin->value) : nullptr;
      if (found == nullptr || graph_[*expected].inputs.size() != graph_[*found].inputs.size())
        return false;
      for (std::size_t i = 0; i < graph_[*found].inputs.size(); ++i)
        pair(graph_[*expected].inputs[i], graph_[*found].inputs[i]);
      if (!same_outputs(view(copied(graph_.outputs(*expected))),
                        view(copied(graph_.outputs(*found)))))
        return false;
    }
    return true;
  }

  void pair(ValueId expected, ValueId found) {
    twins_[expected] = found;
    trail_.push_back(expected);
  }
  bool is_twin(ValueId expected, ValueId found) const {
    const auto twin = twins_.find(expected);
    return twin != twins_.end() && twin->second == found;
  }

  Context& context_;
  const Graph& graph_;
  std::map<ValueId, ValueId> twins_;
  std::vector<ValueId> trail_;
  std::size_t progress_ = 0;
};

class Speller {
 public:
  Speller(Context& context, const TestGraph& test) : context_(context), test_(test) {}

  void add(Value value, int depth) {
    const std::string_view given = value.is_graph() ? test_.name_of(value.id()) : "";
    const NodeId node = producer_of(context_, value);
    if (!given.empty()) {
      text += given;
    } else if (const Tensor* tensor = context_.known_tensor(value)) {
      add_constant(*tensor);
    } else if (node == NodeId::none) {
      text += describe(context_, value);
    } else if (depth == 0 || text.size() > longest) {
      text += "…";
    } else {
      add_call(node, depth);
      if (context_.graph[node].result_count > 1)
        text += fmt::format("#{}", context_.graph.result_position(value.id()));
    }
  }

  std::string text;

 private:
  static constexpr std::size_t longest = 1500;

  void add_constant(const Tensor& tensor) {
    constexpr std::int64_t most_elements = 8;
    const bool is_plain = tensor.dtype() == DType::f32 || tensor.dtype() == DType::i64;
    const auto elements = is_plain && tensor.size() <= most_elements
                              ? plain_elements(context_, Value::of(&tensor))
                              : std::nullopt;
    text += elements ? describe(context_, *elements)
                     : "const " + describe(context_, Value::of(&tensor));
  }

  void add_call(NodeId node, int depth) {
    const Invocation call = invocation_of(context_, node);
    text += describe(context_, Value::of(call.op)) + "(";
    std::string_view separator;
    for (const Value input : call.inputs) {
      if (text.size() > 2 * longest) break;
      text += std::exchange(separator, ", ");
      add(input, depth - 1);
    }
    for (const NamedValue& attribute : call.attributes) {
      text += fmt::format("{}{}=", std::exchange(separator, ", "), attribute.name);
      add(attribute.value, depth - 1);
    }
    text += ")";
  }

  Context& context_;
  const TestGraph& test_;
};

}  // namespace

std::optional<std::string> structural_difference(Context& context, const TestGraph& test,
                                                 const Results& expected, const Results& found) {
  Comparison comparison(context);
  if (comparison.same_outputs(expected.outputs, found.outputs)) {
    if (comparison.same_effects(expected.ordered, found.ordered)) return std::nullopt;
    return "the writes differ, or their order among the reads";
  }
  if (expected.outputs.size() != found.outputs.size()) {
    return fmt::format("`input` has {} values, and `expect` has {}", found.outputs.size(),
                       expected.outputs.size());
  }
  const std::string wanted = spell(context, test, {{comparison.culprit.from}}, 1);
  const std::string got = spell(context, test, {{comparison.culprit.to}}, 1);
  if (wanted != got) return fmt::format("expected {}, found {}", wanted, got);
  return fmt::format("{} differs in its elements or its bodies, or is not shared as `let` says",
                     got);
}

std::string spell(Context& context, const TestGraph& test, const Results& results, int depth) {
  Speller speller(context, test);
  const auto add = [&](Value value) {
    if (!speller.text.empty()) speller.text += ", ";
    speller.add(value, depth);
  };
  for (const NodeId node : results.ordered) {
    if (context.graph[node].result_count == 0) add(Value::of(node));
  }
  for (const ValueId value : results.outputs) add(Value::of(value));
  return speller.text;
}

}  // namespace graft::check
