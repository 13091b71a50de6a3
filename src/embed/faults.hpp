// What the host kit can find wrong with an adapter's index.
#pragma once

#include <set>
#include <string>
#include <vector>

#include <graft/host.hpp>

namespace graft {

using Faults = std::vector<std::string>;

/// What the engine takes on trust: regions, blocks, dominance and the types of constants.
Faults check_index(const Host& host);

struct Expectations {
  /// The adapter gave every value of the sample a type, so one without a type has lost it.
  bool is_fully_typed = false;
  /// The new nodes that stand for a node of their own operator. Another new node may read or write
  /// in the index only because the engine is cautious.
  std::set<NodeId> rebuilt;
};

/// How the IR, as `reread` describes it, differs from the index of `edited`. Both must be well
/// formed, and have the effects of their declarations.
Faults compare_indexes(const Host& edited, const Host& reread, const Expectations& expectations);

/// Whether two types, which may be of different graphs, cannot both hold for one value.
bool contradict(const ValueType& a, const ValueType& b);

}  // namespace graft
