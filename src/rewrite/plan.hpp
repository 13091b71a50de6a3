// A change to the graph that has passed every check, and why one may not.
#pragma once

#include <string>
#include <vector>

#include "interp/context.hpp"

namespace graft {

struct Replacement {
  ValueId from, to;
};

struct Plan {
  std::vector<Replacement> replacements;
  std::vector<NodeId> sources;  // the roots, then the other matched nodes that go with them
  std::size_t root_count = 0;
  std::vector<NodeId> new_nodes;  // the drafts that are needed, operands first
  std::vector<ValueId> new_constants;
  std::vector<NodeId> removed;   // the roots that are replaced or erased
  std::vector<NodeId> effects;   // the drafts without results that are wanted
  NodeId before = NodeId::none;  // where new nodes go, if not before the first root

  void clear() {
    replacements.clear();
    sources.clear();
    new_nodes.clear();
    new_constants.clear();
    removed.clear();
    effects.clear();
    before = NodeId::none;
    root_count = 0;
  }
  /// The value that takes the place of `value`, or none.
  ValueId replacement_of(ValueId value) const;
};

/// One of the engine's guarantees, other than those that throw Refusal while nodes are built.
struct Objection {
  enum class Kind : std::uint8_t {
    unknown,       // the replacement needs a fact that is not proven
    outside_user,  // `value` of a node that would go is used by `user`, which may be a sink
    other_output,  // likewise, where the node is a root
    body_in_use,   // a subgraph would belong to two nodes
    cycle,         // through `value`
    wrong_shape,   // `value` would be replaced by `other`
    wrong_type,
    invalid,  // the new node that gives `value` can never run
    same_structure,
    not_dominated,   // `value` would not exist yet at `user`
    other_block,     // `user` reads or writes in another block than the rest
    out_of_order,    // the root `user` runs before an earlier one
    crosses_effect,  // `user` lies between the rule's reads and writes
    repeats_effect,  // `user` writes and stays, while the replacement writes too
    not_selected,    // the run may not touch `user`
    denied,          // the target does not allow the new node `user`
  };
  Kind kind;
  ValueId value = ValueId::none, other = ValueId::none;
  NodeId user = NodeId::none;  // none if it is the replacement that uses `value`
};

/// Whether it is proven that the two types have different shapes, or are of different kinds.
bool shapes_differ(DimTable& dims, const ValueType& old, const ValueType& now);

/// In words. The attempt's drafts must still be there.
std::string describe(Context& context, const Objection& objection);

}  // namespace graft
