// Commits plans, and keeps what the engine knows of the graph current.
#pragma once

#include <span>
#include <vector>

#include "ir/transaction.hpp"
#include "rewrite/duplicates.hpp"
#include "rewrite/planner.hpp"

namespace graft {

class Editor {
 public:
  Editor(Context& context, Planner& planner, std::span<Observer* const> observers)
      : context_(context),
        graph_(context.graph),
        cycles_(planner.cycles()),
        ordering_(planner.ordering()),
        transaction_(context.host, observers) {}

  /// These give false on a veto. With `duplicates`, new constants that exist already are reused.
  bool commit(Rewrite rewrite, Plan& plan, Duplicates* duplicates);
  bool remove_dead(Rewrite rewrite, NodeId node);
  /// `twin` takes its uses; it may be none if there are none.
  bool remove_constant(const Rewrite& rewrite, ValueId constant, ValueId twin);

  const Changes& changes() { return transaction_.changes(); }

 private:
  void finish();
  void create_constants(Plan& plan, Duplicates& duplicates);
  void replace(ValueId from, ValueId to);
  void update_facts();

  Context& context_;
  Graph& graph_;
  Cycles& cycles_;
  Ordering& ordering_;
  Transaction transaction_;
  std::vector<ValueId> refined_;
  std::vector<NodeId> better_informed_;
  std::vector<Replacement> reused_;
};

}  // namespace graft
