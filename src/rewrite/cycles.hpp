// Whether a plan would make a cycle.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "rewrite/plan.hpp"

namespace graft {

/// With several roots, a value that the replacement reads may lie below one of them. To keep that
/// search local, each node has a level that is at least that of every node it reads.
class Cycles {
 public:
  explicit Cycles(const Graph& graph) : graph_(graph) {}

  /// A replaced value that would depend on itself, or none. `referenced` are the live values that
  /// the replacement reads.
  ValueId find(const Plan& plan, std::span<const ValueId> referenced, bool reads_users);
  /// Call it after edits that were not reported.
  void forget() { levels_.clear(); }
  /// Call these for each new node, and for each node that gets a new operand.
  void add(NodeId node);
  void update(NodeId node, ValueId operand) {
    if (!levels_.empty()) raise(node, operand);
  }

 private:
  void assign_levels(RegionId region, std::uint32_t& next);
  void raise(NodeId node, ValueId operand);
  void push_needs(NodeId node, std::vector<ValueId>& needs) const;

  const Graph& graph_;
  std::vector<std::uint32_t> levels_;  // empty until a rule with several roots matches
};

}  // namespace graft
