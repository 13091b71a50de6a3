// The one way to edit a graph: each edit reaches the graph, its host and the observers.
#pragma once

#include <span>
#include <vector>

#include <graft/rewrite.hpp>

namespace graft {

/// What the last transaction touched.
struct Changes {
  std::vector<NodeId> created;
  std::vector<NodeId> rewired;     // They have a new operand, or know more about one.
  std::vector<ValueId> recounted;  // They gained or lost a use.
};

/// It checks nothing: whatever can fail comes before `begin`. One object serves many in turn.
class Transaction {
 public:
  Transaction(Host& host, std::span<Observer* const> observers)
      : host_(host), graph_(host.graph()), observers_(observers) {}

  /// False if an observer objects, which only stops a rewrite that `can_be_vetoed`. New nodes go
  /// before the node `before`, which by default is the first of the sources.
  bool begin(const Rewrite& rewrite, bool can_be_vetoed = true, NodeId before = NodeId::none);
  /// Erases what the edits have left unused, and tells the observers.
  void commit();

  /// These make a draft live. Operands come before their users.
  void create_constant(ValueId draft);
  void create_node(NodeId draft);
  void create_input(ValueId draft);

  ValueId add_constant(RegionId region, Tensor tensor);
  ValueId add_input(RegionId region, const ValueType& type);
  void replace(ValueId from, ValueId to);
  /// An input that is left out must be unused.
  void set_inputs(RegionId region, std::span<const ValueId> inputs);
  void set_outputs(RegionId region, std::span<const ValueId> outputs);
  /// With its bodies. Its results must be unused.
  void erase_node(NodeId node);
  void erase_constant(ValueId constant);
  /// Erases at once every node and constant of the region that nothing needs.
  void erase_dead(RegionId region);

  Changes& changes() { return changes_; }

 private:
  void erase_body(RegionId body);
  void erase_orphans();

  Host& host_;
  Graph& graph_;
  std::span<Observer* const> observers_;
  Rewrite rewrite_;
  Origin origin_;
  Changes changes_;
  std::vector<ValueId> orphans_, erased_constants_;
};

bool has_unused_results(const Graph& graph, NodeId node);
/// Whether the node is live, and yet nothing depends on it.
bool is_dead(const Graph& graph, NodeId node);

}  // namespace graft
