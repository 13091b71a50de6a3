// Copies the body of a function, or the branch that an If takes, to where it is used.
#include <algorithm>

#include "base/limits.hpp"
#include "onnx/io/part_reader.hpp"
#include "onnx/state.hpp"
#include "program/library.hpp"

namespace graft::onnx {
namespace {

// Empty unless the attribute stands for one of the function's.
std::string_view referred_name(const Attribute& attribute) {
  const auto* opaque = std::get_if<Opaque>(&attribute.value);
  return opaque != nullptr ? field_bytes(opaque->bytes, attribute_field::reference)
                           : std::string_view();
}

// Whether `test` holds for a live node of the region or of a body within it.
template <class Test>
bool any_node(const Graph& graph, RegionId region, const Test& test) {
  return std::any_of(graph[region].nodes.begin(), graph[region].nodes.end(), [&](NodeId node) {
    if (graph[node].life != Life::live) return false;
    if (test(node)) return true;
    if (!graph[node].has_regions) return false;
    const std::vector<RegionId> bodies = graph.bodies(node);
    return std::any_of(bodies.begin(), bodies.end(),
                       [&](RegionId body) { return any_node(graph, body, test); });
  });
}

// Inlining such a function would never end. What is found out holds for all the functions met.
bool reaches_recursion(const Graph& graph, const Source& source, const SourceFunction& start,
                       std::vector<Recursion>& known) {
  known.resize(source.functions.size());
  const auto verdict = [&](const SourceFunction* function) -> Recursion& {
    return known[static_cast<std::size_t>(function - source.functions.data())];
  };
  struct Step {
    const SourceFunction* function;
    bool is_leaving;
  };
  for (std::vector<Step> steps{{&start, false}}; !steps.empty();) {
    const Step step = steps.back();
    steps.pop_back();
    if (step.is_leaving) {
      verdict(step.function) = Recursion::no;
    } else if (verdict(step.function) == Recursion::unknown) {
      // It stays so unless the search gets back here without meeting such a function.
      verdict(step.function) = Recursion::yes;
      steps.push_back({step.function, true});
      any_node(graph, step.function->body, [&](NodeId node) {
        if (const auto* called = source.function(graph[node].op)) steps.push_back({called, false});
        return false;
      });
    } else if (verdict(step.function) == Recursion::yes) {
      return true;
    }
  }
  return false;
}

bool means_the_same(const Program& prelude, OpName op, int opset, int other_opset) {
  const int older = std::min(opset, other_opset), newer = std::max(opset, other_opset);
  const std::optional<std::uint32_t> found = prelude.find_operator(op.domain, op.name);
  if (!found || newer > newest_opset) return false;
  const auto is_between = [&](int change) { return older < change && change <= newer; };
  const auto versions = part(prelude.versions, prelude.operators[*found].versions);
  return versions.front().since <= older &&
         std::none_of(versions.begin(), versions.end(), [&](const OperatorVersion& version) {
           return is_between(version.since) || is_between(version.until);
         });
}

int depth_of(const Graph& graph, RegionId region) {
  int depth = 0;
  while ((region = graph[region].parent) != RegionId::none) ++depth;
  return depth;
}

class Inliner {
 public:
  Inliner(Graph& graph, const Source& source, NodeId call)
      : graph_(graph), source_(source), call_(call), region_(graph[call].region) {}

  std::optional<std::vector<ValueId>> run(Inlining& record) {
    function_ = source_.function(graph_[call_].op);
    const RegionId body = function_ != nullptr ? bind_call() : taken_branch();
    if (body == RegionId::none || !can_move(body)) return std::nullopt;
    const Graph::Mark mark = graph_.mark();
    std::vector<ValueId> results = copy_contents(body, region_, depth_of(graph_, region_));
    if (results.size() >= graph_[call_].result_count) results.resize(graph_[call_].result_count);
    if (is_stuck_ || results.size() != graph_[call_].result_count ||
        std::count(results.begin(), results.end(), ValueId::none) > 0) {
      graph_.roll_back(mark);
      return std::nullopt;
    }
    record = {call_, NodeId{static_cast<std::uint32_t>(mark.nodes)}, std::move(originals_)};
    return results;
  }

