// Turns a match into a plan: evaluates the replacement, and holds it to the engine's guarantees.
#pragma once

#include <optional>

#include <graft/rewrite.hpp>
#include "match/matcher.hpp"
#include "rewrite/cycles.hpp"
#include "rewrite/drafts.hpp"
#include "rewrite/ordering.hpp"
#include "rewrite/plan.hpp"
#include "rewrite/target.hpp"

namespace graft {

class Planner {
 public:
  /// Of the options it heeds `may_touch` and `target`.
  explicit Planner(Context& context, const RunOptions& options = {});

  /// Call it before the first match of each rule at each node.
  void start_rule() { is_in_final_form_ = false; }
  /// Fills `plan()` unless it objects. May throw Refusal. Only drafts are added to the graph.
  std::optional<Objection> plan_match(const Match& match);
  /// For an engine service, whose values are right by construction.
  std::optional<Objection> plan_results(NodeId node, std::span<const ValueId> results);

  Plan& plan() { return plan_; }
  Cycles& cycles() { return cycles_; }
  Ordering& ordering() { return ordering_; }
  bool may_touch(NodeId node) const { return !may_touch_ || may_touch_(node); }
  bool is_allowed(NodeId node) { return !target_ || target_->allows(node); }

 private:
  enum Role : std::uint8_t { outside, inner, root, kept };

  std::optional<Objection> replace_roots(const Match& match);
  std::optional<Objection> replace_root(NodeId root, Value replacement, std::uint32_t named);
  Value take_effects(NodeId root, Value replacement);
  std::optional<Objection> replace(ValueId from, Value replacement);
  std::optional<Objection> check(std::span<const MatchedNode> matched);
  std::optional<Objection> settle_targets();
  std::optional<Objection> check_structure();
  void collect_drafts();
  std::optional<Objection> check_users(std::span<const MatchedNode> matched);
  std::optional<Objection> check_dropped(NodeId node);
  std::optional<Objection> check_validity();
  std::optional<Objection> check_target();
  void keep(NodeId node);
  Role& role(NodeId node);

  Context& context_;
  Graph& graph_;
  Cycles cycles_;
  Ordering ordering_;
  std::function<bool(NodeId)> may_touch_;
  std::optional<TargetCheck> target_;
  Drafts drafts_;
  Plan plan_;
  bool is_in_final_form_ = false;
  std::vector<ValueId> pending_;
  std::vector<Role> roles_;  // all `outside` between plans
};

}  // namespace graft
