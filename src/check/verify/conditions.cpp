#include "check/verify/conditions.hpp"

#include <algorithm>

#include "interp/compare.hpp"
#include "interp/interpreter.hpp"
#include "interp/node_view.hpp"

namespace graft::check {

const std::vector<Condition>& Conditions::of(std::uint32_t index) {
  const auto [entry, is_new] = conditions_.try_emplace(index);
  const Clause& clause = program_.clauses[index];
  if (is_new && clause.kind != Clause::Kind::rewrite && clause.kind != Clause::Kind::mismatch)
    add(clause, clause.expression, entry->second);
  return entry->second;
}

void Conditions::add(const Clause& clause, ExprId id, std::vector<Condition>& conditions) {
  const Expr& expression = program_.expressions[id];
  if (clause.kind == Clause::Kind::check && expression.kind == ExprKind::logical_and) {
    add(clause, expression.a, conditions);
    return add(clause, expression.b, conditions);
  }
  visit(id, [&](const Expr& inner) {
    if (inner.kind != ExprKind::literal) return;
    const Value value = literal_value(program_, program_.literals[inner.a]);
    if (value.is_number()) numbers_.push_back(value.as_real());
  });
  if (needs_whole_graph(id)) return;
  Condition& condition = conditions.emplace_back(Condition{&clause, id});
  reads_any(clause, id, [&](Slot slot) {
    condition.reads.push_back(slot);
    return false;
  });
}

bool Conditions::reads_any(const Clause& clause, ExprId expression,
                           const std::function<bool(Slot)>& holds) {
  const auto reads = part(program_.reads, clause.reads);
  bool is_found = false;
  visit(expression, [&](const Expr& inner) {
    const auto is_read = [&](const Read& read) { return read.variable == inner.a; };
    if (inner.kind == ExprKind::slot && std::any_of(reads.begin(), reads.end(), is_read))
      is_found |= holds(inner.a);
  });
  return is_found;
}

void Conditions::visit(ExprId id, const std::function<void(const Expr&)>& visitor) {
  if (id == no_index) return;
  const Expr& expression = program_.expressions[id];
  visitor(expression);
  using enum ExprKind;
  constexpr ExprKind indexing_tables[] = {literal,       slot,          param, operator_name,
                                          call_operator, call_function, pop};
  if (std::count(std::begin(indexing_tables), std::end(indexing_tables), expression.kind) == 0) {
    for (const ExprId operand : {expression.a, expression.b, expression.c}) visit(operand, visitor);
  }
  for (const CallArgument& item : part(program_.arguments, expression.items))
    visit(item.value, visitor);
}

bool Conditions::needs_whole_graph(ExprId id) {
  using enum Builtin;
  constexpr Builtin asking[] = {users, consumers, is_output, node_name, value_name, metadata};
  bool needs = false;
  visit(id, [&](const Expr& inner) {
    if (inner.kind == ExprKind::call_builtin) {
      needs |= std::count(std::begin(asking), std::end(asking), Builtin{inner.code}) > 0;
    } else if (inner.kind == ExprKind::call_function) {
      const auto [entry, is_new] = functions_.try_emplace(inner.a);
      if (is_new) entry->second = needs_whole_graph(program_.functions[inner.a].body);
      needs |= entry->second;
    }
  });
  return needs;
}

bool Conditions::needs_whole_graph(Slice statements) {
  const auto all = part(program_.statements, statements);
  return std::any_of(all.begin(), all.end(), [&](const Statement& statement) {
    return needs_whole_graph(statement.value) || needs_whole_graph(statement.body) ||
           needs_whole_graph(statement.otherwise);
  });
}

void Bindings::set(Slot slot, Value value) {
  slots_[slot] = value;
  bound_.push_back(slot);
}

Value Bindings::evaluate(ExprId expression) {
  Frame frame(slots_);
  try {
    return graft::evaluate(context_, frame, expression);
  } catch (const Refusal&) {
    return {};
  } catch (const Error&) {
    return {};
  }
}

void Bindings::expect(Slice clauses) {
  for (const std::uint32_t clause : part(context_.program.pattern_indices, clauses)) {
    for (const Condition& condition : conditions_.of(clause)) waiting_.push_back({&condition});
  }
}

void Bindings::decide(std::size_t index) {
  waiting_[index].is_decided = true;
  decided_.push_back(index);
}

bool Bindings::settle(const Matcher& match) {
  for (std::size_t i = first_open; i < waiting_.size(); ++i) {
    const Condition& condition = *waiting_[i].condition;
    if (waiting_[i].is_decided || !std::all_of(condition.reads.begin(), condition.reads.end(),
                                               [this](Slot slot) { return has(slot); })) {
      continue;
    }
    decide(i);
    if (!holds(condition, match)) return false;
    // An assignment may have bound what an earlier condition waits for.
    if (condition.clause->kind == Clause::Kind::assign) return settle(match);
  }
  return true;
}

// What is unknown or fails counts as true, so that the engine gets to meet it.
bool Bindings::holds(const Condition& condition, const Matcher& match) {
  const Clause& clause = *condition.clause;
  Frame frame(slots_);
  try {
    if (clause.kind == Clause::Kind::check) {
      const Value verdict = graft::evaluate(context_, frame, condition.expression);
      return verdict.is_unknown() || context_.is_staged(verdict) ||
             truth(context_, verdict) != Truth::no;
    }
    if (clause.kind != Clause::Kind::assign || !execute(context_, frame, {clause.statement, 1}))
      return true;
  } catch (const Refusal&) {
    return false;
  } catch (const Error&) {
    return true;
  }
  const auto writes = part(context_.program.writes, clause.writes);
  for (const Write& write : writes) bound_.push_back(write.variable);
  return std::all_of(writes.begin(), writes.end(), [&](const Write& write) {
    return write.pattern == no_index || match(write.pattern, slots_[write.variable]);
  });
}

std::vector<PatternId> Bindings::take_patterns(Slot slot) {
  std::vector<PatternId> patterns;
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    const Condition& condition = *waiting_[i].condition;
    if (waiting_[i].is_decided || condition.clause->kind != Clause::Kind::match ||
        !is_subject(condition.expression, slot, std::nullopt)) {
      continue;
    }
    decide(i);
    patterns.push_back(condition.clause->pattern);
  }
  return patterns;
}

