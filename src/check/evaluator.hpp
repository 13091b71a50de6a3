// Runs a host's main graph on values, with the host's kernels and the operators' definitions.
#pragma once

#include <atomic>
#include <functional>
#include <graft/host.hpp>
#include <graft/pack.hpp>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/main_region.hpp"

namespace graft {
class Context;
struct Invocation;
}  // namespace graft

namespace graft::check {

/// "Relu", "com.microsoft.Gelu".
std::string operator_name(const Graph& graph, NodeId node);

/// Computes one node, which may be a draft, from tensors for its operands. False if it cannot.
bool compute_node(Context& context, NodeId node, std::span<const Tensor> operands,
                  std::span<Tensor> results);

struct Precision {
  /// Every float is held in f64, though a conversion to a narrower type still rounds.
  bool is_wide = false;
  /// Unless it is 0, the seed with which a wide run errs as a run in the graph's own types might.
  std::uint64_t noise = 0;
  /// If set, even a round number may have been rounded, in a constant that this graph lacks.
  const Graph* original = nullptr;
};

/// The node at which a run could not go on.
struct Stall {
  NodeId node = NodeId::none;
  /// Its operator and the type of its first operand: "Relu on f32".
  std::string kind;
  /// Why no run of it can succeed, if the host says so.
  std::string fault;
  /// An operand is empty or not finite, where many operators have no result that all agree on.
  bool is_unspecified = false;
};

/// A node that could not be computed, and whose results were made up.
struct StandIn {
  NodeId node;
  /// Equal for nodes with the same operator and attributes.
  std::string signature;
  std::vector<Tensor> operands;
};

struct Run {
  std::vector<Tensor> outputs;
  std::optional<Stall> stall;
  /// In the order of their signatures.
  std::vector<StandIn> stand_ins;
};

struct EvaluatorOptions {
  /// For one run.
  std::uint64_t step_limit;
  std::size_t byte_limit;
  /// A node whose result contradicts its inferred type stalls. Definitions accept more than their
  /// operators do, and this tells most invalid nodes from valid ones.
  bool checks_types = false;
  /// Goes on with seeded results where a node cannot be computed.
  bool stands_in = false;
  /// An element that its operator leaves undefined takes some value, as it does in a runtime.
  bool accepts_undefined = false;
  const std::atomic<bool>* cancel = nullptr;
};
/// The limits for the graph of a test.
EvaluatorOptions small_graph();
/// The limits for a real model.
EvaluatorOptions whole_model(const std::atomic<bool>* cancel);

/// The host must not be edited while this exists.
class Evaluator {
 public:
  Evaluator(const Pack& pack, Host& host, const EvaluatorOptions& options = small_graph());
  ~Evaluator();

  /// A wide run takes the types of its values from the last plain one.
  Run run(std::span<const Tensor> inputs, const Precision& precision = {});

  Host& host() const { return host_; }
  /// About how many arithmetic operations all runs have cost.
  std::uint64_t steps() const { return steps_; }

  EvaluatorOptions options;
  /// Unless they are empty: which of the given inputs each input of the graph is, and which output
  /// of the graph each of the returned ones is.
  std::vector<std::size_t> input_order, output_order;
  /// If set, it is told the Stall::kind of each node that is computed.
  std::function<void(std::string)> on_computed;
  /// If set, it is told of each input and each result, every time that it is computed.
  std::function<void(ValueId, const Tensor&)> on_value;
  /// If set, a call for which it is false stalls. The call's inputs are tensors.
  std::function<bool(const Invocation&)> is_valid;

 private:
  class Runner;
  struct Inlined {
    std::vector<NodeId> nodes;
    std::vector<ValueId> results;
  };

  Host& host_;
  Graph::Mark start_;
  std::unique_ptr<Context> context_;
  std::vector<DType> own_types_;  // by value
  std::map<RegionId, std::vector<NodeId>> orders_;
  std::map<NodeId, std::optional<Inlined>> inlined_;
  std::uint64_t steps_ = 0;
};

}  // namespace graft::check
