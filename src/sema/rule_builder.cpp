// Scopes and clauses.
#include "sema/rule_builder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "sema/literals.hpp"
#include "sema/parameters.hpp"

namespace graft::sema {

class RuleBuilder::ClauseVariables final : public Variables {
 public:
  ClauseVariables(RuleBuilder& builder, Position at) : builder_(builder), at_(at) {}

  bool has(std::string_view name) const override {
    return builder_.find_binding(at_, name) != no_index;
  }

  ExprId read(Ref name) override {
    Binding& binding = builder_.bindings_[builder_.find_binding(at_, name.text())];
    const std::uint32_t frame = builder_.site(at_).frame;
    binding.is_used = true;
    if (binding.argument && (binding.expanded == no_index || is_written_out(*binding.argument))) {
      builder_.spend(name.range(), frame, binding.argument->text().size());
      ClauseVariables caller(builder_, binding.argument_position);
      return caller.expressions().lower(*binding.argument);
    }
    builder_.spend(name.range(), frame, 0);
    builder_.graph_.reads.push_back({binding.variable, name.range(), frame});
    return add_slot_read(builder_.draft_, binding.variable, name.range());
  }

  Slot add_slot() override { return builder_.slot_count_++; }

  OperatorParameter attribute_in(Slot slot) const override {
    const auto found = builder_.attributes_.find(slot);
    return found != builder_.attributes_.end() ? found->second : OperatorParameter{};
  }

  void add_names(Names& names) const override {
    for (const Binding& binding : builder_.bindings_) {
      if (binding.from.scope == at_.scope) names.push_back(binding.name.text());
    }
  }

  std::string explain_unknown(std::string_view name) const override {
    if (const auto found = builder_.latest_.find({at_.scope, name});
        found != builder_.latest_.end()) {
      return builder_.bindings_[found->second].until < at_.clause
                 ? "a clause with 'is not' binds nothing"
                 : "only a later clause binds it";
    }
    for (const Binding& binding : builder_.bindings_) {
      if (binding.name.text() != name || binding.from.scope <= at_.scope) continue;
      return fmt::format("it is local to the pattern '{}'; make it a parameter",
                         builder_.site(binding.from).owner);
    }
    return {};
  }

  ExpressionCompiler expressions() { return {builder_.compilation_, builder_.site(at_), *this}; }

 private:
  static bool is_written_out(Ref argument) {
    return argument.is(Kind::number) || argument.is(Kind::string) || argument.is(Kind::keyword);
  }

