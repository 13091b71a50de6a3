// Which blocks lie on every path to which.
#pragma once

#include <cstdint>
#include <vector>

#include <graft/graph.hpp>

namespace graft {

/// It stays right, though cautious, when edges are removed.
class Dominators {
 public:
  explicit Dominators(const Graph& graph);

  /// A block dominates itself. One that its region's entry does not reach dominates no other.
  bool dominates(BlockId a, BlockId b) const {
    if (a == b || a == BlockId::none || b == BlockId::none) return a == b;
    return first_[index_of(b)] - first_[index_of(a)] < size_[index_of(a)];
  }
  /// Sorting by it puts each block just before those that it dominates.
  std::uint32_t preorder(BlockId block) const { return first_[index_of(block)]; }

 private:
  // Each block's place in a preorder walk of the dominator tree, and the size of its subtree.
  std::vector<std::uint32_t> first_, size_;
};

}  // namespace graft
