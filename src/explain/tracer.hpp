// Tries one rule at one node, and keeps what stopped it.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "explain/code_map.hpp"
#include "explain/reasons.hpp"
#include "rewrite/planner.hpp"

namespace graft {

/// Runs a rule and forgets its drafts. An Error gains a note that names the node.
bool try_rule(Context& context, Matcher& matcher, const Rule& rule, NodeId node,
              MatchHandler& handler);
/// The first root, then the others in the order in which they matched.
std::vector<NodeId> distinct_nodes(const Match& match);

struct Failure {
  std::uint32_t at = no_index;
  std::uint32_t matched_nodes = 0;
  Cause cause;
  std::uint32_t alternative = no_index;  // where its way parts from that of the nearest failure
};

struct Trial {
  bool matches = false;
  /// For each, the alternatives that were open, the nearest first.
  std::vector<std::vector<Failure>> obstacles;
  bool is_complete = false;   // nothing else stands in the way
  std::vector<NodeId> nodes;  // those of the match, or of the nearest miss
  std::uint32_t first_depth = 0, last_depth = 0;

  /// Higher is nearer.
  auto score() const {
    const Nearness nearness = matches ? Nearness::all_but_rounding : obstacles[0][0].cause.nearness;
    return std::tuple(last_depth, -static_cast<int>(obstacles.size()), nearness, first_depth);
  }
};

/// After a miss that is only one of detail, it overlooks that and tries again, to learn how much
/// of the rest matches.
class Tracer final : MatchHandler {
 public:
  Tracer(Context& context, const Rule& rule, const RunOptions& options = {});

  /// Whether the rule's root can be of the node's operator.
  bool can_start(NodeId node);
  Trial attempt(NodeId node);

 private:
  /// The best failure of one instruction.
  struct Trace {
    Failure failure;
    std::vector<Failure> other_cases;  // of the `dispatch`es that led to it
    Value subject;
    std::vector<NodeId> nodes;
    int ties = 0;
    bool is_refusal = false;  // it matched as far as building, and the engine said no
  };

  bool accept(const Match& match) override;
  void failed(const Match& match, std::uint32_t at, const Refusal* refusal) override;
  bool overlooks(const Match& match, std::uint32_t at) override;

  bool run(NodeId node);
  Cause cause_at(const Match& match, std::uint32_t at, const Refusal* refusal);
  std::vector<Failure> other_cases(const Match& match, std::uint32_t at);
  std::vector<const Trace*> furthest_traces();
  std::vector<Failure> one_for_each_alternative(std::span<const Trace* const> furthest);
  /// The reason of the innermost such clause that the instruction belongs to, or "".
  std::string_view reason_for(InstructionSource source) const;
  bool can_overlook(const Trace& trace) const;
  Value subject_of(const Match& match, std::uint32_t at) const;

  Context& context_;
  const Program& program_;
  const Rule& rule_;
  CodeMap map_;
  Matcher matcher_;
  Planner planner_;
  std::vector<std::uint32_t> dispatches_;
  std::vector<Clause> reasoned_;  // each `where v is P else "reason"`
  std::map<std::uint32_t, Trace> traces_;
  std::vector<Trace> overlooked_;
  std::optional<Objection> objection_;
  std::vector<NodeId> matched_;
  bool is_unsure_ = false;  // what was overlooked may be why the replacement is wrong
};

}  // namespace graft
