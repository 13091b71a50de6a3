#include "explain/survey.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "explain/lookup.hpp"
#include "provenance/words.hpp"
#include "rewrite/worklist.hpp"

namespace graft {
namespace {

std::string without_names(std::string_view message) {
  std::string gist;
  bool is_name = false;
  for (const char c : message) {
    if (c == '`') is_name = !is_name;
    if (!is_name) gist += c;
  }
  return gist;
}

// Equal for findings that one report serves.
std::string kind_of(const Finding& finding) {
  std::string kind = without_names(finding.note);
  if (finding.preempted) kind += without_names(finding.preempted->message);
  for (const std::vector<Failure>& obstacle : finding.attempt.obstacles) {
    const Cause& cause = obstacle.front().cause;
    kind += fmt::format("\n{} {} {} {}", cause.source.range.begin, cause.source.range.end,
                        static_cast<int>(cause.nearness),
                        cause.has_details ? "" : without_names(cause.message));
  }
  return kind;
}

Reason reason_for(const Program& program, const Failure& failure) {
  const InstructionSource& source = failure.cause.source;
  Reason reason{failure.cause.message, program.locate(source.range)};
  if (failure.alternative != no_index) {
    reason.alternative = source_text(program, program.code_sources[failure.alternative].range);
  }
  for (std::uint32_t use = source.expansion; use != no_index;
       use = program.expansions[use].parent) {
    const Expansion& expansion = program.expansions[use];
    // An argument is matched inside the pattern, but stands at its use.
    const SourceRange& call = expansion.call;
    if (call.source == source.range.source && call.begin <= source.range.begin &&
        source.range.end <= call.end) {
      continue;
    }
    reason.uses.push_back({std::string(program[expansion.pattern]), program.locate(call)});
  }
  return reason;
}

Miss miss_for(const std::vector<const Finding*>& group) {
  const Finding& first = *group.front();
  Miss miss{.target = first.target, .is_complete = first.attempt.is_complete, .note = first.note};
  for (const Finding* finding : group) miss.nodes.push_back(finding->name);
  if (first.preempted) {
    miss.obstacles.push_back({*first.preempted});
    miss.is_complete = false;
    return miss;
  }
  for (const std::vector<Failure>& obstacle : first.attempt.obstacles) {
    std::vector<Reason>& reasons = miss.obstacles.emplace_back();
    for (const Failure& failure : obstacle) reasons.push_back(reason_for(*first.program, failure));
  }
  return miss;
}

}  // namespace

void survey(const Pack& pack, const Rule& rule, Host& host, NodeId focus,
            const ExplainOptions& options, Findings& findings) {
  Context context(pack, host);
  Tracer tracer(context, rule, {.may_touch = options.may_touch, .target = options.target});
  const auto keep = [&](NodeId node, Trial attempt) {
    Finding& finding = findings[node];
    if (finding.attempt.matches) finding.earlier_match = std::move(finding.attempt.nodes);
    finding.name = host.node_name(node);
    finding.target = operator_of(context.graph, node);
    finding.program = &pack.program();
    finding.attempt = std::move(attempt);
  };
  std::optional<Trial> at_focus;
  if (focus != NodeId::none) at_focus = tracer.attempt(focus);
  bool is_inside_other = false;
  for (const NodeId node : all_nodes(host)) {
    check_cancel(options.cancel);
    if (node == focus || !tracer.can_start(node)) continue;
    Trial attempt = tracer.attempt(node);
    if (options.at && !findings.contains(node)) {
      const bool takes_it_in =
          std::find(attempt.nodes.begin(), attempt.nodes.end(), focus) != attempt.nodes.end();
      if (!takes_it_in || (at_focus && attempt.score() <= at_focus->score())) continue;
    }
    is_inside_other = true;
    keep(node, std::move(attempt));
  }
  if (at_focus && (!is_inside_other || tracer.can_start(focus))) keep(focus, std::move(*at_focus));
}

void add_misses(const Findings& findings, const ExplainOptions& options, Explanation& explanation) {
  std::vector<std::vector<const Finding*>> groups;
  std::map<std::string, std::size_t> by_kind;
  // A part of a nearer miss is of little interest as a root of its own.
  std::set<const Finding*> parts;
  for (const auto& [node, finding] : findings) {
    for (const NodeId inner : finding.attempt.nodes) {
      const auto part = findings.find(inner);
      if (part != findings.end() && part->second.attempt.score() < finding.attempt.score()) {
        if (finding.attempt.is_complete) parts.insert(&part->second);
      }
    }
    const auto [entry, is_new] = by_kind.try_emplace(kind_of(finding), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&finding);
  }
  const auto rank = [&](const std::vector<const Finding*>& group) {
    const Finding& first = *group.front();
    return std::tuple(first.preempted.has_value(), !parts.contains(&first), first.attempt.score(),
                      first.note.empty(), group.size());
  };
  std::stable_sort(groups.begin(), groups.end(),
                   [&](const auto& a, const auto& b) { return rank(a) > rank(b); });
  explanation.missed = findings.size();
  explanation.kinds = groups.size();
  groups.resize(std::min(groups.size(), options.limit));
  for (const auto& group : groups) explanation.misses.push_back(miss_for(group));
}

std::string root_operators(const Program& program, const Rule& rule) {
  std::set<std::string> names;
  for (const std::uint32_t index : part(program.indices, rule.root_operators)) {
    const OperatorDeclaration& op = program.operators[index];
    names.insert(printable(full_name({program[op.domain], program[op.name]})));
  }
  return listed(std::vector(names.begin(), names.end()), "or");
}

}  // namespace graft