bool Bindings::is_subject(ExprId id, Slot slot, std::optional<Builtin> through) const {
  const Expr& expression = context_.program.expressions[id];
  if (!through) return expression.kind == ExprKind::slot && expression.a == slot;
  return expression.kind == ExprKind::call_builtin && Builtin{expression.code} == *through &&
         is_subject(context_.program.arguments[expression.items.first].value, slot, std::nullopt);
}

std::span<const Value> Bindings::allowed(Slot slot, std::optional<Builtin> through) {
  const Program& program = context_.program;
  for (const Waiting& waiting : waiting_) {
    const Condition& condition = *waiting.condition;
    if (waiting.is_decided || condition.clause->kind != Clause::Kind::check) continue;
    const Expr& test = program.expressions[condition.expression];
    const bool is_chain = test.kind == ExprKind::comparison;
    if (!is_chain && test.kind != ExprKind::binary) continue;
    const CallArgument* link = is_chain ? &program.arguments[test.items.first] : nullptr;
    const auto sign = static_cast<BinaryOp>(is_chain ? link->key : test.code);
    ExprId subject = test.a, other = is_chain ? link->value : test.b;
    if (sign == BinaryOp::equal && is_subject(other, slot, through)) std::swap(subject, other);
    if ((sign != BinaryOp::equal && sign != BinaryOp::in) || !is_subject(subject, slot, through) ||
        conditions_.reads_any(*condition.clause, other, [this](Slot read) { return !has(read); })) {
      continue;
    }
    const Value value = evaluate(other);
    if (sign == BinaryOp::in && value.is_list()) return value.items();
    if (sign == BinaryOp::equal && !value.is(Value::Kind::unset) && !value.is_unknown())
      return context_.list({value}).items();
  }
  return {};
}

void Bindings::undo(const Mark& mark) {
  for (; bound_.size() > mark.bound; bound_.pop_back()) slots_[bound_.back()] = {};
  for (; decided_.size() > mark.decided; decided_.pop_back())
    waiting_[decided_.back()].is_decided = false;
  waiting_.resize(mark.waiting);
}

}  // namespace graft::check
