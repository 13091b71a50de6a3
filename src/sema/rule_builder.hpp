// Rules, from syntax to the pattern graph.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "program/pattern_graph.hpp"
#include "sema/expressions.hpp"

namespace graft::sema {

/// Expressions are lowered last, when all the names of their clauses are known. Both entry points
/// throw Abandoned past a limit.
class RuleBuilder {
 public:
  RuleBuilder(Compilation& compilation, PatternGraph& graph)
      : compilation_(compilation), draft_(compilation.draft), graph_(graph) {}

  /// `rule` has a `match` among its children, and then clauses. A query has no `rewrite`.
  RuleGraph build(const Site& site, Ref rule);
  RuleGraph build(const Site& site, SourceRange whole, Ref::Run roots, Ref::Run clauses,
                  std::optional<Ref> rewrite = {});
  /// A named pattern on its own, with its parameters bound.
  RuleGraph build(Definition& pattern);

 private:
  /// The names of a rule, or of one use of a named pattern.
  struct Scope {
    Site site;
    const Definition* definition = nullptr;
    std::uint32_t caller = no_index;
    std::uint32_t nodes_above = 0;  // at its use
  };
  struct Position {
    std::uint32_t scope = 0, clause = 0;
    bool names_operator = false;  // behind `$`
  };
  struct Binding {
    Ref name;
    Position from;  // it is visible from this clause on
    Slot variable = no_index;
    std::uint32_t shadowed = no_index;
    std::uint32_t nodes_above = 0;   // where it first stands
    std::uint32_t until = no_index;  // the last clause that sees it
    // For a parameter.
    bool is_parameter = false;
    std::optional<Ref> argument;
    Position argument_position;
    PatternId expanded = no_index;
    bool is_used = false;
  };
  struct PendingExpression {
    Ref syntax;
    Position position;
    std::uint32_t clause;
  };
  struct KeyHash {
    std::size_t operator()(const std::pair<std::uint32_t, std::string_view>& key) const {
      return std::hash<std::string_view>()(key.second) + key.first;
    }
  };
  using Ids = boost::container::small_vector<std::uint32_t, 6>;
  class ClauseVariables;

  // rule_builder.cpp: scopes and clauses.
  void start(const Site& site, const Definition* definition);
  RuleGraph finish(const Ids& roots, const Ids& clauses, std::optional<Ref> rewrite, Position end);
  const Site& site(Position at) const { return scopes_[at.scope].site; }
  std::uint32_t find_binding(Position at, std::string_view name) const;
  std::uint32_t add_binding(Ref name, Position from, Slot variable);
  Ids clauses(Ref::Run syntax, Position& at, bool each_is_later);
  std::uint32_t clause(Ref syntax, Position at);
  void assignment(Ref syntax, Position at, Clause& made);
  void lower_pending();
  void spend(SourceRange range, std::uint32_t frame, std::size_t size);

  // rewrites.cpp
  Slice rewrites(Ref syntax, ExpressionCompiler& expressions, const Ids& roots);
  ExprId group_results(ExpressionCompiler& expressions, const Pattern& results, Ref& next);
  ExprId sibling_values(Ref syntax, ExpressionCompiler& expressions, const Ids& roots);

  // recursion.cpp: named patterns that use themselves.
  PatternId recursion(Ref node, Position at, Definition& definition,
                      std::span<const std::uint32_t> keys);
  void build_routines();

  // patterns.cpp
  PatternId fail(Ref node, Position at, std::string message, std::string label = {});
  PatternId make(PatternKind kind, Ref node, Position at, std::span<const PatternId> children = {},
                 std::uint32_t value = no_index);
  PatternId wrap(PatternKind kind, Ref node, Position at, PatternId child);
  void grow(PatternId pattern, PatternId part);
  PatternId guarded(Ref node, Position at, PatternId inner, const Ids& clauses);
  PatternId expand(Ref node, Position at);
  PatternId literal(Ref node, Position at, const Literal& value);
  PatternId name(Ref node, Position at);
  PatternId parameter(Ref node, Position at, std::uint32_t binding);
  PatternId new_name(Ref node, Position at);
  PatternId item(Ref node, Position at);
  Ids items(Ref::Run nodes, Position at);
  PatternId typed(Ref node, Position at);
  void add_type_tests(Ref typed, Position at, Ids& tests);
  PatternId element_type(Ref node, Position at);
  PatternId named_value(Ref node, Position at);
  PatternId approximate(Ref node, Position at);
  std::optional<Literal> number_in(Ref node, Position at);

  // node_patterns.cpp
  PatternId call(Ref node, Position at);
  PatternId infix(Ref node, Position at);
  PatternId use_pattern(Ref node, Position at, Definition& definition);
  PatternId pattern_body(Ref declaration, Position inside);
  PatternId node_pattern(Ref node, Position at, NodePattern made);
  PatternId add_node(Ref node, Position at, NodePattern made, const Ids& inputs,
                     std::span<const NamedOperand> named);
  bool suits(AttributeType type, PatternId id, bool in_list) const;
  void check_operand(PatternId id, OperatorParameter place, bool is_number);

  Compilation& compilation_;
  ProgramDraft& draft_;
  PatternGraph& graph_;
  std::vector<Scope> scopes_;
  std::vector<Binding> bindings_;
  boost::unordered_flat_map<std::pair<std::uint32_t, std::string_view>, std::uint32_t, KeyHash>
      latest_;
  std::vector<PendingExpression> pending_;
  std::vector<Definition*> pending_routines_;
  std::map<Slot, OperatorParameter> attributes_;  // the variables that stand once, for an attribute
  std::uint32_t nodes_above_ = 0;  // the node patterns between the root and what is being expanded
  std::uint32_t slot_count_ = 0;
  std::size_t work_ = 0;
  SourceRange whole_;
};

}  // namespace graft::sema
