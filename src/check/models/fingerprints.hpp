// Hashes of what values and nodes compute, which can be compared between graphs.
#pragma once

#include <cstdint>
#include <graft/host.hpp>
#include <string_view>
#include <vector>

namespace graft::check {

std::uint64_t hash_tensor(const Tensor& tensor);

class Fingerprints {
 public:
  explicit Fingerprints(const Host& host);

  /// Hashes a node and its results. Those that it reads must have been settled.
  void settle(NodeId node);
  /// Makes the results of a node look like those of one with this hash.
  void set_results(NodeId node, std::uint64_t hash);

  /// An input goes by its name, and a constant by its elements.
  std::uint64_t of(ValueId value);
  std::uint64_t of(NodeId node) const { return nodes_[index_of(node)]; }
  /// With the bodies among them.
  std::uint64_t of_attributes(NodeId node) const { return attributes_[index_of(node)]; }
  /// Settles all its nodes.
  std::uint64_t of(RegionId region, int depth = 0);
  /// Of all the regions beside the main graph.
  std::uint64_t of_functions();

 private:
  void settle(NodeId node, int depth);

  const Host& host_;
  const Graph& graph_;
  std::vector<std::uint64_t> values_, nodes_, attributes_;
};

}  // namespace graft::check
