// Alternatives, optional operands and clauses.
#include <algorithm>
#include <utility>

#include "compile/emitter.hpp"
#include "sema/expressions.hpp"

namespace graft::compile {

void Emitter::match_alternatives(const Pattern& pattern, const Subject& subject) {
  const auto alternatives = graph_[pattern.children];
  settle();
  std::vector<std::uint32_t> operators;
  for (const PatternId each : alternatives) operators.push_back(graph_.head_operator(each));
  std::sort(operators.begin(), operators.end());
  const bool dispatches = operators.back() != no_index &&
                          std::adjacent_find(operators.begin(), operators.end()) == operators.end();
  std::uint32_t next_case = sema::next_index(draft_.cases);
  if (dispatches) {
    add(pattern, {Opcode::dispatch, 0, no_index, subject.slot, next_case, pattern.children.count});
    draft_.cases.resize(next_case + alternatives.size());
  }

  std::vector<Path> paths;
  for (const PatternId& each : alternatives) {
    const bool is_last = &each == &alternatives.back();
    const std::uint32_t choice = dispatches || is_last ? no_index : add(pattern, {Opcode::choice});
    if (dispatches) draft_.cases[next_case++] = {graph_.head_operator(each), here()};
    const PathStart start = begin_path();
    if (subject.raw_load != nullptr && !graph_[each].accepts_absence) {
      load_and_match(each, *subject.raw_load, subject);
    } else {
      match(each, subject);
    }
    paths.push_back(end_path(pattern, start, is_last));
    if (choice != no_index) draft_.code[choice].c = here();
  }
  merge(pattern, paths);
}

// The variables that stand for the pattern's own value.
void Emitter::add_names_of(PatternId id, std::vector<const Pattern*>& names) const {
  const Pattern& pattern = graph_[id];
  if (pattern.kind == PatternKind::variable || pattern.kind == PatternKind::argument) {
    names.push_back(&pattern);
  }
  if (pattern.kind == PatternKind::all_of) {
    for (const PatternId child : graph_[pattern.children]) add_names_of(child, names);
  } else if (is_wrapper(pattern.kind) || pattern.kind == PatternKind::optional) {
    add_names_of(graph_.child(pattern), names);
  }
}

void Emitter::match_optional(const Pattern& pattern, const Subject& subject) {
  const PatternId inner = graph_.child(pattern);
  if (graph_[inner].kind == PatternKind::variable || graph_[inner].kind == PatternKind::any) {
    return match(inner, subject);
  }
  settle();
  const std::uint32_t skip = add(pattern, {Opcode::jump_if_none, 0, no_index, subject.slot});
  Subject present = subject;
  present.raw_load = nullptr;
  Path paths[2];
  PathStart start = begin_path();
  match(inner, present);
  paths[0] = end_path(pattern, start, false);

  draft_.code[skip].c = here();
  start = begin_path();
  std::vector<const Pattern*> names;
  add_names_of(inner, names);
  for (const Pattern* name : names) {
    if (variables_[name->value].state == State::bound) compare(*name, name->value, subject);
  }
  for (const auto& [variable, state] : paths[0].bindings) {
    if (variable != subject.slot) add(pattern, {Opcode::move, 0, variable, subject.slot});
    variables_[variable].is_value = false;
    bind(variable);
  }
  paths[1] = end_path(pattern, start, true);
  merge(pattern, paths);
}

Emitter::PathStart Emitter::begin_path() {
  return {trail_.size(), std::exchange(first_waiting_, waiting_.size())};
}

Emitter::Path Emitter::end_path(const Pattern& origin, PathStart start, bool is_last) {
  settle();
  Path path;
  // A check can wait beyond its alternative. Other clauses bind names, and must run within it.
  while (waiting_.size() > first_waiting_) {
    Waiting waiting = std::move(waiting_[first_waiting_]);
    waiting_.erase(waiting_.begin() + first_waiting_);
    if (waiting.clause->kind != Clause::Kind::check) {
      run(*waiting.clause, waiting.expression, waiting.reads);
      match_types();
      continue;
    }
    std::erase_if(waiting.reads, [this](const Read& read) {
      return variables_[read.variable].state == State::bound;
    });
    path.waiting.push_back(std::move(waiting));
  }
  first_waiting_ = start.first_waiting;
  for (const Slot variable : std::span(trail_).subspan(start.trail)) {
    path.bindings.emplace_back(variable, std::exchange(variables_[variable].state, State::unbound));
  }
  trail_.resize(start.trail);
  if (!is_last) path.exit = add(origin, {Opcode::jump});
  return path;
}

void Emitter::merge(const Pattern& origin, std::span<Path> paths) {
  const bool carries_checks = std::any_of(paths.begin(), paths.end(),
                                          [](const Path& path) { return !path.waiting.empty(); });
  // Each path leaves its number in a register, and its checks become `number != own or check`.
  const Slot taken = carries_checks ? new_slots() : no_index;
  for (std::size_t i = paths.size(); carries_checks && i-- > 0;) {
    if (paths[i].exit != no_index) draft_.code[paths[i].exit].c = here();
    const Literal own{.kind = Literal::Kind::integer, .integer = static_cast<std::int64_t>(i)};
    const ExprId number = sema::add_literal(draft_, own, origin.range);
    add(origin, {Opcode::evaluate, 0, taken, no_index, number});
    paths[i].exit = add(origin, {Opcode::jump});
    for (Waiting& waiting : paths[i].waiting) {
      const SourceRange range = waiting.clause->range;
      const ExprId is_other =
          sema::add(draft_.expressions, {ExprKind::binary,
                                         static_cast<std::uint8_t>(BinaryOp::not_equal),
                                         sema::add_slot_read(draft_, taken, range),
                                         number,
                                         no_index,
                                         {},
                                         range});
      waiting.expression =
          sema::add(draft_.expressions,
                    {ExprKind::logical_or, 0, is_other, waiting.expression, no_index, {}, range});
      waiting_.push_back(std::move(waiting));
    }
  }

  for (const Path& path : paths) {
    if (path.exit != no_index) draft_.code[path.exit].c = here();
    for (const auto& [variable, state] : path.bindings) {
      VariableFacts& facts = variables_[variable];
      if (facts.state == State::unbound) facts.paths = 0;
      facts.paths += state == State::bound ? 1 : 0;
      if (state == State::bound) facts.alternatives = origin.range;
      bind(variable, facts.paths == paths.size() ? State::bound : State::partial);
    }
  }
}

void Emitter::match_guarded(const Pattern& pattern, const Subject& subject) {
  match(graph_.child(pattern), subject);
  for (const std::uint32_t index : graph_[pattern.clauses]) {
    const Clause& clause = graph_.clauses[index];
    const auto reads = part(graph_.reads, clause.reads);
    waiting_.push_back({&clause, &pattern, clause.expression, {reads.begin(), reads.end()}});
  }
  settle();
}

// Runs the type tests that were put off, and each waiting clause that can run now. The clauses of
// one pattern keep their order.
void Emitter::settle() {
  match_types();
  const Pattern* blocked = nullptr;
  for (std::size_t i = first_waiting_; i < waiting_.size();) {
    const auto is_unbound = [this](const Read& read) {
      return variables_[read.variable].state == State::unbound;
    };
    if (waiting_[i].owner == blocked ||
        std::any_of(waiting_[i].reads.begin(), waiting_[i].reads.end(), is_unbound)) {
      blocked = waiting_[i++].owner;
      continue;
    }
    const Waiting ready = std::move(waiting_[i]);
    waiting_.erase(waiting_.begin() + i);
    const std::size_t outer = std::exchange(first_waiting_, waiting_.size());
    run(*ready.clause, ready.expression, ready.reads);
    match_types();
    first_waiting_ = outer;
    if (ready.clause->kind == Clause::Kind::check) continue;
    i = first_waiting_;
    blocked = nullptr;
  }
}

// What still waits never gets its variable; running it reports that.
void Emitter::settle_all() {
  for (settle(); waiting_.size() > first_waiting_; settle()) {
    const Waiting stuck = std::move(waiting_[first_waiting_]);
    waiting_.erase(waiting_.begin() + first_waiting_);
    run(*stuck.clause, stuck.expression, stuck.reads);
  }
}

void Emitter::run(const Clause& clause, ExprId expression, std::span<const Read> reads) {
  for (const Read& read : reads) {
    if (variables_[read.variable].state != State::bound) report_unbound(read);
  }
  switch (clause.kind) {
    case Clause::Kind::check:
      add(clause, {Opcode::check, 0, no_index, no_index, expression, clause.reason});
      return;
    case Clause::Kind::assign:
      add(clause, {Opcode::execute, 0, no_index, no_index, clause.statement});
      for (const Write& write : part(graph_.writes, clause.writes)) {
        variables_[write.variable].is_value = false;
        variables_[write.variable].depth = depth_;
        if (write.pattern == no_index) bind(write.variable);
        if (write.pattern != no_index)
          match(write.pattern, {.slot = write.variable, .depth = depth_});
      }
      return;
    case Clause::Kind::match:
      return match_subject(clause, expression);
    case Clause::Kind::mismatch:
      return refute(clause, expression);
    case Clause::Kind::rewrite:
      return;
  }
}

void Emitter::match_subject(const Clause& clause, ExprId expression) {
  const Expr value = draft_.expressions[expression];
  // A negative clause takes no node into the match, so it may look at any.
  const bool is_negative = clause.kind == Clause::Kind::mismatch;
  if (value.kind != ExprKind::slot) {
    return load_and_match(clause.pattern, {Opcode::evaluate, 0, no_index, no_index, expression},
                          {.depth = depth_, .is_shared = is_negative});
  }
  const VariableFacts& facts = variables_[value.a];
  match(clause.pattern, {.slot = value.a,
                         .depth = facts.depth,
                         .is_value = facts.is_value,
                         .is_shared = facts.is_shared || is_negative,
                         .wanted = value.a});
}

void Emitter::refute(const Clause& clause, ExprId expression) {
  match_types();
  const Slot mark = new_slots(2);
  const std::uint32_t attempt = add(clause, {Opcode::attempt, 0, mark});
  const std::vector<VariableFacts> before = variables_;
  const PathStart start = begin_path();
  const bool was_negated = std::exchange(is_negated_, true);
  match_subject(clause, expression);
  settle_all();
  is_negated_ = was_negated;
  first_waiting_ = start.first_waiting;
  trail_.resize(start.trail);
  variables_ = before;
  add(clause, {Opcode::refute, 0, no_index, mark, expression, clause.reason});
  draft_.code[attempt].c = here();
  add(clause, {Opcode::decided, 0, no_index, mark});
}

}  // namespace graft::compile
