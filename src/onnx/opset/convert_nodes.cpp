// A node gets to the new opset in one of three ways. A rule of std.convert restates it, if its
// meaning has changed. Otherwise it is built again in the new form. If there is none, std.legalize
// writes it with other nodes of the old opset, which take the same three ways in the next round.
#include "onnx/opset/convert_nodes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "onnx/opset/rebuild.hpp"

namespace graft::onnx {
namespace {

// Far more than the longest chain of rules in std.legalize.
constexpr int most_rounds = 32;

/// Passes edits on to observers that have no veto, and notes what each new node stands for.
class Lineage final : public Observer {
 public:
  Lineage(const Graph& graph, Names& names, std::span<Observer* const> observers)
      : graph_(graph), names_(names), observers_(observers) {}

  /// The node that was there before the conversion.
  NodeId origin(NodeId node) const {
    const auto found = origins_.find(node);
    return found == origins_.end() ? node : found->second;
  }

  void node_created(const Rewrite& rewrite, NodeId node) override {
    const NodeId root = rewrite.sources.front();
    origins_.emplace(node, origin(root));
    if (heir_ == NodeId::none || graph_[heir_].op != graph_[root].op) heir_ = node;
    for (Observer* observer : observers_) observer->node_created(rewrite, node);
  }
  void finished(const Rewrite& rewrite) override {
    // The name goes to the node with the same operator, or else to the last.
    if (heir_ != NodeId::none && rewrite.rule != "inlining") {
      names_.inherit(heir_, rewrite.sources.front());
    }
    heir_ = NodeId::none;
    for (Observer* observer : observers_) observer->finished(rewrite);
  }
  void constant_created(const Rewrite& rewrite, ValueId value) override {
    for (Observer* observer : observers_) observer->constant_created(rewrite, value);
  }
  void value_replaced(const Rewrite& rewrite, ValueId from, ValueId to) override {
    for (Observer* observer : observers_) observer->value_replaced(rewrite, from, to);
  }
  void node_erased(const Rewrite& rewrite, NodeId node) override {
    for (Observer* observer : observers_) observer->node_erased(rewrite, node);
  }
  void constant_erased(const Rewrite& rewrite, ValueId value) override {
    for (Observer* observer : observers_) observer->constant_erased(rewrite, value);
  }

 private:
  const Graph& graph_;
  Names& names_;
  std::span<Observer* const> observers_;
  std::map<NodeId, NodeId> origins_;
  NodeId heir_ = NodeId::none;
};

class Converter {
 public:
  Converter(Model& model, Model::State& state, const std::vector<bool>& roots, int opset,
            std::span<Observer* const> observers)
      : model_(model),
        state_(state),
        graph_(model.graph()),
        roots_(roots),
        opset_(opset),
        lineage_(graph_, state.names, observers) {
    for (std::uint32_t i = 0; i < graph_.region_count(); ++i) {
      const RegionId region{i};
      const std::optional<int> source = graph_.opset(region, "");
      if (graph_[region].root == region && source) sources_.emplace(region, *source);
    }
  }

  std::vector<Inconvertible> run() {
    pin_new_nodes();
    int rounds = 0;
    do {
      for (const auto& [root, source] : sources_) graph_.set_opset(root, "", opset_);
      apply_to_pending(restating_);
      rebuild_pending();
      if (pending_.empty() || ++rounds == most_rounds) break;
      for (const auto& [root, source] : sources_) graph_.set_opset(root, "", source);
    } while (apply_to_pending(legalizing_));
    for (std::uint32_t i = 0; i < graph_.node_count(); ++i) graph_.set_opset(NodeId{i}, 0);
    return failures();
  }

 private:
  // Ties the nodes that are new to the opset in which they were built, so that the opset of their
  // region can change. Those that the new opset has in another version become pending.
  void pin_new_nodes() {
    for (; pinned_ < graph_.node_count(); ++pinned_) {
      const NodeId node{pinned_};
      if (!graph_.is_operation(node)) continue;
      const RegionId root = graph_[graph_[node].region].root;
      const OpName op = graph_.op_name(graph_[node].op);
      if (!op.domain.empty() || !sources_.contains(root) ||
          state_.source->function(graph_[node].op) != nullptr) {
        continue;
      }
      const int built = *graph_.opset(root, "");
      const int own = built == opset_ ? built : std::max(built, standardized_in(op.name));
      graph_.set_opset(node, own);
      const OperatorVersion* version = version_in(restating_.program(), op.name, own);
      const bool stays =
          version != nullptr && version == version_in(restating_.program(), op.name, opset_);
      if (roots_[index_of(root)] && built != opset_ && !stays) pending_.push_back(node);
    }
  }

  // ONNX Runtime had these in the default domain before ONNX took them over as they were.
  static int standardized_in(std::string_view op) {
    return op == "LayerNormalization" ? 17 : op == "ThresholdedRelu" ? 10 : 0;
  }

