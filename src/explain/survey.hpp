// What one rule meets at every node, gathered into an Explanation.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <graft/query.hpp>

#include "explain/tracer.hpp"

namespace graft {

struct Finding {
  std::string name, target;
  const Program* program = nullptr;
  Trial attempt;
  /// The nodes of a match that there was, if there is none now.
  std::vector<NodeId> earlier_match;
  /// It matched, and yet did not fire.
  std::optional<Reason> preempted;
  std::string note;
};

/// By root.
using Findings = std::map<NodeId, Finding>;

/// Tries the rule at every node that can be its root. With a `focus`, it keeps only the attempt
/// there, and nearer ones that take that node in.
void survey(const Pack& pack, const Rule& rule, Host& host, NodeId focus,
            const ExplainOptions& options, Findings& findings);
/// Groups like findings, and adds the nearest groups to `explanation`.
void add_misses(const Findings& findings, const ExplainOptions& options, Explanation& explanation);
/// "Add or Mul"; empty if the root can be any operator.
std::string root_operators(const Program& program, const Rule& rule);

}  // namespace graft
