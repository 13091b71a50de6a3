// The order in which a region's nodes can run, and the functions that they reach.
#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include <graft/graph.hpp>

namespace graft {
namespace {

enum class Visit : std::uint8_t { not_yet, open, done };

class Sorter {
 public:
  Sorter(const Graph& graph, RegionId region)
      : graph_(graph), region_(region), nodes_(graph[region].nodes) {
    // A small body in a large graph must not pay for all the graph's ids.
    constexpr std::size_t dense_share = 16;
    if (nodes_.size() * dense_share >= graph.node_count()) dense_.resize(graph.node_count());
  }

  std::vector<NodeId> run(NodeId* cycle) {
    order_.reserve(nodes_.size());
    std::vector<NodeId> nodes = by_position();
    for (const NodeId node : nodes) {
      const NodeId stuck = emit(node);
      if (stuck == NodeId::none) continue;
      if (cycle != nullptr) *cycle = stuck;
      return {};
    }
    // A block may stand before one that dominates it, and no node may move for that.
    if (!nodes.empty() && graph_.block(nodes.front()) != BlockId::none) return nodes;
    return std::move(order_);
  }

 private:
  struct Step {
    NodeId node;
    bool expanded;
  };

  Visit& visit(NodeId node) {
    return dense_.empty() ? sparse_[index_of(node)] : dense_[index_of(node)];
  }

  std::vector<NodeId> by_position() const {
    std::vector<NodeId> live;
    live.reserve(nodes_.size());
    std::copy_if(nodes_.begin(), nodes_.end(), std::back_inserter(live),
                 [this](NodeId node) { return graph_[node].life == Life::live; });
    const auto earlier = [this](NodeId a, NodeId b) {
      if (!graph_.is_ordered()) return graph_[a].position < graph_[b].position;
      return graph_.block(a) != graph_.block(b) ? graph_.block(a) < graph_.block(b)
                                                : graph_.precedes(a, b);
    };
    // The host's own nodes come first and are in order already.
    const auto added = std::is_sorted_until(live.begin(), live.end(), earlier);
    if (!std::is_sorted(added, live.end(), earlier)) std::stable_sort(added, live.end(), earlier);
    std::inplace_merge(live.begin(), added, live.end(), earlier);
    return live;
  }

  void push_producers(NodeId node) {
    if (graph_[node].is_phi) return;
    const auto operands = graph_.operands(node);
    for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) {
      if (*operand == ValueId::none) continue;
      const GraphValue& value = graph_[*operand];
      if (value.region != region_ || value.producer == NodeId::none) continue;
      if (visit(value.producer) != Visit::done) stack_.push_back({value.producer, false});
    }
    if (!graph_[node].has_regions) return;
    for (const RegionId body : graph_.bodies(node)) {
      if (graph_[body].sink != NodeId::none) push_producers(graph_[body].sink);
      for (const NodeId inner : graph_[body].nodes) {
        if (graph_[inner].life == Life::live) push_producers(inner);
      }
    }
  }

  // Most nodes follow all that they read already, and need no stack.
  bool is_ready(NodeId node) {
    return !graph_[node].has_regions &&
           std::ranges::all_of(graph_.operands(node), [this](ValueId operand) {
             if (operand == ValueId::none) return true;
             const GraphValue& value = graph_[operand];
             return value.region != region_ || value.producer == NodeId::none ||
                    visit(value.producer) == Visit::done;
           });
  }

  // Returns a node on a cycle, if it meets one.
  NodeId emit(NodeId start) {
    if (visit(start) == Visit::not_yet && is_ready(start)) {
      visit(start) = Visit::done;
      order_.push_back(start);
      return NodeId::none;
    }
    stack_.push_back({start, false});
    while (!stack_.empty()) {
      const Step step = stack_.back();
      if (step.expanded) {
        stack_.pop_back();
        visit(step.node) = Visit::done;
        order_.push_back(step.node);
      } else if (visit(step.node) == Visit::done) {
        stack_.pop_back();
      } else if (visit(step.node) == Visit::open) {
        return step.node;
      } else {
        visit(step.node) = Visit::open;
        stack_.back().expanded = true;
        push_producers(step.node);
      }
    }
    return NodeId::none;
  }

  const Graph& graph_;
  RegionId region_;
  const std::vector<NodeId>& nodes_;
  std::vector<Visit> dense_;
  boost::unordered_flat_map<std::uint32_t, Visit> sparse_;
  std::vector<Step> stack_;
  std::vector<NodeId> order_;
};

}  // namespace

// The nodes of one position form a tree, in which each is a child of the node that it was inserted
// before, and so has a higher id. Children run in the order of their ids, and before their parent.
bool Graph::precedes(NodeId a, NodeId b) const {
  if ((*this)[a].position != (*this)[b].position) return (*this)[a].position < (*this)[b].position;
  NodeId below_a = NodeId::none, below_b = NodeId::none;
  while (a != b) {
    const bool lifts_a = a > b;
    const NodeId parent = place(lifts_a ? a : b).before;
    if (parent == NodeId::none) return a < b;
    (lifts_a ? below_a : below_b) = std::exchange(lifts_a ? a : b, parent);
  }
  return below_a < below_b;
}

void Graph::keep_order() {
  std::uint32_t position = 0;
  for (std::uint32_t region = 0; region < region_count() && !is_ordered_; ++region) {
    for (const NodeId node : sorted_nodes(RegionId{region}))
      nodes_[index_of(node)].position = position++;
  }
  is_ordered_ = true;
}

std::vector<bool> Graph::with_callees(std::vector<RegionId> roots) const {
  std::vector<bool> reached(region_count());
  std::vector<RegionId> function_of(op_count(), RegionId::none);
  bool has_functions = false;
  for (std::uint32_t i = 0; i < region_count(); ++i) {
    if (regions_[i].function == OpId::none) continue;
    function_of[index_of(regions_[i].function)] = RegionId{i};
    has_functions = true;
  }
  while (!roots.empty()) {
    const RegionId region = roots.back();
    roots.pop_back();
    if (region == RegionId::none || reached[index_of(region)]) continue;
    reached[index_of(region)] = true;
    if (!has_functions) continue;
    for (const NodeId node : (*this)[region].nodes) {
      if ((*this)[node].life != Life::live) continue;
      roots.push_back(function_of[index_of((*this)[node].op)]);
      if (!(*this)[node].has_regions) continue;
      for (const RegionId body : bodies(node)) roots.push_back(body);
    }
  }
  return reached;
}

std::vector<NodeId> Graph::sorted_nodes(RegionId region, NodeId* cycle) const {
  return Sorter(*this, region).run(cycle);
}

}  // namespace graft
