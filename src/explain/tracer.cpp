#include "explain/tracer.hpp"

#include <algorithm>

#include <boost/unordered/unordered_flat_set.hpp>

#include "base/text.hpp"
#include "explain/lookup.hpp"

namespace graft {

bool try_rule(Context& context, Matcher& matcher, const Rule& rule, NodeId node,
              MatchHandler& handler) {
  context.begin(context.graph[node].region, node);
  context.watched.clear();
  try {
    const bool matches = matcher.run(rule, node, handler);
    context.roll_back();
    return matches;
  } catch (const Error& error) {
    context.roll_back();
    std::vector<Diagnostic> diagnostics = error.diagnostics();
    diagnostics.front().notes.push_back({"it was matching " + node_title(context.host, node), {}});
    throw Error(std::move(diagnostics));
  }
}

std::vector<NodeId> distinct_nodes(const Match& match) {
  std::vector<NodeId> nodes;
  boost::unordered_flat_set<std::uint32_t> seen;
  const auto add = [&](NodeId node) {
    if (seen.insert(index_of(node)).second) nodes.push_back(node);
  };
  if (!match.roots.empty()) add(match.roots.front());
  for (const MatchedNode& entry : match.nodes) add(entry.node);
  return nodes;
}

Tracer::Tracer(Context& context, const Rule& rule, const RunOptions& options)
    : context_(context),
      program_(context.program),
      rule_(rule),
      map_(program_, rule),
      matcher_(context),
      planner_(context, options) {
  traces = true;
  for (std::uint32_t at = rule.code.first; at < rule.code.first + rule.code.count; ++at) {
    if (program_.code[at].opcode == Opcode::dispatch) dispatches_.push_back(at);
  }
  std::copy_if(program_.clauses.begin(), program_.clauses.end(), std::back_inserter(reasoned_),
               [](const Clause& clause) {
                 return clause.kind == Clause::Kind::match && clause.reason != no_index;
               });
}

std::string_view Tracer::reason_for(InstructionSource source) const {
  while (true) {
    for (const Clause& clause : reasoned_) {
      if (covers(clause.range, source.range)) return program_[program_.names[clause.reason]];
    }
    if (source.expansion == no_index) return {};
    const Expansion& use = program_.expansions[source.expansion];
    source = {use.call, use.parent};
  }
}

bool Tracer::can_start(NodeId node) {
  const auto roots = part(program_.indices, rule_.root_operators);
  const std::uint32_t op = context_.operators.of(node).index;
  return roots.empty() || std::find(roots.begin(), roots.end(), op) != roots.end();
}

bool Tracer::run(NodeId node) {
  traces_.clear();
  planner_.start_rule();
  return try_rule(context_, matcher_, rule_, node, *this);
}

Trial Tracer::attempt(NodeId node) {
  constexpr std::size_t most_obstacles = 4;
  const std::uint32_t end = map_.depth(rule_.code.first + rule_.code.count - 1);
  overlooked_.clear();
  is_unsure_ = false;
  Trial attempt;
  attempt.matches = run(node);
  bool is_through = attempt.matches;
  while (!is_through && attempt.obstacles.size() < most_obstacles) {
    const std::vector<const Trace*> furthest = furthest_traces();
    if (furthest.empty()) break;
    const Trace& nearest = *furthest.front();
    attempt.obstacles.push_back(one_for_each_alternative(furthest));
    attempt.is_complete = program_.code[nearest.failure.at].opcode == Opcode::accept;
    attempt.nodes = nearest.nodes;
    attempt.last_depth = map_.depth(nearest.failure.at);
    if (overlooked_.empty()) attempt.first_depth = attempt.last_depth;
    if (!can_overlook(nearest)) break;
    overlooked_.push_back(nearest);
    try {
      is_through = run(node);
    } catch (const Error&) {
      is_through = false;
      break;  // the rule relied on what was overlooked
    }
  }
  if (is_through) {
    attempt.is_complete = !is_unsure_;
    attempt.last_depth = end;
    attempt.nodes = matched_;
  }
  return attempt;
}

bool Tracer::accept(const Match& match) {
  using enum Objection::Kind;
  objection_.reset();
  if (rule_.rewrites.count > 0) objection_ = planner_.plan_match(match);
  if (objection_) {
    const Objection::Kind kind = objection_->kind;
    if (kind == outside_user) irremovable = context_.graph[objection_->value].producer;
    if (overlooked_.empty() || kind == outside_user || kind == other_output) return false;
    is_unsure_ = true;
  }
  matched_ = distinct_nodes(match);
  return true;
}

Value Tracer::subject_of(const Match& match, std::uint32_t at) const {
  const Slot slot = program_.code[at].b;
  const Value subject = slot != no_index ? match.registers[slot] : Value();
  // Other values lie in scratch, which differs from one run to the next.
  return subject.is_graph() || subject.is(Value::Kind::node) ? subject : Value();
}

bool Tracer::overlooks(const Match& match, std::uint32_t at) {
  return std::any_of(overlooked_.begin(), overlooked_.end(), [&](const Trace& trace) {
    return trace.failure.at == at && trace.subject.same_bits(subject_of(match, at));
  });
}

// Only an instruction that writes no register.
bool Tracer::can_overlook(const Trace& trace) const {
  switch (program_.code[trace.failure.at].opcode) {
    case Opcode::close:
    case Opcode::literal:
    case Opcode::same:
    case Opcode::is_none:
    case Opcode::is_constant:
    case Opcode::dtype_in:
    case Opcode::check:
      return trace.failure.cause.nearness != Nearness::far;
    default:
      return false;
  }
}

Cause Tracer::cause_at(const Match& match, std::uint32_t at, const Refusal* refusal) {
  // Looking is not charged to the rule.
  const Scoped steps(context_.steps, std::uint64_t{1});
  Cause cause;
  if (refusal != nullptr) {
    cause = {refusal->reason, Nearness::close, {refusal->range}};
  } else if (program_.code[at].opcode == Opcode::accept && objection_) {
    cause = cause_of(context_, match, *objection_);
  } else {
    cause = cause_of(context_, match, at);
  }
  const InstructionSource& own = program_.code_sources[at];
  if (const std::string_view reason = reason_for(own); !reason.empty())
    cause.message = fmt::format("{} ({})", printable(reason), cause.message);
  if (cause.source.range.source == no_index) cause.source.range = own.range;
  if (cause.source.expansion == no_index) cause.source.expansion = own.expansion;
  return cause;
}

std::vector<Failure> Tracer::other_cases(const Match& match, std::uint32_t at) {
  std::vector<Failure> failures;
  for (auto place = dispatches_.rbegin(); place != dispatches_.rend(); ++place) {
    // Another routine's registers are not at hand.
    if (*place == at || !map_.leads_to(*place, at) ||
        program_.code_sources[*place].routine != program_.code_sources[at].routine)
      continue;
    const Instruction& dispatch = program_.code[*place];
    for (const DispatchCase& entry : program_.cases.subspan(dispatch.c, dispatch.d)) {
      if (map_.leads_to(entry.target, at)) continue;
      Cause cause = wrong_operator(context_, match.registers[dispatch.b], {&entry, 1});
      cause.source = program_.code_sources[entry.target];
      failures.push_back({entry.target, 0, std::move(cause)});
    }
  }
  return failures;
}

void Tracer::failed(const Match& match, std::uint32_t at, const Refusal* refusal) {
  constexpr int most_ties = 8;
  if (!overlooked_.empty()) {
    const std::uint32_t last = overlooked_.back().failure.at;
    if (at == last || !map_.leads_to(last, at)) return;
  }
  // The first root is among the users too, and no reader would count it as a miss.
  if (at > rule_.code.first && program_.code[at].opcode == Opcode::root &&
      program_.code[at - 1].opcode == Opcode::attempt)
    return;
  ++context_.steps;
  const auto count = static_cast<std::uint32_t>(match.nodes.size());
  Trace& best = traces_[at];
  const bool is_tie = best.failure.at != no_index && count == best.failure.matched_nodes;
  if (count < best.failure.matched_nodes || (is_tie && ++best.ties > most_ties)) return;
  Cause cause = cause_at(match, at, refusal);
  if (is_tie && cause.nearness <= best.failure.cause.nearness) return;
  best.nodes = distinct_nodes(match);
  if (cause.node != NodeId::none) best.nodes.push_back(cause.node);
  best.failure = {at, count, std::move(cause)};
  best.is_refusal = refusal != nullptr || program_.code[at].opcode == Opcode::accept;
  best.subject = subject_of(match, at);
  best.other_cases = other_cases(match, at);
}

// A failure says nothing if some other way got past it with as many nodes. What is left is one for
// each alternative.
std::vector<const Tracer::Trace*> Tracer::furthest_traces() {
  std::vector<const Trace*> furthest;
  for (auto entry = traces_.rbegin(); entry != traces_.rend(); ++entry) {
    const Failure& failure = entry->second.failure;
    const auto gets_past = [&](const Trace* later) {
      return later->failure.matched_nodes >= failure.matched_nodes &&
             map_.leads_to(failure.at, later->failure.at);
    };
    if (std::none_of(furthest.begin(), furthest.end(), gets_past))
      furthest.push_back(&entry->second);
  }
  // A way that matches and is refused is nearer than a longer alternative that does not match.
  const auto rank = [&](const Trace* trace) {
    const Failure& failure = trace->failure;
    return std::tuple(trace->is_refusal, failure.matched_nodes, failure.cause.nearness,
                      map_.depth(failure.at), ~failure.at);
  };
  std::sort(furthest.begin(), furthest.end(),
            [&](const Trace* a, const Trace* b) { return rank(a) > rank(b); });
  return furthest;
}

std::vector<Failure> Tracer::one_for_each_alternative(std::span<const Trace* const> furthest) {
  const Trace& nearest = *furthest.front();
  std::vector<Failure> failures{nearest.failure};
  const auto add = [&](Failure failure) {
    failure.alternative = map_.parting(nearest.failure.at, failure.at);
    const auto is_told = [&](const Failure& other) {
      return failure.alternative != no_index ? failure.alternative == other.alternative
                                             : failure.cause.message == other.cause.message;
    };
    if (std::none_of(failures.begin(), failures.end(), is_told)) failures.push_back(failure);
  };
  for (const Failure& failure : nearest.other_cases) add(failure);
  for (const Trace* trace : furthest.subspan(1)) add(trace->failure);
  return failures;
}

}  // namespace graft