 private:
  RegionId taken_branch() const {
    const OpName op = graph_.op_name(graph_[call_].op);
    const std::span<const ValueId> operands = graph_.operands(call_);
    if (op.name != "If" || !op.domain.empty() || operands.size() != 1 ||
        operands[0] == ValueId::none) {
      return RegionId::none;
    }
    const Tensor* condition = graph_.constant(operands[0]);
    if (condition == nullptr || condition->dtype() != DType::boolean || condition->size() != 1) {
      return RegionId::none;
    }
    const Attribute* branch = find_attribute(
        graph_.attributes(call_), condition->integer(0) != 0 ? "then_branch" : "else_branch");
    const RegionId* body = branch != nullptr ? std::get_if<RegionId>(&branch->value) : nullptr;
    return body != nullptr && graph_[*body].inputs.empty() ? *body : RegionId::none;
  }

  RegionId bind_call() {
    const std::vector<ValueId>& inputs = graph_[function_->body].inputs;
    const std::span<const ValueId> operands = graph_.operands(call_);
    if (operands.size() > inputs.size()) {
      return RegionId::none;
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      copies_[index_of(inputs[i])] = i < operands.size() ? operands[i] : ValueId::none;
    }
    return function_->body;
  }

  bool can_move(RegionId body) const {
    return !any_node(graph_, body, [&](NodeId node) {
      if (source_.naming_nodes.contains(index_of(node))) return true;
      const OpName op = graph_.op_name(graph_[node].op);
      const std::optional<int> there = graph_.opset(body, op.domain);
      // A domain that the caller lacks is imported, and must then agree with the model's import.
      std::optional<int> here = graph_.opset(region_, op.domain);
      if (!here) here = graph_.opset(RegionId{0}, op.domain);
      return here && there && here != there && source_.function(graph_[node].op) == nullptr &&
             !means_the_same(dialect().library().prelude, op, *here, *there);
    });
  }

  ValueId copy_of(ValueId value) const {
    const auto found = copies_.find(index_of(value));
    return found != copies_.end() ? found->second : value;
  }

  // Shapes are inferred again, since more is known in the new place.
  ValueType plain_type(ValueId value) const {
    return {graph_.type(value).kind, graph_.type(value).dtype};
  }

  std::vector<ValueId> copy_contents(RegionId from, RegionId to, int depth) {
    is_stuck_ |= depth > limits::subgraph_nesting;
    if (is_stuck_) return {};
    for (const ValueId value : std::vector(graph_[from].constants)) {
      if (graph_[value].life != Life::live) continue;
      is_stuck_ |= source_.pinned.contains(index_of(value));
      copies_[index_of(value)] = graph_.add_constant(to, *graph_.constant(value), Life::draft);
    }
    for (const NodeId node : graph_.sorted_nodes(from)) copy_node(node, to, depth);
    std::vector<ValueId> outputs;
    for (const ValueId output : graph_.outputs(from)) outputs.push_back(copy_of(output));
    return outputs;
  }

  RegionId copy_region(RegionId from, RegionId parent, int depth) {
    const RegionId region = graph_.add_region(parent);
    // More inputs than the file declares are initializers that graft cannot read.
    if (source_.has(from)) {
      is_stuck_ |= graph_[from].inputs.size() > source_[from].inputs.size();
    }
    for (const ValueId input : std::vector(graph_[from].inputs)) {
      copies_[index_of(input)] = graph_.add_input(region, plain_type(input));
    }
    const std::vector<ValueId> outputs = copy_contents(from, region, depth);
    is_stuck_ |= std::count(outputs.begin(), outputs.end(), ValueId::none) > 0;
    graph_.set_outputs(region, outputs, Life::draft);
    return region;
  }

