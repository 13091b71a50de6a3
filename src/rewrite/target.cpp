#include "rewrite/target.hpp"

#include <algorithm>

#include <graft/target.hpp>

namespace graft {

bool has_target(const Pack& pack) { return !pack.program().target_blocks.empty(); }

std::optional<std::vector<int>> target_opsets(const Pack& pack) {
  std::optional<std::vector<int>> common;
  for (const TargetBlock& block : pack.program().target_blocks) {
    const auto listed = part(pack.program().indices, block.opsets);
    if (listed.empty()) continue;
    if (!common) common.emplace(listed.begin(), listed.end());
    std::erase_if(*common,
                  [&](int opset) { return std::count(listed.begin(), listed.end(), opset) == 0; });
    std::sort(common->begin(), common->end());
  }
  return common;
}

TargetCheck::TargetCheck(const Pack& target, Host& host, Facts* facts)
    : context(target, host, facts),
      matcher_(context),
      has_allow_(std::any_of(context.program.target_clauses.begin(),
                             context.program.target_clauses.end(),
                             [](const TargetClause& clause) { return !clause.denies; })) {}

std::vector<const TargetClause*> TargetCheck::clauses_for(NodeId node) {
  const auto [entry, is_new] = clauses_.try_emplace(index_of(context.graph[node].op));
  if (!is_new) return entry->second;
  const std::uint32_t op = context.operators.of(node).index;
  for (const TargetClause& clause : context.program.target_clauses) {
    const auto roots = part(context.program.indices, clause.rule.root_operators);
    const bool fits = clause.op != no_index
                          ? clause.op == op
                          : roots.empty() || std::count(roots.begin(), roots.end(), op) > 0;
    if (fits) entry->second.push_back(&clause);
  }
  return entry->second;
}

bool TargetCheck::matches(const TargetClause& clause, NodeId node) {
  if (clause.op != no_index) return true;
  context.begin(context.graph[node].region, node);
  context.watched.clear();
  matcher_.forget_users();
  const bool is_matched = matcher_.run(clause.rule, node, *this);
  context.roll_back();
  return is_matched;
}

TargetCheck::Verdict TargetCheck::judge(NodeId node) {
  const Graph& graph = context.graph;
  if (graph[node].op == OpId::none || context.operators.of(node).has(Trait::constant)) return {};
  bool is_allowed = !has_allow_;
  for (const TargetClause* clause : clauses_for(node)) {
    if (clause->denies && matches(*clause, node)) return {false, clause};
    is_allowed = is_allowed || (!clause->denies && matches(*clause, node));
  }
  // The call of a local function is as good as its body, whose nodes are judged on their own.
  for (std::uint32_t region = 0; !is_allowed && region < graph.region_count(); ++region) {
    is_allowed = graph[RegionId{region}].function == graph[node].op;
  }
  return {is_allowed};
}

}  // namespace graft
