// Named patterns that use themselves. The outermost use is written out like any other, and a use
// within it becomes a call of a routine.
#include <algorithm>

#include "sema/rule_builder.hpp"

namespace graft::sema {
namespace {

/// Tells the parameters that a pattern matches from those that only its expressions read.
class ParameterUses {
 public:
  explicit ParameterUses(Compilation& compilation) : compilation_(compilation) {}

  bool is_matched(const Definition& pattern, std::uint32_t parameter) {
    if (!seen_.emplace(&pattern, parameter).second) return false;
    const std::string_view name = pattern.syntax[1][parameter][0].text();
    for (const Ref part : pattern.syntax.from(2)) {
      if (matches(pattern, part, name)) return true;
    }
    return false;
  }

 private:
  bool matches(const Definition& pattern, Ref node, std::string_view name) {
    const Compilation::Descent descent(compilation_, node.range(), no_index);
    switch (node.kind()) {
      case Kind::name:
        return node.text() == name;
      case Kind::where:
        return node.size() > 1 && matches(pattern, node[1], name);
      case Kind::let:
      case Kind::with:
        return matches(pattern, node[0], name);
      case Kind::named:
        return matches(pattern, node[1], name);
      default:
        break;
    }
    const Definition* callee = node.is(Kind::call)
                                   ? compilation_.find({pattern.module}, Space::pattern, node[0])
                                   : nullptr;
    for (std::uint32_t i = 0; i < node.size(); ++i) {
      if (matches(pattern, node[i], name) &&
          (callee == nullptr || (i > 0 && takes(*callee, node[i], i - 1))))
        return true;
    }
    return false;
  }

  bool takes(const Definition& callee, Ref argument, std::uint32_t position) {
    const Ref parameters = callee.syntax[1];
    for (std::uint32_t i = 0; i < parameters.size(); ++i) {
      const bool is_given =
          argument.is(Kind::named) ? argument[0].text() == parameters[i][0].text() : i == position;
      if (is_given) return is_matched(callee, i);
    }
    return false;
  }

  Compilation& compilation_;
  std::set<std::pair<const Definition*, std::uint32_t>> seen_;
};

}  // namespace

PatternId RuleBuilder::recursion(Ref node, Position at, Definition& definition,
                                 std::span<const std::uint32_t> keys) {
  if (definition.index == no_index) {
    definition.index = add(graph_.routines, {});
    pending_routines_.push_back(&definition);
  }
  const Ref parameters = definition.syntax[1];
  const Position defaults{
      add(scopes_, {{definition.module, definition.syntax[0].text(), site(at).frame}})};
  Ids arguments, clauses;
  for (std::uint32_t i = 0; i < parameters.size(); ++i) {
    const auto given =
        static_cast<std::uint32_t>(std::find(keys.begin(), keys.end(), i) - keys.begin());
    Ref argument = given < keys.size() ? node[given + 1] : parameters[i][1][0];
    if (argument.is(Kind::named)) argument = argument[1];
    const Position place = given < keys.size() ? at : defaults;
    if (ParameterUses(compilation_).is_matched(definition, i)) {
      arguments.push_back(expand(argument, place));
      continue;
    }
    const Slot slot = slot_count_++;
    const Statement assignment{.kind = StatementKind::assign,
                               .target = add(draft_.targets, {.slot = slot}),
                               .range = argument.range()};
    clauses.push_back(add(graph_.clauses, {.kind = Clause::Kind::assign,
                                           .statement = add(draft_.statements, assignment),
                                           .writes = {add(graph_.writes, {slot}), 1},
                                           .range = argument.range(),
                                           .frame = site(at).frame}));
    pending_.push_back({argument, place, clauses.back()});
    arguments.push_back(make(PatternKind::variable, argument, at, {}, slot));
  }
  const PatternId id = make(PatternKind::recursion, node, at, {arguments.data(), arguments.size()},
                            definition.index);
  graph_.patterns[id].clauses = add_all(graph_.indices, clauses);
  return id;
}

void RuleBuilder::build_routines() {
  while (!pending_routines_.empty()) {
    const Definition& pattern = *pending_routines_.back();
    pending_routines_.pop_back();
    const Ref declaration = pattern.syntax;
    start({pattern.module, declaration[0].text()}, &pattern);
    whole_ = declaration[0].range();
    const Slice parameters{next_index(graph_.reads), declaration[1].size()};
    for (const Ref parameter : declaration[1]) {
      graph_.reads.push_back({slot_count_, parameter[0].range()});
      bindings_[add_binding(parameter[0], {}, slot_count_++)].is_parameter = true;
    }
    ++slot_count_;  // This register holds the node whose operand the subject is.
    const RuleGraph body = finish({pattern_body(declaration, {})}, {}, std::nullopt, {});
    graph_.routines[pattern.index] = {graph_[body.roots][0], parameters, body.slot_count};
  }
}

}  // namespace graft::sema
