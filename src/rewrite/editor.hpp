// Makes every edit: in the graph, in the host, and before the observers.
#pragma once

#include <graft/rewrite.hpp>
#include <span>
#include <vector>

#include "rewrite/cycles.hpp"
#include "rewrite/duplicates.hpp"
#include "rewrite/plan.hpp"

namespace graft {

/// What the last edit touched, for the worklist.
struct Changes {
  std::vector<NodeId> created;
  std::vector<NodeId> rewired;     // they have a new operand, or know more about one
  std::vector<ValueId> recounted;  // they gained or lost a use
};

class Editor {
 public:
  Editor(Context& context, Cycles& cycles, std::span<Observer* const> observers)
      : context_(context),
        graph_(context.graph),
        host_(context.host),
        cycles_(cycles),
        observers_(observers) {}

  /// These give false on a veto. With `duplicates`, new constants that exist already are reused.
  bool commit(Rewrite rewrite, Plan& plan, Duplicates* duplicates);
  bool remove_dead(Rewrite rewrite, NodeId node);
  /// `twin` takes its uses; it may be none if there are none.
  bool remove_constant(Rewrite rewrite, ValueId constant, ValueId twin);

  bool is_dead(NodeId node) const;
  const Changes& changes() const { return changes_; }

 private:
  bool begin(const Rewrite& rewrite);
  void finish();
  void create_constants(Plan& plan, Duplicates* duplicates, const Origin& origin);
  void create_node(NodeId node, std::uint32_t position, const Origin& origin);
  void replace(ValueId from, ValueId to);
  void erase_node(NodeId node);
  void erase_body(RegionId body);
  void erase_constant(ValueId constant);
  void erase_orphans();
  void update_facts();
  bool is_unused(NodeId node) const;

  Context& context_;
  Graph& graph_;
  Host& host_;
  Cycles& cycles_;
  std::span<Observer* const> observers_;
  const Rewrite* rewrite_ = nullptr;
  Changes changes_;
  std::vector<ValueId> orphans_, erased_constants_, refined_;
  std::vector<NodeId> better_informed_;
  std::vector<Replacement> reused_;
};

}  // namespace graft