  // False if the attribute refers to one that the call leaves out.
  bool resolve(Attribute& attribute) {
    const std::string_view name = referred_name(attribute);
    if (function_ == nullptr || name.empty()) return true;
    const Attribute* given = find_attribute(graph_.attributes(call_), name);
    const Attribute* fallback = find_attribute(function_->defaults, name);
    // If the call only passes on an attribute of its own function, that may turn out to be absent.
    is_stuck_ |= given != nullptr && fallback != nullptr && !referred_name(*given).empty();
    if (given == nullptr) given = fallback;
    if (given == nullptr) return false;
    // A graph in bytes names values of the scope that it was written for.
    if (const auto* opaque = std::get_if<Opaque>(&given->value)) {
      is_stuck_ |= Fields(opaque->bytes).next(attribute_field::graph) ||
                   Fields(opaque->bytes).next(attribute_field::graphs);
    }
    attribute.value = given->value;
    return true;
  }

  // If the drafts are rolled back, no node uses the import and it is not saved.
  void import_domain(std::string_view domain, RegionId from) {
    if (graph_.opset(region_, domain)) return;
    std::optional<int> version = graph_.opset(RegionId{0}, domain);
    if (!version) version = graph_.opset(from, domain);
    if (!version) return;
    graph_.set_opset(region_, domain, *version);
    graph_.set_opset(RegionId{0}, domain, *version);
  }

  void copy_node(NodeId node, RegionId region, int depth) {
    const Node original = graph_[node];
    std::vector<Attribute> attributes;
    const std::span<const Attribute> held = graph_.attributes(node);
    for (Attribute& attribute : std::vector(held.begin(), held.end())) {
      if (!resolve(attribute)) continue;
      if (const auto* body = std::get_if<RegionId>(&attribute.value)) {
        attribute.value = copy_region(*body, region, depth + 1);
      }
      attributes.push_back(std::move(attribute));
    }
    const OpName op = graph_.op_name(original.op);
    if (op.name == "Constant" && op.domain.empty() && attributes.size() == 1 &&
        original.result_count == 1) {
      if (Tensor tensor = PartReader::constant(attributes[0])) {
        copies_[original.first_result] =
            graph_.add_constant(region, std::move(tensor), Life::draft);
        return;
      }
    }
    std::vector<ValueId> operands;
    for (const ValueId operand : graph_.operands(node)) operands.push_back(copy_of(operand));
    const NodeId copy = graph_.add_node(region, original.op, operands, original.result_count,
                                        attributes, Life::draft);
    import_domain(op.domain, original.region);
    if (original.has_effects) graph_.set_has_effects(copy);
    originals_.resize(index_of(copy) - first_draft_, NodeId::none);
    originals_.push_back(node);
    for (std::uint32_t i = 0; i < original.result_count; ++i) {
      const ValueId from = graph_.result(node, i), to = graph_.result(copy, i);
      copies_[index_of(from)] = to;
      graph_.set_type(to, plain_type(from));
      if (graph_[from].omitted) graph_.set_omitted(to);
    }
  }

  Graph& graph_;
  const Source& source_;
  NodeId call_;
  RegionId region_;
  std::uint32_t first_draft_ = graph_.node_count();
  const SourceFunction* function_ = nullptr;
  boost::unordered_flat_map<std::uint32_t, ValueId> copies_;
  std::vector<NodeId> originals_;
  bool is_stuck_ = false;
};

}  // namespace

std::optional<std::vector<ValueId>> Model::inline_body(NodeId node) {
  State& state = *state_;
  const Source& source = *state.source;
  if (const SourceFunction* function = source.function(graph()[node].op)) {
    // A few functions that each call the next twice stand for any number of nodes.
    const std::size_t budget =
        limits::inlined_nodes + limits::inlined_nodes_per_node * source.nodes.size();
    if (state.inlined_nodes > budget ||
        reaches_recursion(graph(), source, *function, state.recursion)) {
      return std::nullopt;
    }
  } else if (!graph()[node].has_regions) {
    return std::nullopt;
  }
  return Inliner(graph(), source, node).run(state.inlining);
}

}  // namespace graft::onnx
