// In a graph with blocks or effects: where a replacement may stand, and what it may move past.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/dominators.hpp"
#include "rewrite/plan.hpp"

namespace graft {

/// No node of such a graph ever moves. New nodes go just before one of the roots that they replace.
class Ordering {
 public:
  /// Marks the nodes whose operators are declared to read or write.
  explicit Ordering(Context& context);

  /// Marks the plan's new nodes likewise, and sets Plan::before. `referenced` are the live values
  /// that the new nodes use.
  std::optional<Objection> place(Plan& plan, std::span<const MatchedNode> matched,
                                 std::span<const ValueId> referenced);
  /// Call it for each node that becomes live.
  void add(NodeId node);

  /// Whether `a` has always run when `b` runs.
  bool dominates(NodeId a, NodeId b) const;
  /// The last write before `node` in its block, or none.
  NodeId last_write(NodeId node);

 private:
  struct Earlier {
    const Graph* graph;
    bool operator()(NodeId a, NodeId b) const;
  };
  using Accesses = std::set<NodeId, Earlier>;

  void mark(NodeId node);
  void mark_new_nodes(const Plan& plan, std::span<const MatchedNode> matched);
  NodeId lifted(NodeId node, RegionId region) const;
  bool is_available(ValueId value, NodeId at) const;
  NodeId after_phis(NodeId phi);
  std::optional<Objection> check_place(const Plan& plan, NodeId root,
                                       std::span<const ValueId> referenced) const;
  std::optional<Objection> check_effects(const Plan& plan, std::span<const MatchedNode> matched,
                                         std::span<const ValueId> referenced) const;

  Context& context_;
  Graph& graph_;
  Dominators dominators_;
  bool declares_effects_;
  Accesses writes_, accesses_;  // These keep erased nodes until they are met.
  std::set<OpId> phi_operators_;
  std::set<OpId> writing_operators_, reading_operators_;  // The host has marked a node of each.
  std::unordered_map<BlockId, std::vector<NodeId>> nodes_after_phis_;  // erased ones too
};

}  // namespace graft
