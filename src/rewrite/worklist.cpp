#include "rewrite/worklist.hpp"
#include "base/text.hpp"
#include "ir/dominators.hpp"

#include <algorithm>

namespace graft {
namespace {

void add_region(const Graph& graph, const Dominators& dominators, RegionId region,
                std::vector<NodeId>& nodes, NodeId* cycle) {
  std::vector<NodeId> own = graph.sorted_nodes(region, cycle);
  // In this order the last twin that `duplicates` has met is the one that may dominate a node.
  const auto rank = [&](NodeId node) {
    return graph.block(node) == BlockId::none ? 0 : dominators.preorder(graph.block(node));
  };
  const auto earlier = [&](NodeId a, NodeId b) { return rank(a) < rank(b); };
  if (graph.block_count() > 1 && !std::is_sorted(own.begin(), own.end(), earlier))
    std::stable_sort(own.begin(), own.end(), earlier);
  for (const NodeId node : own) {
    if (graph[node].has_regions) {
      for (const RegionId body : graph.bodies(node))
        add_region(graph, dominators, body, nodes, cycle);
    }
    nodes.push_back(node);
  }
}

}  // namespace

std::vector<NodeId> all_nodes(const Graph& graph, NodeId* cycle) {
  std::vector<NodeId> nodes;
  nodes.reserve(graph.node_count());
  const Dominators dominators(graph);
  for (std::uint32_t region = 0; region < graph.region_count(); ++region) {
    if (graph[RegionId{region}].parent == RegionId::none)
      add_region(graph, dominators, RegionId{region}, nodes, cycle);
  }
  return nodes;
}

std::vector<NodeId> all_nodes(const Host& host) {
  const Graph& graph = host.graph();
  NodeId cycle = NodeId::none;
  std::vector<NodeId> nodes = all_nodes(graph, &cycle);
  if (cycle != NodeId::none) {
    throw Error(Diagnostic{
        .message = fmt::format("`{}` depends on itself", printable(host.node_name(cycle))),
        .label = "a loop must pass through a phi or a block's argument"});
  }
  if (graph.block_count() == 0) return nodes;
  std::vector<bool> has_blocks(graph.region_count());
  for (std::uint32_t block = 0; block < graph.block_count(); ++block)
    has_blocks[index_of(graph[BlockId{block}].region)] = true;
  for (const NodeId node : nodes) {
    if (has_blocks[index_of(graph[node].region)] && graph.block(node) == BlockId::none) {
      throw Error(fmt::format("`{}` is in no block, though its region has blocks",
                              printable(host.node_name(node))));
    }
  }
  return nodes;
}

Worklist::Worklist(const Graph& graph, RuleIndex& rules, std::vector<NodeId> nodes)
    : graph_(graph), rules_(rules), flags_(graph.node_count()), round_(std::move(nodes)) {
  for (const NodeId node : round_) flags_[index_of(node)] = queued | unvisited;
}

std::uint8_t& Worklist::flags(NodeId node) {
  if (flags_.size() <= index_of(node)) flags_.resize(graph_.node_count());
  return flags_[index_of(node)];
}

// Whether the flag is new.
bool Worklist::mark(NodeId node, Flag flag) {
  std::uint8_t& set = flags(node);
  return (std::exchange(set, set | flag) & flag) == 0;
}

NodeId Worklist::next() {
  while (!urgent_.empty() || cursor_ < round_.size()) {
    const NodeId node = urgent_.empty() ? round_[cursor_++] : urgent_.back();
    if (!urgent_.empty()) urgent_.pop_back();
    flags_[index_of(node)] &= ~(queued | unvisited);
    if (graph_[node].life == Life::live) return node;
  }
  return NodeId::none;
}

void Worklist::touch(NodeId node) {
  // What lies below a node that the first round has yet to visit is also still to come.
  for (; node != NodeId::none && (flags(node) & unvisited) == 0;
       node = graph_[graph_[node].region].owner) {
    if (!graph_.is_operation(node)) continue;
    if (mark(node, reached)) touched_.push_back(node);
    if (mark(node, queued)) urgent_.push_back(node);
  }
}

void Worklist::note(const Changes& changes) {
  has_changed_ = true;
  for (const NodeId node : changes.rewired) touch(node);
  for (auto node = changes.created.rbegin(); node != changes.created.rend(); ++node) {
    if (mark(*node, queued)) urgent_.push_back(*node);
  }
  for (const ValueId value : changes.recounted) {
    if (index_of(value) >= first_watcher_.size()) continue;
    for (std::uint32_t i = std::exchange(first_watcher_[index_of(value)], no_index); i != no_index;
         i = watchers_[i].next) {
      later_.push_back(watchers_[i].node);
    }
  }
}

void Worklist::watch(ValueId value, NodeId node) {
  if (index_of(value) >= graph_.value_count()) return;  // a draft that is gone
  if (first_watcher_.size() <= index_of(value))
    first_watcher_.resize(graph_.value_count(), no_index);
  std::uint32_t& first = first_watcher_[index_of(value)];
  if (first != no_index && watchers_[first].node == node) return;
  watchers_.push_back({node, first});
  first = static_cast<std::uint32_t>(watchers_.size() - 1);
}

void Worklist::watch_everything(NodeId node) {
  if (mark(node, watching)) wide_.push_back(node);
}

// Breadth first from the touched nodes, as far as a rule could look back.
void Worklist::gather_downstream() {
  std::size_t level_start = 0;
  for (std::uint32_t depth = 2; depth <= rules_.longest_reach() && level_start < touched_.size();
       ++depth) {
    const std::size_t level_end = touched_.size();
    for (std::size_t i = level_start; i < level_end; ++i) {
      const NodeId node = touched_[i];
      for (std::uint32_t result = 0; result < graph_[node].result_count; ++result) {
        for (UseId use = graph_[graph_.result(node, result)].first_use; use != UseId::none;
             use = graph_.next_use(use)) {
          const NodeId user = graph_.user(use);
          if (!graph_.is_operation(user) || !mark(user, reached)) continue;
          touched_.push_back(user);
          if (depth <= rules_.reach(user)) later_.push_back(user);
        }
      }
    }
    level_start = level_end;
  }
  for (const NodeId node : touched_) flags(node) &= ~reached;
  touched_.clear();
}

bool Worklist::start_round() {
  if (!std::exchange(has_changed_, false)) return false;
  // A touched node may lie below another that changed after its visit.
  for (const NodeId node : touched_) {
    if (graph_[node].life == Life::live && rules_.reach(node) > 1) later_.push_back(node);
  }
  gather_downstream();
  for (const NodeId node : std::exchange(wide_, {})) {
    flags(node) &= ~watching;
    later_.push_back(node);
  }
  round_.clear();
  cursor_ = 0;
  for (const NodeId node : later_) {
    if (graph_[node].life == Life::live && mark(node, queued)) round_.push_back(node);
  }
  later_.clear();
  std::sort(round_.begin(), round_.end(), [this](NodeId a, NodeId b) {
    return std::pair(graph_[a].position, a) < std::pair(graph_[b].position, b);
  });
  return !round_.empty();
}

}  // namespace graft
