// Brings a whole model to a newer opset.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "interp/infer.hpp"
#include "onnx/opset/conversion.hpp"
#include "onnx/state.hpp"
#include "program/library.hpp"

namespace graft::onnx {
namespace {

constexpr int oldest_convertible_opset = 7;
constexpr RegionId main_region{0};

struct Failure {
  NodeId node;
  std::string reason;
};

class Raiser {
 public:
  Raiser(Model& model, Model::State& state, int target, std::span<Observer* const> observers = {})
      : model_(model),
        state_(state),
        graph_(model.graph()),
        target_(target),
        observers_(observers) {}

  /// Leaves the model half converted if there are failures.
  std::vector<Failure> convert(const std::vector<bool>& is_inlined) {
    std::vector<NodeId> pending;
    std::vector<Failure> failures;
    for (std::uint32_t i = 0; i < graph_.node_count(); ++i) {
      const NodeId node{i};
      if (!graph_.is_operation(node) || is_inlined[index_of(root_of(node))]) continue;
      const Treatment treatment = treatment_of(graph_[node].op, change_in(root_of(node)));
      if (treatment == Treatment::convert) pending.push_back(node);
      if (treatment == Treatment::unknown) failures.push_back({node, "graft does not know it"});
    }
    check_unseen_operators();
    if (!pending.empty()) infer_types(Pack::compile(dialect_, {"opset", ""}), model_);
    for (const NodeId node : pending) {
      const Graph::Mark mark = graph_.mark();
      try {
        convert_node(node);
      } catch (const Inconvertible& refusal) {
        graph_.roll_back(mark);
        failures.push_back({node, refusal.reason});
      }
    }
    set_versions();
    return failures;
  }

  /// False if some call must stay.
  bool inline_calls(const std::vector<bool>& is_inlined) {
    for (std::uint32_t i = 0; i < graph_.node_count(); ++i) {
      const NodeId node{i};
      if (!graph_.is_operation(node) || is_inlined[index_of(root_of(node))]) continue;
      const SourceFunction* function = state_.source->function(graph_[node].op);
      if (function == nullptr || !is_inlined[index_of(function->body)]) continue;
      const Graph::Mark mark = graph_.mark();
      const auto results = model_.inline_body(node);
      if (!results) return false;
      commit(node, mark, *results, "inlining");
    }
    return true;
  }

 private:
  enum class Treatment : std::uint8_t { keep, convert, unknown };

  RegionId root_of(NodeId node) const { return graph_[graph_[node].region].root; }
  OpsetChange change_in(RegionId root) const {
    return {graph_.opset(root, "").value_or(target_), target_};
  }

  Treatment treatment_of(OpId op, OpsetChange change) {
    const OpName name = graph_.op_name(op);
    if (!name.domain.empty() || change.from == change.to ||
        state_.source->function(op) != nullptr) {
      return Treatment::keep;
    }
    const auto known = treatments_.try_emplace({op, change.from}, Treatment::keep);
    if (!known.second) return known.first->second;
    if (needs_conversion(prelude_, name.name, change)) {
      known.first->second = Treatment::convert;
    } else if (version_in(prelude_, name.name, change.to) == nullptr) {
      known.first->second = Treatment::unknown;
    }
    return known.first->second;
  }

  void check_unseen_operators() {
    for (const OpId op : state_.source->unseen_operators) {
      if (treatment_of(op, change_in(main_region)) == Treatment::keep) continue;
      throw Error(fmt::format("a {} node lies in a training graph or a list of graphs",
                              in_quotes(graph_.op_name(op).name)));
    }
  }

  void convert_node(NodeId node) {
    const Graph::Mark mark = graph_.mark();
    Conversion conversion(graph_, prelude_, node, change_in(root_of(node)));
    const std::vector<ValueId> results = conversion.run();
    if (is_copy(conversion.principal(), node) && graph_.node_count() == mark.nodes + 1) {
      return graph_.roll_back(mark);
    }
    for (std::uint32_t i = 0; i < results.size(); ++i) {
      if (results[i] != ValueId::none)
        graph_.set_type(results[i], graph_.type(graph_.result(node, i)));
    }
    commit(node, mark, results, "opset");
    state_.names.inherit(conversion.principal(), node);
  }

  bool is_copy(NodeId copy, NodeId node) const {
    const auto operands = graph_.operands(node), new_operands = graph_.operands(copy);
    const auto attributes = graph_.attributes(node), new_attributes = graph_.attributes(copy);
    const auto is_kept = [&](const Attribute& attribute) {
      const Attribute* old = find_attribute(attributes, attribute.name);
      return old != nullptr && identical(old->value, attribute.value);
    };
    return graph_[copy].op == graph_[node].op &&
           graph_[copy].result_count == graph_[node].result_count &&
           std::equal(operands.begin(), operands.end(), new_operands.begin(), new_operands.end()) &&
           attributes.size() == new_attributes.size() &&
           std::all_of(new_attributes.begin(), new_attributes.end(), is_kept);
  }