  RuleBuilder& builder_;
  Position at_;
};

void RuleBuilder::start(const Site& site, const Definition* definition) {
  scopes_.assign(1, {site, definition});
  bindings_.clear();
  latest_.clear();
  pending_.clear();
  attributes_.clear();
  nodes_above_ = 0;
  slot_count_ = 1;
  work_ = 0;
}

RuleGraph RuleBuilder::build(const Site& site, Ref rule) {
  Ref match = rule.begin();
  while (!match.is(Kind::match)) ++match;
  const bool rewrites = rule.back().is(Kind::rewrite);
  return build(site, match.range(), match.from(0),
               {++Ref(match), rewrites ? rule.back() : rule.end()},
               rewrites ? std::optional(rule.back()) : std::nullopt);
}

RuleGraph RuleBuilder::build(const Site& site, SourceRange whole, Ref::Run roots, Ref::Run clauses,
                             std::optional<Ref> rewrite) {
  start(site, nullptr);
  whole_ = whole;
  Position at;
  Ids patterns;
  for (const Ref root : roots)
    patterns.push_back(patterns.empty() ? expand(root, at) : item(root, at));
  const Ids later = this->clauses(clauses, at, true);
  ++at.clause;
  const RuleGraph rule = finish(patterns, later, rewrite, at);
  build_routines();
  return rule;
}

RuleGraph RuleBuilder::build(Definition& pattern) {
  const Ref declaration = pattern.syntax;
  start({pattern.module, declaration[0].text()}, &pattern);
  whole_ = declaration[0].range();
  for (const Ref parameter : declaration[1]) add_binding(parameter[0], {}, slot_count_++);
  const std::uint32_t bound_slots = slot_count_;
  RuleGraph rule = finish({pattern_body(declaration, {})}, {}, std::nullopt, {});
  rule.bound_slots = bound_slots;
  build_routines();
  return rule;
}

RuleGraph RuleBuilder::finish(const Ids& roots, const Ids& clauses, std::optional<Ref> rewrite,
                              Position end) {
  std::size_t size = 0;
  for (const PatternId root : roots) size += graph_[root].size;
  for (const std::uint32_t index : clauses) {
    const PatternId pattern = graph_.clauses[index].pattern;
    size += pattern == no_index ? 0 : graph_[pattern].size;
  }
  // What is shared in the graph is written out in the bytecode.
  spend(whole_, no_index, size - std::min(size, work_));
  lower_pending();

  RuleGraph rule;
  Ids all = clauses;
  if (rewrite) {
    Clause made{.kind = Clause::Kind::rewrite, .range = rewrite->range()};
    made.reads.first = next_index(graph_.reads);
    ClauseVariables variables(*this, end);
    ExpressionCompiler expressions = variables.expressions();
    rule.rewrites = rewrites(*rewrite, expressions, roots);
    made.reads.count = next_index(graph_.reads) - made.reads.first;
    all.push_back(add(graph_.clauses, made));
  }
  rule.roots = add_all(graph_.indices, roots);
  rule.clauses = add_all(graph_.indices, all);
  rule.slot_count = slot_count_;

  rule.variables.first = next_index(draft_.variables);
  for (std::uint32_t i = 0; i < bindings_.size(); ++i) {
    const Binding& binding = bindings_[i];
    if (binding.from.scope == 0 && latest_.at({0, binding.name.text()}) == i) {
      draft_.variables.push_back({binding.name.run(), binding.variable});
      ++rule.variables.count;
    }
    if (binding.argument && !binding.is_used && binding.argument->text() != "_") {
      compilation_.warn(binding.argument->range(),
                        fmt::format("'{}' never uses its parameter '{}'", site(binding.from).owner,
                                    binding.name.text()),
                        "so this is not matched");
    }
  }
  return rule;
}

void RuleBuilder::spend(SourceRange range, std::uint32_t frame, std::size_t size) {
  work_ += size;
  graph_.total_size += size;
  if (work_ > limits::pattern_size) {
    compilation_.error(
        whole_, no_index,
        fmt::format("with its named patterns written out, this has more than {} parts",
                    limits::pattern_size));
    throw Abandoned{};
  }
  if (graph_.total_size > limits::pack_pattern_size) {
    compilation_.error(range, frame,
                       fmt::format("the patterns of this pack have more than {} parts in all",
                                   limits::pack_pattern_size));
    throw Abandoned{};
  }
}

std::uint32_t RuleBuilder::find_binding(Position at, std::string_view name) const {
  const auto found = latest_.find({at.scope, name});
  std::uint32_t index = found == latest_.end() ? no_index : found->second;
  while (index != no_index &&
         (bindings_[index].from.clause > at.clause || bindings_[index].until < at.clause)) {
    index = bindings_[index].shadowed;
  }
  return index;
}

std::uint32_t RuleBuilder::add_binding(Ref name, Position from, Slot variable) {
  std::uint32_t& latest = latest_.try_emplace({from.scope, name.text()}, no_index).first->second;
  latest = add(bindings_, {name, from, variable, latest, nodes_above_});
  return latest;
}

RuleBuilder::Ids RuleBuilder::clauses(Ref::Run syntax, Position& at, bool each_is_later) {
  Ids made;
  for (const Ref each : syntax) {
    at.clause += each_is_later ? 1 : 0;
    made.push_back(clause(each, at));
  }
  return made;
}

std::uint32_t RuleBuilder::clause(Ref syntax, Position at) {
  Clause made{.range = syntax.range(), .frame = site(at).frame};
  spend(made.range, made.frame, 1 + (at.scope == 0 ? 0 : syntax.text().size() / 8));
  const bool is_where = syntax.is(Kind::where);
  if (!is_where) {
    assignment(syntax, at, made);
  } else if (syntax.size() > 1 && !syntax[1].is(Kind::reason)) {
    const std::uint32_t subject = find_binding(at, syntax[0].text());
    const std::uint32_t outer = nodes_above_;
    if (subject != no_index) nodes_above_ = std::max(outer, bindings_[subject].nodes_above);
    const std::size_t known_names = bindings_.size();
    made.kind = syntax[1].is(Kind::is) ? Clause::Kind::match : Clause::Kind::mismatch;
    if (made.kind == Clause::Kind::mismatch)
      made.range = {made.range.source, syntax[0].range().begin, syntax[1].range().end};
    made.pattern = expand(syntax[1][0], at);
    nodes_above_ = outer;
    // The names of a negative clause end with it.
    for (std::size_t i = known_names; made.kind == Clause::Kind::mismatch && i < bindings_.size();
         ++i) {
      if (bindings_[i].from.scope == at.scope) bindings_[i].until = at.clause;
    }
  } else {
    made.range = syntax[0].range();
  }
  if (is_where && syntax.back().is(Kind::reason))
    made.reason = add(draft_.names, text_of(compilation_, syntax.back()[0]));
  const std::uint32_t index = add(graph_.clauses, made);
  pending_.push_back({syntax[is_where ? 0 : 1], at, index});
  return index;
}

// `let` makes a new variable. `with`, and a `let` of a parameter, match the name against the value,
// so that alternatives agree on a register and a pattern can hand a value to its caller.
void RuleBuilder::assignment(Ref syntax, Position at, Clause& made) {
  ClauseVariables variables(*this, at);
  std::vector<Write> writes;
  const std::uint32_t target = variables.expressions().target(syntax[0], [&](Ref word) {
    const Slot slot = slot_count_++;
    const std::uint32_t binding = find_binding(at, word.text());
    const bool is_parameter = binding != no_index && bindings_[binding].is_parameter;
    if (syntax.is(Kind::let) && !is_parameter) {
      add_binding(word, {at.scope, at.clause + 1}, slot);
      writes.push_back({slot});
    } else {
      if (binding == no_index) add_binding(word, at, slot_count_++);
      writes.push_back({slot, name(word, at)});
    }
    return slot;
  });
  made.kind = Clause::Kind::assign;
  made.writes = add_all(graph_.writes, writes);
  made.statement = add(draft_.statements,
                       {.kind = StatementKind::assign, .target = target, .range = made.range});
}

void RuleBuilder::lower_pending() {
  for (const PendingExpression& pending : pending_) {
    ClauseVariables variables(*this, pending.position);
    ExpressionCompiler expressions = variables.expressions();
    Clause& clause = graph_.clauses[pending.clause];
    clause.reads.first = next_index(graph_.reads);
    clause.expression = expressions.lower(pending.syntax);
    clause.reads.count = next_index(graph_.reads) - clause.reads.first;
    if (clause.kind != Clause::Kind::assign) continue;
    Statement& statement = draft_.statements[clause.statement];
    statement.value = clause.expression;
    expressions.check_unpacking(statement.target, statement.value);
  }
}

}  // namespace graft::sema
