// The nodes that a target does not allow, and why.
#include <graft/target.hpp>

#include "base/text.hpp"
#include "explain/lookup.hpp"
#include "explain/tracer.hpp"
#include "provenance/words.hpp"
#include "rewrite/target.hpp"
#include "rewrite/worklist.hpp"

namespace graft {
namespace {

Denial nearest_miss(TargetCheck& check, NodeId node) {
  const Program& program = check.context.program;
  Denial denial{node, "no clause allows " + printable(operator_of(check.context.graph, node))};
  std::optional<Trial> nearest;
  for (const TargetClause* clause : check.clauses_for(node)) {
    if (clause->denies) continue;
    Trial attempt = Tracer(check.context, clause->rule, {}).attempt(node);
    if (attempt.obstacles.empty() || (nearest && attempt.score() <= nearest->score())) continue;
    const Cause& cause = attempt.obstacles[0][0].cause;
    denial.reason =
        fmt::format("it misses {}: {}", ticked(source_text(program, clause->range)), cause.message);
    denial.location = program.locate(cause.source.range);
    nearest = std::move(attempt);
  }
  return denial;
}

}  // namespace

std::vector<Denial> denied_nodes(const Pack& target, Host& host) {
  const Program& program = target.program();
  TargetCheck check(target, host, nullptr);
  std::vector<Denial> denials;
  const Graph& graph = host.graph();
  // A function that nothing calls, such as one that was inlined, never runs.
  std::vector<RegionId> roots;
  for (std::uint32_t i = 0; i < graph.region_count(); ++i) {
    const Region& region = graph[RegionId{i}];
    if (region.parent == RegionId::none && region.function == OpId::none)
      roots.push_back(RegionId{i});
  }
  const std::vector<bool> runs = graph.with_callees(std::move(roots));
  for (const NodeId node : all_nodes(host)) {
    if (!runs[index_of(graph[graph[node].region].root)]) continue;
    const auto [is_allowed, clause] = check.judge(node);
    if (is_allowed) continue;
    if (clause == nullptr) {
      denials.push_back(nearest_miss(check, node));
      continue;
    }
    denials.push_back({node,
                       clause->reason.count > 0
                           ? printable(program[clause->reason])
                           : "it matches " + ticked(source_text(program, clause->range)),
                       program.locate(clause->range)});
  }
  return denials;
}

}  // namespace graft
