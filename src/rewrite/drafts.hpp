// Which of an attempt's drafts are needed.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/transaction.hpp"
#include "rewrite/plan.hpp"

namespace graft {

class Drafts {
 public:
  explicit Drafts(const Context& context) : context_(context), graph_(context.graph) {}

  /// Adds to `plan` the new nodes and constants that `wanted` and its effects need, and empties
  /// `wanted`.
  void collect(std::vector<ValueId>& wanted, Plan& plan);

  /// The live values that those use, and the live bodies that they would take over.
  std::vector<ValueId> referenced;
  std::vector<RegionId> moved_bodies;

 private:
  bool reach(NodeId node, std::vector<ValueId>& wanted);
  void reach_bodies(NodeId node, std::vector<ValueId>& wanted);

  const Context& context_;
  const Graph& graph_;
  std::vector<std::uint8_t> nodes_, values_;  // reached, counting from the attempt's start
};

/// Makes the plan's new constants and nodes live.
void create_drafts(Context& context, const Plan& plan, Transaction& transaction);

}  // namespace graft
