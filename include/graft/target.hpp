// What a pack's `target` says of a graph. RunOptions::target holds a run to it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <graft/host.hpp>
#include <graft/pack.hpp>

namespace graft {

bool has_target(const Pack& pack);
/// The opsets that all its `target` blocks list, lowest first. Nothing if none lists any.
std::optional<std::vector<int>> target_opsets(const Pack& pack);

struct Denial {
  NodeId node = NodeId::none;
  std::string reason;
  Location location;  ///< The clause that denies the node, or the nearest that it misses, if any.
};

/// The nodes that the target does not allow, in the graph's order. The graph only gains types.
std::vector<Denial> denied_nodes(const Pack& target, Host& host);

}  // namespace graft
