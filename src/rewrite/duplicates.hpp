// Finds constants and nodes that are there twice.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>

#include "interp/context.hpp"
#include "rewrite/ordering.hpp"

namespace graft {

/// Entries go stale as the graph changes, so each is checked when it is found.
class Duplicates {
 public:
  Duplicates(Context& context, Ordering& ordering)
      : context_(context), graph_(context.graph), ordering_(ordering) {}

  /// A live constant with the same bits that `constant`'s region can see. If there is none,
  /// `constant` itself, which is then remembered if `remember` is set.
  ValueId find_constant(ValueId constant, bool remember = true);
  /// A live node of the same region that computes the same, and where order matters, that dominates
  /// `node` or the reverse. If there is none, `node` itself, which is then remembered.
  NodeId find_node(NodeId node);

 private:
  std::uint64_t hash_node(NodeId node, bool commutes) const;
  bool same_node(NodeId a, NodeId b, bool commutes) const;

  Context& context_;
  const Graph& graph_;
  Ordering& ordering_;
  boost::unordered_flat_map<std::uint64_t, ValueId> constants_;
  boost::unordered_flat_map<std::uint64_t, NodeId> nodes_;
};

}  // namespace graft