  // Puts the drafts since `mark` in the place of `node`.
  void commit(NodeId node, const Graph::Mark& mark, std::span<const ValueId> results,
              std::string_view rule) {
    const Origin origin{rule, {&node, 1}};
    const Rewrite rewrite{.rule = rule, .sources = origin.sources};
    for (auto i = static_cast<std::uint32_t>(mark.values); i < graph_.value_count(); ++i) {
      if (graph_.constant(ValueId{i}) == nullptr) continue;
      graph_.activate(ValueId{i});
      model_.create_constant(ValueId{i}, origin);
      for (Observer* observer : observers_) observer->constant_created(rewrite, ValueId{i});
    }
    for (auto i = static_cast<std::uint32_t>(mark.nodes); i < graph_.node_count(); ++i) {
      graph_.activate(NodeId{i}, graph_[node].position);
      if (!graph_.is_operation(NodeId{i})) continue;
      model_.create_node(NodeId{i}, origin);
      for (Observer* observer : observers_) observer->node_created(rewrite, NodeId{i});
    }
    for (std::uint32_t i = 0; i < results.size(); ++i) {
      if (results[i] == ValueId::none) continue;
      model_.replace(graph_.result(node, i), results[i]);
      graph_.replace_uses(graph_.result(node, i), results[i]);
      for (Observer* observer : observers_) {
        observer->value_replaced(rewrite, graph_.result(node, i), results[i]);
      }
    }
    for (Observer* observer : observers_) observer->node_erased(rewrite, node);
    model_.erase_node(node);
    graph_.erase(node);
    for (Observer* observer : observers_) observer->finished(rewrite);
  }

  void set_versions() {
    const bool frees_initializers = state_.ir_version < ir_with_plain_initializers;
    state_.ir_version = std::max(state_.ir_version, ir_version_for(target_));
    for (std::uint32_t i = 0; i < graph_.region_count(); ++i) {
      const RegionId region{i};
      if (graph_[region].parent != RegionId::none || change_in(region).from == target_) continue;
      graph_.set_opset(region, "", target_);
      if (region != main_region || frees_initializers) state_.touch(graph_, region);
    }
  }

  Model& model_;
  Model::State& state_;
  Graph& graph_;
  int target_;
  std::span<Observer* const> observers_;
  Dialect dialect_ = dialect();
  const Program& prelude_ = dialect_.library().prelude;
  std::map<std::pair<OpId, int>, Treatment> treatments_;
};

// False if the model is there already.
bool check_versions(const Graph& graph, int target) {
  bool is_older = false;
  for (std::uint32_t i = 0; i < graph.region_count(); ++i) {
    const int current = graph.opset(RegionId{i}, "").value_or(target);
    if (current == target) continue;
    if (current > target) {
      throw Error(fmt::format("it has opset {}, and graft converts only upward", current));
    }
    if (current < oldest_convertible_opset) {
      throw Error(fmt::format("it has opset {}, and graft converts from {} on", current,
                              oldest_convertible_opset));
    }
    is_older = true;
  }
  if (is_older && target > newest_opset) {
    throw Error(fmt::format("the newest that graft knows is {}", newest_opset));
  }
  return is_older;
}

Error refusal(const Model& model, const Failure& failure) {
  const Graph& graph = model.graph();
  return Error(fmt::format("the {} node {} cannot be converted: {}",
                           in_quotes(graph.op_name(graph[failure.node].op).name),
                           in_quotes(model.node_name(failure.node)), failure.reason));
}

}  // namespace

void Model::raise_opset(int opset, std::span<Observer* const> observers) {
  try {
    if (!check_versions(graph(), opset)) return;
    // A node of a function may need the types or attributes of a call. Then the function is
    // inlined, and the work starts over.
    std::vector<bool> is_inlined(graph().region_count());
    std::optional<Error> last_refusal;
    for (;;) {
      Model raised(*this);
      Raiser raiser(raised, *raised.state_, opset);
      if (last_refusal && !raiser.inline_calls(is_inlined)) throw Error(*last_refusal);
      const std::vector<Failure> failures = raiser.convert(is_inlined);
      if (failures.empty() && observers.empty()) {
        *this = std::move(raised);
        return;
      }
      if (failures.empty()) {
        // Observers watch this model, and hear only of edits that are sure to last.
        Raiser watched(*this, *state_, opset, observers);
        if (last_refusal) watched.inline_calls(is_inlined);
        watched.convert(is_inlined);
        return;
      }
      last_refusal = refusal(raised, failures.front());
      const std::vector<SourceFunction>& functions = state_->source->functions;
      for (const Failure& failure : failures) {
        const RegionId root = raised.graph()[raised.graph()[failure.node].region].root;
        const auto function =
            std::partition_point(functions.begin(), functions.end(),
                                 [root](const SourceFunction& other) { return other.body < root; });
        if (function == functions.end() || function->body != root || !function->is_called ||
            function->is_called_unseen) {
          throw refusal(raised, failure);
        }
        is_inlined[index_of(root)] = true;
      }
    }
  } catch (const Error& error) {
    throw Error(fmt::format("cannot convert {} to opset {}: {}", state_->source->label, opset,
                            error.diagnostics().front().message));
  }
}

}  // namespace graft::onnx
