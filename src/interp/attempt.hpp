// The state of one rule that is being tried at one node.
#pragma once

#include <cstdint>
#include <vector>

#include <graft/graph.hpp>

#include "base/arena.hpp"
#include "interp/value.hpp"
#include "program/table.hpp"

namespace graft {

struct MatchedNode {
  NodeId node;
  bool shared;
  /// It was matched by a member of a run, or by a pattern's use of itself.
  bool is_repeated = false;
};

struct Attempt {
  struct CallSite {
    std::uint32_t function;
    SourceRange range;
  };

  // Where it works.
  NodeId root = NodeId::none;
  RegionId home = RegionId::none;    // the root's region, where new constants go
  RegionId region = RegionId::none;  // where new nodes go
  Graph::Mark start{};               // Everything in the graph beyond this is a draft.
  const std::vector<MatchedNode>* matched = nullptr;  // so far, if a rule is being matched
  ValueId* new_input = nullptr;  // While an input is restated, `new_input` leaves its value here.

  // What it is evaluating.
  Arena arena;
  std::vector<Value> params;  // those that it has asked for; unset until computed
  std::vector<CallSite> calls;
  int depth = 0;
  SourceRange range;
  SourceRange lowered_range;  // While a dialect's `lower` runs, its faults are reported here.
  SourceRange unknown_range;  // what was last found to be unknown

  // What its outcome depends on, beside the nodes that it matched.
  std::vector<ValueId> values_read;  // Their sizes or elements were read.
  std::vector<ValueId> watched;      // Their users were counted.
  bool reads_beyond_pattern = false;
  bool reads_users = false;  // It may therefore hold values that are computed from the root.
};

}  // namespace graft
