// Scopes and clauses.
#include "sema/rule_builder.hpp"

#include <algorithm>

#include <fmt/core.h>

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

  void add_names(Names& names) const override {
    for (const Binding& binding : builder_.bindings_) {
      if (binding.from.scope == at_.scope) names.push_back(binding.name.text());
    }
  }

  std::string explain_unknown(std::string_view name) const override {
    if (builder_.latest_.contains({at_.scope, name})) return "only a later clause binds it";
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
  slot_count_ = 1;
  work_ = 0;
}

RuleGraph RuleBuilder::build(const Site& site, Ref rule) {
  start(site, nullptr);
  Ref next = rule.begin();
  while (!next.is(Kind::match)) ++next;
  whole_ = next.range();
  Position at;
  Ids roots;
  for (const Ref root : next) roots.push_back(expand(root, at));
  const bool rewrites = rule.back().is(Kind::rewrite);
  const Ids later = clauses({++next, rewrites ? rule.back() : rule.end()}, at, true);
  ++at.clause;
  return finish(roots, later, rewrites ? std::optional(rule.back()) : std::nullopt, at);
}

RuleGraph RuleBuilder::build(Definition& pattern) {
  const Ref declaration = pattern.syntax;
  start({pattern.module, declaration[0].text()}, &pattern);
  whole_ = declaration[0].range();
  for (const Ref parameter : declaration[1]) add_binding(parameter[0], {}, slot_count_++);
  const std::uint32_t bound_slots = slot_count_;
  RuleGraph rule = finish({pattern_body(declaration, {})}, {}, std::nullopt, {});
  rule.bound_slots = bound_slots;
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
    rule.rewrites = rewrites(*rewrite, end, roots);
    made.reads.count = next_index(graph_.reads) - made.reads.first;
    all.push_back(add(graph_.clauses, made));
  }
  rule.roots = add_all(graph_.indices, roots);
  rule.clauses = add_all(graph_.indices, all);
  rule.slot_count = slot_count_;

  rule.variables.reserve(bindings_.size());
  for (std::uint32_t i = 0; i < bindings_.size(); ++i) {
    const Binding& binding = bindings_[i];
    if (binding.from.scope == 0 && latest_.at({0, binding.name.text()}) == i) {
      rule.variables.push_back({binding.name.run(), binding.variable});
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
  while (index != no_index && bindings_[index].from.clause > at.clause) {
    index = bindings_[index].shadowed;
  }
  return index;
}

std::uint32_t RuleBuilder::add_binding(Ref name, Position from, Slot variable) {
  std::uint32_t& latest = latest_.try_emplace({from.scope, name.text()}, no_index).first->second;
  latest = add(bindings_, {name, from, variable, latest});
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
  } else if (syntax.back().is(Kind::is)) {
    made.kind = Clause::Kind::match;
    made.pattern = expand(syntax[1][0], at);
  } else {
    made.range = syntax[0].range();
    if (syntax.size() > 1) made.reason = add(draft_.names, text_of(compilation_, syntax[1][0]));
  }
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
    const bool is_parameter = binding != no_index && bindings_[binding].argument;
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

Slice RuleBuilder::rewrites(Ref syntax, Position at, const Ids& roots) {
  ClauseVariables variables(*this, at);
  ExpressionCompiler expressions = variables.expressions();
  const auto named_results = [&](PatternId root) -> std::size_t {
    const PatternId results = graph_.head_results(root);
    if (results == no_index) return 0;
    const auto names = graph_[graph_[results].children].subspan(1);
    return std::count_if(names.begin(), names.end(),
                         [&](PatternId name) { return !graph_.is_unnamed(name); });
  };
  std::size_t most = 0;
  for (const PatternId root : roots) most += std::max<std::size_t>(named_results(root), 1);

  Ids values;
  if (syntax.size() != roots.size() && syntax.size() != most) {
    for (const Ref value : syntax) expressions.item(value);
    compilation_.error(
        syntax.range(), no_index,
        fmt::format("the rule has {} but rewrites to {}",
                    most == roots.size() ? counted(most, "root") : counted(most, "named output"),
                    counted(syntax.size(), "value")),
        "give one value for each");
    return {};
  }
  Ref next = syntax.begin();
  for (const PatternId root : roots) {
    const std::size_t named = named_results(root);
    const PatternId results = graph_.head_results(root);
    // A lone value stands for result 0, or for all of them if it is a list or a call with several.
    const bool is_lone = named == 1 && !graph_.is_unnamed(graph_.child(graph_[results], 1));
    if (named > 0 && !is_lone && (named == 1 || syntax.size() == most)) {
      values.push_back(group_results(expressions, graph_[results], next));
      continue;
    }
    values.push_back(expressions.lower(is_lone && next.is(Kind::spread) ? next[0] : next));
    ++next;
  }
  return add_all(draft_.indices, values);
}

// A list with a value for each named result, and none for those that stay.
ExprId RuleBuilder::group_results(ExpressionCompiler& expressions, const Pattern& results,
                                  Ref& next) {
  SourceRange range = next.range();
  std::vector<CallArgument> list;
  std::size_t skipped = 0;
  const Pattern* unnamed_run = nullptr;
  for (const PatternId name : graph_[results.children].subspan(1)) {
    const bool is_star = graph_[name].kind == PatternKind::star;
    if (graph_.is_unnamed(name)) {
      ++skipped;
      if (is_star) unnamed_run = &graph_[name];
      continue;
    }
    if (unnamed_run != nullptr) {
      compilation_.error(unnamed_run->range, unnamed_run->frame,
                         "an output after '*_' cannot be rewritten", "name these outputs too");
    }
    for (; skipped > 0; --skipped) list.push_back({.value = add_literal(draft_, {}, range)});
    list.push_back(expressions.item(next));
    if (is_star) list.back().kind = CallArgument::Kind::spread;
    range.end = next.range().end;
    ++next;
  }
  return expressions.add_list(list, range);
}

}  // namespace graft::sema
