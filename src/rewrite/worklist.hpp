// The nodes at which a rule may fire: at first all, and then only those near a change.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "match/rule_index.hpp"
#include "rewrite/editor.hpp"

namespace graft {

/// Every live node, each after what it reads and after the nodes of its bodies.
std::vector<NodeId> all_nodes(const Graph& graph, NodeId* cycle = nullptr);
/// The same, but it throws Error for a graph that the engine cannot take.
std::vector<NodeId> all_nodes(const Host& host);

/// It works in rounds. New nodes and the direct users of a new value are visited at once. Nodes
/// further down, and those that wait on a count of users, are gathered for the next round, so that
/// many changes near one value cost one search.
class Worklist {
 public:
  Worklist(const Graph& graph, RuleIndex& rules, std::vector<NodeId> nodes);

  /// None at the end of a round.
  NodeId next();
  /// False if nothing is left to visit.
  bool start_round();

  void note(const Changes& changes);
  /// Visit `node` again if the users of `value` change.
  void watch(ValueId value, NodeId node);
  /// Visit `node` again if anything changes.
  void watch_everything(NodeId node);

 private:
  enum Flag : std::uint8_t { queued = 1, unvisited = 2, reached = 4, watching = 8 };
  struct Watcher {
    NodeId node;
    std::uint32_t next;
  };

  std::uint8_t& flags(NodeId node);
  bool mark(NodeId node, Flag flag);
  void touch(NodeId node);
  void gather_downstream();

  const Graph& graph_;
  RuleIndex& rules_;
  std::vector<std::uint8_t> flags_;
  std::vector<NodeId> round_, urgent_, later_, touched_, wide_;
  std::size_t cursor_ = 0;
  bool has_changed_ = false;
  std::vector<std::uint32_t> first_watcher_;  // by value
  std::vector<Watcher> watchers_;
};

}  // namespace graft
