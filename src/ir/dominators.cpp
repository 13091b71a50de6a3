// The iterative method of Cooper, Harvey and Kennedy.
#include "ir/dominators.hpp"

#include <algorithm>
#include <utility>

namespace graft {
namespace {

constexpr std::uint32_t unreached = ~0U;

// The blocks that the regions' entries reach, each after one that leads to it.
std::vector<std::uint32_t> reverse_postorder(const Graph& graph,
                                             std::vector<std::uint32_t>& entries) {
  std::vector<std::uint32_t> order;
  std::vector<bool> has_entry(graph.region_count()), is_seen(graph.block_count());
  std::vector<std::pair<std::uint32_t, std::size_t>> path;
  for (std::uint32_t entry = 0; entry < graph.block_count(); ++entry) {
    if (has_entry[index_of(graph[BlockId{entry}].region)]) continue;
    has_entry[index_of(graph[BlockId{entry}].region)] = is_seen[entry] = true;
    entries.push_back(entry);
    for (path.emplace_back(entry, 0); !path.empty();) {
      const std::vector<BlockId>& successors = graph[BlockId{path.back().first}].successors;
      if (path.back().second == successors.size()) {
        order.push_back(path.back().first);
        path.pop_back();
      } else if (const std::uint32_t next = index_of(successors[path.back().second++]);
                 !is_seen[next]) {
        is_seen[next] = true;
        path.emplace_back(next, 0);
      }
    }
  }
  std::reverse(order.begin(), order.end());
  return order;
}

}  // namespace

Dominators::Dominators(const Graph& graph)
    : first_(graph.block_count(), unreached), size_(graph.block_count()) {
  if (graph.block_count() == 0) return;
  std::vector<std::uint32_t> entries, rank(graph.block_count()),
      parent(graph.block_count(), unreached);
  const std::vector<std::uint32_t> order = reverse_postorder(graph, entries);
  for (std::uint32_t i = 0; i < order.size(); ++i) rank[order[i]] = i;
  for (const std::uint32_t entry : entries) parent[entry] = entry;
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const std::uint32_t block : order) {
      for (const BlockId successor : graph[BlockId{block}].successors) {
        std::uint32_t& known = parent[index_of(successor)];
        std::uint32_t a = block, b = known == unreached ? block : known;
        while (a != b) {
          std::uint32_t& later = rank[a] > rank[b] ? a : b;
          later = parent[later];
        }
        has_changed |= std::exchange(known, a) != a;
      }
    }
  }
  for (auto block = order.rbegin(); block != order.rend(); ++block) {
    ++size_[*block];
    if (parent[*block] != *block) size_[parent[*block]] += size_[*block];
  }
  std::uint32_t next_tree = 0;
  std::vector<std::uint32_t> next_child(graph.block_count());
  for (const std::uint32_t block : order) {
    std::uint32_t& next = parent[block] == block ? next_tree : next_child[parent[block]];
    first_[block] = std::exchange(next, next + size_[block]);
    next_child[block] = first_[block] + 1;
  }
}

}  // namespace graft
