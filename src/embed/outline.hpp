// What a graph computes, apart from its ids and names.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <graft/host.hpp>

namespace graft {

/// Gives equal structures equal numbers, across graphs.
using StructureNumbers = std::map<std::string, std::size_t>;

struct Outline {
  /// The nodes of each block in the order in which they run. Constants are left out, as hosts store
  /// them in different ways.
  std::vector<NodeId> order;
  /// The same nodes, by structure number.
  std::map<std::size_t, std::vector<NodeId>> operations;
  /// By node: a number for its region and its block.
  std::vector<std::size_t> places;
  /// Between such numbers.
  std::set<std::pair<std::size_t, std::size_t>> edges;
  /// The structure number of each root region, which covers its outputs.
  std::vector<std::size_t> roots;
};

/// The host's graph must be well formed.
Outline outline(const Host& host, StructureNumbers& numbers);

}  // namespace graft
