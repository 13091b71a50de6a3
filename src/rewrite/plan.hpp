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

  void clear() {
    replacements.clear();
    sources.clear();
    new_nodes.clear();
    new_constants.clear();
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
  };
  Kind kind;
  ValueId value = ValueId::none, other = ValueId::none;
  NodeId user = NodeId::none;  // none if it is the replacement that uses `value`
};

/// In words. The attempt's drafts must still be there.
std::string describe(Context& context, const Objection& objection);

}  // namespace graft
