#include "match/user_search.hpp"
#include "base/limits.hpp"

#include <algorithm>

namespace graft {
namespace {

// Roots that read or write match in the order written, in one block.
bool may_follow(const Graph& graph, NodeId root, NodeId node) {
  const auto accesses = [&](NodeId one) { return graph[one].has_effects || graph[one].reads; };
  return !accesses(root) || !accesses(node) ||
         (graph.block(root) == graph.block(node) && graph.precedes(root, node));
}

}  // namespace

NodeId UserSearch::next(ValueId value, std::uint32_t at, std::uint32_t& cursor) {
  const Graph& graph = context_.graph;
  const auto [entry, is_new] = found_.try_emplace(std::uint64_t{index_of(value)} << 32 | at);
  Found& found = entry->second;
  // A small search is cheap to repeat, and then sees the graph as it is now.
  if (is_new || (cursor == 0 && !found.is_large && found.edits != context_.edits)) {
    found = search(value, at);
  }
  while (found.first < found.end && graph[candidates_[found.first]].life != Life::live)
    ++found.first;
  const bool stays_near =
      found.is_large && graph.is_ordered() && context_.program.code[at].opcode == Opcode::climb;
  const Found tried = stays_near ? near_root(found) : found;
  for (cursor = std::max(cursor, tried.first); cursor < tried.end;) {
    const NodeId node = candidates_[cursor++];
    if (graph[node].life == Life::live && (!stays_near || may_follow(graph, context_.root, node)))
      return node;
  }
  return NodeId::none;
}

// Pairing each use of a pointer or a parameter with every other would take quadratic time.
UserSearch::Found UserSearch::near_root(Found found) const {
  constexpr std::uint32_t each_way = limits::nearby_roots;
  const Graph& graph = context_.graph;
  const auto is_earlier = [&](NodeId node) {
    return graph[node].position < graph[context_.root].position;
  };
  const auto begin = candidates_.begin();
  const auto middle = static_cast<std::uint32_t>(
      std::partition_point(begin + found.first, begin + found.end, is_earlier) - begin);
  found.first = middle - std::min(middle - found.first, each_way);
  found.end = std::min(found.end, middle + each_way);
  return found;
}

void UserSearch::clear() {
  found_ = {};
  candidates_.clear();
}

bool UserSearch::can_start(std::uint32_t at, NodeId node) {
  const Instruction& climb = context_.program.code[at];
  const Instruction* first = &climb + 1;
  for (const Opcode opcode :
       {Opcode::jump_if_none, Opcode::attempt, Opcode::root, Opcode::member}) {
    if (first->opcode == opcode) ++first;
  }
  const bool is_named = first->opcode == Opcode::node && first->b == climb.a;
  return !is_named || context_.operators.of(node).index == first->c;
}

UserSearch::Found UserSearch::search(ValueId value, std::uint32_t at) {
  constexpr std::size_t large = 256;
  const Graph& graph = context_.graph;
  const Instruction& climb = context_.program.code[at];
  const std::size_t first = candidates_.size();
  const auto offer = [&](NodeId node) {
    if (node != NodeId::none && can_start(at, node)) candidates_.push_back(node);
  };
  if (climb.c == 0) offer(graph[value].producer);

  std::size_t visited = 0;
  SmallVector<ValueId> level{value};
  SmallVector<NodeId> users;
  for (std::uint32_t depth = 1; depth <= climb.d && !level.empty(); ++depth) {
    users.clear();
    for (const ValueId used : level) {
      for (UseId use = graph[used].first_use; use != UseId::none; use = graph.next_use(use)) {
        if (graph[graph.user(use)].op != OpId::none) users.push_back(graph.user(use));
      }
    }
    visited += users.size();
    std::sort(users.begin(), users.end());
    users.erase(std::unique(users.begin(), users.end()), users.end());
    level.clear();
    for (const NodeId user : users) {
      if (depth >= climb.c) offer(user);
      for (std::uint32_t i = 0; i < graph[user].result_count; ++i)
        level.push_back(graph.result(user, i));
    }
  }
  // In the order of the graph, so that the first root found is the one a reader would name.
  const auto begin = candidates_.begin() + static_cast<std::ptrdiff_t>(first);
  std::sort(begin, candidates_.end(), [&](NodeId a, NodeId b) {
    return std::pair(graph[a].position, a) < std::pair(graph[b].position, b);
  });
  candidates_.erase(std::unique(begin, candidates_.end()), candidates_.end());
  return {static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(candidates_.size()),
          context_.edits, visited > large};
}

}  // namespace graft
