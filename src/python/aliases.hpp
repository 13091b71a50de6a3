// Which values share memory, in an IR whose tensors can be viewed and written in place.
#pragma once

#include <graft/graph.hpp>
#include <graft/pack.hpp>
#include <vector>

namespace graft::python {

/// The result of an operator with the trait `aliasing` may be its first operand's memory. If the
/// operator is also `casting`, that holds only where the element type stays.
class Aliases {
 public:
  Aliases(const Dialect& dialect, Graph& graph);

  /// Says that the value's memory is written after the value is made.
  void set_mutated(ValueId value) { flags(value) |= mutated; }
  /// Call it for each node. A new view is mutated if its operand is.
  void add(NodeId node, bool is_new);
  void add_output(ValueId value) { mark_up_to_owner(value, exposed); }
  void replace(ValueId from, ValueId to);
  /// Call it for each pack that will run.
  void expect(const Pack& pack);

  /// False if a write or the graph's caller could tell the two apart. The engine then copies `to`.
  bool can_replace(ValueId from, ValueId to) const;
  /// A write in place, a view that is written through and an unknown operator mean more than their
  /// values.
  bool may_touch(NodeId node) const;

 private:
  enum Flag : std::uint8_t { mutated = 1, exposed = 2, from_read = 4 };
  enum class Kind : std::uint8_t { undeclared, allocating, aliasing, casting };

  Kind kind_of(NodeId node) const;
  void mark_up_to_owner(ValueId value, Flag flag);
  std::uint8_t& flags(ValueId value);
  bool has(ValueId value, Flag flag) const {
    return index_of(value) < flags_.size() && (flags_[index_of(value)] & flag) != 0;
  }
  bool is_view(NodeId node) const;
  /// The value that allocated the memory.
  ValueId owner(ValueId value) const;
  bool is_mutated(ValueId value) const;

  const Program& program_;
  Graph& graph_;
  bool has_views_, leaves_matches_ = false;
  mutable std::vector<Kind> kinds_;  // by operator
  std::vector<std::uint8_t> flags_;
};

}  // namespace graft::python
