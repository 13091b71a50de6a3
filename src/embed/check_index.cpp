// Whether an index is well formed.
#include <algorithm>

#include <fmt/format.h>

#include "embed/faults.hpp"
#include "ir/dominators.hpp"

namespace graft {
namespace {

class IndexCheck {
 public:
  explicit IndexCheck(const Host& host)
      : host_(host),
        graph_(host.graph()),
        entries_(graph_.region_count(), BlockId::none),
        predecessors_(graph_.block_count()) {}

  Faults run() {
    for (std::uint32_t id = 0; id < graph_.block_count(); ++id) check_block(BlockId{id});
    for (std::uint32_t id = 0; id < graph_.node_count(); ++id) check_node(NodeId{id});
    for (std::uint32_t id = 0; id < graph_.value_count(); ++id) check_constant(ValueId{id});
    for (std::uint32_t id = 0; id < graph_.region_count(); ++id) check_region(RegionId{id});
    if (!faults_.empty()) return std::move(faults_);

    const Dominators dominators(graph_);
    for (std::uint32_t id = 0; id < graph_.node_count(); ++id) {
      if (graph_.is_operation(NodeId{id})) check_dominance(dominators, NodeId{id});
    }
    return std::move(faults_);
  }

 private:
  template <class... Arguments>
  void fault(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    faults_.push_back(fmt::format(text, std::forward<Arguments>(arguments)...));
  }

  void check_block(BlockId block) {
    BlockId& entry = entries_[index_of(graph_[block].region)];
    entry = std::min(entry, block);
    for (const BlockId next : graph_[block].successors) {
      if (index_of(next) < graph_.block_count() && graph_[next].region == graph_[block].region) {
        predecessors_[index_of(next)].push_back(block);
      } else {
        fault("an edge from block {} leads out of its region", index_of(block));
      }
    }
  }

  void check_node(NodeId node) {
    if (graph_[node].life != Life::live) return;
    const RegionId region = graph_[node].region;
    for (const ValueId operand : graph_.operands(node)) {
      if (operand == ValueId::none) continue;
      if (graph_[operand].life != Life::live) {
        fault("'{}' is used but is not live", host_.value_name(operand));
      } else if (!graph_.encloses(graph_[operand].region, region)) {
        fault("'{}' is used outside its region", host_.value_name(operand));
      }
    }
    const BlockId block = graph_.block(node);
    const bool is_placed = block == BlockId::none ? entries_[index_of(region)] == BlockId::none
                                                  : graph_[block].region == region;
    if (graph_.is_operation(node) && !is_placed) {
      fault("'{}' is in none of its region's blocks", host_.node_name(node));
    }
  }

  void check_constant(ValueId value) {
    const Tensor* constant = graph_[value].life == Life::live ? graph_.constant(value) : nullptr;
    if (constant == nullptr) return;
    ValueType own{ValueType::Kind::sequence, constant->dtype()};
    if (!constant->is_sequence()) {
      const std::vector<Dim> shape(constant->shape().begin(), constant->shape().end());
      own = {ValueType::Kind::tensor, constant->dtype(), graph_.dims().list(shape)};
    }
    if (contradict(graph_.type(value), own)) {
      fault("'{}' is a constant of another type than was set for it", host_.value_name(value));
    }
  }

  void check_region(RegionId id) {
    const Region& region = graph_[id];
    if (region.sink == NodeId::none)
      fault("set_outputs was not called for region {}", index_of(id));
    if (region.parent != RegionId::none && region.owner == NodeId::none) {
      fault("region {} is no node's attribute", index_of(id));
    }
    NodeId cycle = NodeId::none, previous = NodeId::none;
    for (const NodeId node : graph_.sorted_nodes(id, &cycle)) {
      if (graph_[node].is_phi && previous != NodeId::none && !graph_[previous].is_phi &&
          graph_.block(previous) == graph_.block(node)) {
        fault("the phi '{}' is not at the start of its block", host_.node_name(node));
      }
      previous = node;
    }
    if (cycle != NodeId::none) {
      fault("'{}' passes through no phi or block argument, and lies on a cycle",
            host_.node_name(cycle));
    }
  }

  // Without blocks, the engine orders the nodes itself. Code that cannot run may use anything.
  void check_dominance(const Dominators& dominators, NodeId node) {
    const auto is_reached = [&](BlockId block) {
      return dominators.dominates(entries_[index_of(graph_[block].region)], block);
    };
    for (const ValueId operand : graph_.operands(node)) {
      const BlockId home = operand == ValueId::none ? BlockId::none : graph_.block(operand);
      if (home == BlockId::none) continue;
      NodeId user = node;
      while (graph_[user].region != graph_[operand].region)
        user = graph_[graph_[user].region].owner;
      const BlockId block = graph_.block(user);
      if (!is_reached(block)) continue;
      const NodeId producer = graph_[operand].producer;
      bool is_defined = home == block ? producer == NodeId::none || graph_.precedes(producer, user)
                                      : dominators.dominates(home, block);
      if (graph_[user].is_phi) {
        // The index does not say which edge an operand is for, and that edge may be gone.
        const std::vector<BlockId>& sources = predecessors_[index_of(block)];
        is_defined = sources.size() < graph_[user].operand_count ||
                     std::any_of(sources.begin(), sources.end(), [&](BlockId source) {
                       return !is_reached(source) || dominators.dominates(home, source);
                     });
      }
      if (!is_defined) {
        fault("'{}' uses '{}', whose definition does not dominate it", host_.node_name(node),
              host_.value_name(operand));
      }
    }
  }

  const Host& host_;
  const Graph& graph_;
  std::vector<BlockId> entries_;  // by region
  std::vector<std::vector<BlockId>> predecessors_;
  Faults faults_;
};

}  // namespace

Faults check_index(const Host& host) { return IndexCheck(host).run(); }

}  // namespace graft