  // False if no rule fires.
  bool apply_to_pending(const Pack& pack) {
    if (pending_.empty()) return false;
    std::vector<bool> is_pending(graph_.node_count());
    for (const NodeId node : pending_) is_pending[index_of(node)] = true;
    const RunOptions options{.observers = {&lineage_}, .may_touch = [&](NodeId node) {
                               return index_of(node) < is_pending.size() &&
                                      is_pending[index_of(node)];
                             }};
    const bool has_fired = apply(pack, model_, options).rewrites > 0;
    std::erase_if(pending_, [this](NodeId node) { return !graph_.is_operation(node); });
    pin_new_nodes();
    return has_fired;
  }

  // This spares most nodes on the way up the inference of their types.
  bool needs_no_change(NodeId node) const {
    const Program& program = restating_.program();
    const std::string_view op = graph_.op_name(graph_[node].op).name;
    return is_valid_unchanged(program, version_in(program, op, graph_[node].opset),
                              version_in(program, op, opset_));
  }

  void rebuild_pending() {
    Observer* const observers[] = {&lineage_};
    Rebuilder rebuilder(restating_, model_, observers);
    std::erase_if(pending_, [&](NodeId node) {
      if (!graph_.is_operation(node) || needs_no_change(node)) return true;
      std::optional<std::string> reason = rebuilder.rebuild(node);
      if (reason) reasons_[node] = std::move(*reason);
      return !reason;
    });
    std::erase_if(pending_, [this](NodeId node) { return !graph_.is_operation(node); });
    pin_new_nodes();
  }

  std::vector<Inconvertible> failures() {
    std::map<NodeId, std::string> by_origin;
    for (const NodeId node : pending_) {
      const NodeId origin = lineage_.origin(node);
      const std::string &first = reasons_[origin], &last = reasons_[node];
      by_origin.try_emplace(
          origin,
          first == last ? first : fmt::format("{}; written with other nodes, {}", first, last));
    }
    std::vector<Inconvertible> failures;
    failures.reserve(by_origin.size());
    for (auto& [node, reason] : by_origin) failures.push_back({node, std::move(reason)});
    return failures;
  }

  Model& model_;
  Model::State& state_;
  Graph& graph_;
  const std::vector<bool>& roots_;
  int opset_;
  Lineage lineage_;
  Dialect dialect_ = dialect();
  Pack restating_ = Pack::load(dialect_, "std.convert");
  Pack legalizing_ = Pack::load(dialect_, "std.legalize");
  std::map<RegionId, int> sources_;  // the opset that each graph and function had
  std::uint32_t pinned_ = 0;
  std::vector<NodeId> pending_;
  std::map<NodeId, std::string> reasons_;
};

}  // namespace

const OperatorVersion* version_in(const Program& program, std::string_view op, int opset) {
  const std::optional<std::uint32_t> index = program.find_operator("", op);
  if (!index) return nullptr;
  const OperatorVersion* found = nullptr;
  for (const OperatorVersion& version :
       part(program.versions, program.operators[*index].versions)) {
    if (version.since <= opset) found = &version;
  }
  return found != nullptr && (found->until == 0 || opset < found->until) ? found : nullptr;
}

bool is_valid_unchanged(const Program& program, const OperatorVersion* before,
                        const OperatorVersion* after) {
  if (before == nullptr || after == nullptr) return false;
  if (before == after) return true;
  const auto is_widened = [](const Placement& old, const Placement& now) {
    if (now.written || old.kind == Placement::Kind::missing) return !now.written;
    return old.kind == now.kind && old.has_newest_default && (old.types & ~now.types) == 0;
  };
  return before->since < after->since && before->agrees == no_index &&
         std::ranges::equal(part(program.placements, before->placements),
                            part(program.placements, after->placements), is_widened);
}

void inline_calls(Model& model, Model::State& state, const std::vector<bool>& bodies,
                  std::span<Observer* const> observers) {
  if (std::ranges::find(bodies, true) == bodies.end()) return;
  const Graph& graph = model.graph();
  const auto is_marked_call = [&](NodeId node) {
    const SourceFunction* function = state.source->function(graph[node].op);
    return function != nullptr && bodies[index_of(function->body)] &&
           !bodies[index_of(graph[graph[node].region].root)];
  };
  Lineage lineage(graph, state.names, observers);
  apply(Pack::compile(dialect(), {"opset", "enable inlining"}), model,
        {.observers = {&lineage}, .may_touch = is_marked_call});
}

std::vector<Inconvertible> convert_nodes(Model& model, Model::State& state,
                                         const std::vector<bool>& roots, int opset,
                                         std::span<Observer* const> observers) {
  return Converter(model, state, roots, opset, observers).run();
}

}  // namespace graft::onnx
