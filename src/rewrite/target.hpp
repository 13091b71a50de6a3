// Which nodes a `target` allows.
#pragma once

#include <vector>

#include "match/matcher.hpp"

namespace graft {

class TargetCheck final : MatchHandler {
 public:
  /// `facts` are those of the run that asks, which may have drafts in the graph.
  TargetCheck(const Pack& target, Host& host, Facts* facts);

  struct Verdict {
    bool is_allowed = true;
    const TargetClause* denied_by = nullptr;  // null if it is only that no clause allows the node
  };
  Verdict judge(NodeId node);
  bool allows(NodeId node) { return judge(node).is_allowed; }
  /// Those that can match the node's operator.
  std::vector<const TargetClause*> clauses_for(NodeId node);

  Context context;

 private:
  bool accept(const Match& /*match*/) override { return true; }
  bool matches(const TargetClause& clause, NodeId node);

  Matcher matcher_;
  bool has_allow_;
  boost::unordered_flat_map<std::uint32_t, std::vector<const TargetClause*>> clauses_;  // by OpId
};

}  // namespace graft
