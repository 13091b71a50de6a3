// The virtual machine that runs a rule's bytecode at one node.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <span>
#include <vector>

#include "interp/context.hpp"
#include "match/user_search.hpp"

namespace graft {

struct Match {
  const Rule& rule;
  std::span<Value> registers;
  std::span<const NodeId> roots;
  std::span<const MatchedNode> nodes;  // a node may stand more than once
};

class MatchHandler {
 public:
  virtual ~MatchHandler() = default;
  /// True ends the search; false sends it on to the next way of matching. May throw Refusal.
  virtual bool accept(const Match& match) = 0;
  /// Only if `traces`: Program::code[at] failed, for the given reason if it threw one.
  virtual void failed(const Match& /*match*/, std::uint32_t /*at*/, const Refusal* /*refusal*/) {}
  /// Only if `traces`, and asked first: whether to go on as if Program::code[at] had not failed.
  virtual bool overlooks(const Match& /*match*/, std::uint32_t /*at*/) { return false; }

  bool traces = false;
  /// When `accept` says no, it may name here the node that the rewrite could not remove.
  NodeId irremovable = NodeId::none;
};

class Matcher {
 public:
  explicit Matcher(Context& context);

  /// Whether the handler accepted a match. Call Context::begin first; drafts are left to the
  /// caller.
  bool run(const Rule& rule, NodeId node, MatchHandler& handler);

  /// Whether the last run looked for further roots or used a pattern in itself, and so depended on
  /// more than the nodes within its rule's depth.
  bool searched_users() const { return searched_users_; }
  /// Call it after the graph has changed, before relying on a run to find every match.
  void forget_users() { users_.clear(); }

 private:
  struct Choice {
    std::uint32_t at;     // the instruction that made it
    std::uint32_t state;  // what that instruction tries next
    std::uint32_t node_count, root_count;
    std::uint32_t saved_count, activation, activation_count;
  };
  /// The rule itself, one member of a run, or one call of a routine. None is dropped until the
  /// search goes back past it, since a choice point may lie in it.
  struct Activation {
    std::uint32_t parent = 0, call = no_index;
    std::uint32_t base = 0;  // of its registers
    std::uint32_t top = 0;   // the end of all frames so far
    bool has_matched = false;
  };
  struct SavedRegister {
    std::uint32_t index;
    Value value;
  };

  void restart();
  void switch_to(std::uint32_t activation);

  void search(MatchHandler& handler);
  bool step(const Instruction& instruction, MatchHandler& handler);
  bool step_list(const Instruction& instruction);
  bool step_expression(const Instruction& instruction);
  bool back_track();
  bool resume(const Instruction& instruction, std::uint32_t state);
  void push_choice(std::uint32_t state);
  std::span<Value> frame() const { return {registers_, rule_->register_count}; }
  Match match() { return {*rule_, frame(), roots_, nodes_}; }

  // repetition.cpp: loops, routines and `is not`.
  bool step_repetition(const Instruction& instruction);
  void collect(const Instruction& instruction);
  void gather(const Instruction& instruction);
  void call(const Instruction& instruction);
  void leave();
  bool is_undecided(const Instruction& instruction);
  bool may_retry(const Choice& choice);
  bool avoid(NodeId node);

  bool add_root(Value value);
  bool enter_node(const Instruction& instruction);
  bool commute(const Instruction& instruction);
  bool dispatch(const Instruction& instruction);
  bool split(const Instruction& instruction, std::uint32_t front);
  bool climb(const Instruction& instruction, std::uint32_t cursor);
  bool bind(std::uint32_t slot, Value value);
  NodeId context_node(const Instruction& instruction) const;

  Context& context_;
  const Program& program_;
  const Graph& graph_;
  UserSearch users_;
  std::vector<Value> frames_;
  Value* registers_ = nullptr;  // the current frame
  std::vector<Activation> activations_;
  std::uint32_t activation_ = 0;
  std::vector<SavedRegister> saved_;
  boost::unordered_flat_set<std::uint32_t> avoided_;  // No repeated pattern may take these nodes.
  std::vector<std::uint32_t> root_places_;  // by node: where it stands in `roots_`, if it does
  std::uint64_t first_retry_ = 0;           // the steps that had been taken at the first retry
  std::int64_t doubts_ = 0;  // how often a negated instruction has failed on something unknown
  std::vector<Choice> choices_;
  std::vector<NodeId> roots_;
  std::vector<MatchedNode> nodes_;
  const Rule* rule_ = nullptr;
  std::uint32_t at_ = 0, next_ = 0;
  std::uint64_t steps_ = 0;
  bool searched_users_ = false, accepted_ = false, is_avoiding_ = false;
};

}  // namespace graft
