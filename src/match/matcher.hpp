// The virtual machine that runs a rule's bytecode at one node.
#pragma once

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
};

class Matcher {
 public:
  explicit Matcher(Context& context);

  /// Whether the handler accepted a match. Call Context::begin first; drafts are left to the
  /// caller.
  bool run(const Rule& rule, NodeId node, MatchHandler& handler);

  /// Whether the last run looked for further roots, and so depended on more than its inputs.
  bool searched_users() const { return searched_users_; }
  /// Call it after the graph has changed, before relying on a run to find every match.
  void forget_users() { users_.clear(); }

 private:
  struct Choice {
    std::uint32_t at;     // the instruction that made it
    std::uint32_t state;  // what that instruction tries next
    std::uint32_t node_count, root_count;
  };

  void search(MatchHandler& handler);
  bool step(const Instruction& instruction, MatchHandler& handler);
  bool step_list(const Instruction& instruction);
  bool step_expression(const Instruction& instruction);
  bool back_track();
  bool resume(const Instruction& instruction, std::uint32_t state);
  void push_choice(std::uint32_t state);
  Match match() { return {*rule_, registers_, roots_, nodes_}; }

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
  std::vector<Value> registers_;
  std::vector<Choice> choices_;
  std::vector<NodeId> roots_;
  std::vector<MatchedNode> nodes_;
  const Rule* rule_ = nullptr;
  std::uint32_t at_ = 0, next_ = 0;
  std::uint64_t steps_ = 0;
  bool searched_users_ = false, accepted_ = false;
};

}  // namespace graft
