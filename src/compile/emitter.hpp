// The pattern graph of a rule, to bytecode.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "program/pattern_graph.hpp"
#include "sema/compilation.hpp"

namespace graft::compile {

/// Follows which variables are bound along each path, and reports the uses of those that are not.
class Emitter {
 public:
  Emitter(sema::Compilation& compilation, const PatternGraph& graph)
      : compilation_(compilation), draft_(compilation.draft), graph_(graph) {}

  /// Fills in the rule's code, register_count, root_count, depth, named_results and variables.
  void emit(const RuleGraph& source, Rule& rule);

 private:
  enum class State : std::uint8_t { unbound, partial, bound };
  struct VariableFacts {
    State state = State::unbound;
    bool is_value = true;      // it is a value of the graph on every path
    bool is_constant = false;  // it is likely to be one
    bool is_shared = false;
    std::uint32_t depth = 0;
    std::uint32_t paths = 0;   // scratch for `merge`
    SourceRange alternatives;  // those that left it partial
  };

  /// The value that a pattern is matched against, and what its place says about it.
  struct Subject {
    Slot slot = 0;
    Slot context = no_index;
    std::uint32_t depth = 0;
    bool is_value = false, is_constant = false, is_axis = false, is_root = false;
    bool is_shared = false, is_exact = false;
    bool is_list = false;                   // it needs no `as_list`
    bool may_be_none = false;               // an item of a node's inputs
    const Instruction* raw_load = nullptr;  // how to read it again, with its default
    const Pattern* results = nullptr;       // names for the results of its node
    Slot wanted = no_index;                 // v in `where v is …`
  };
  /// A clause that needs a variable which is not bound yet.
  struct Waiting {
    const Clause* clause;
    const Pattern* owner;
    ExprId expression;
    std::vector<Read> reads;
  };
  /// What one alternative leaves behind.
  struct Path {
    std::vector<std::pair<Slot, State>> bindings;
    std::vector<Waiting> waiting;
    std::uint32_t exit = no_index;  // its last jump
  };
  struct PathStart {
    std::size_t trail, first_waiting;
  };
  struct Anchor {
    Slot variable;
    std::uint32_t nearest, farthest;
    bool is_constant;
  };

  /// Where the body of a loop starts.
  struct Loop {
    Slot member;
    std::size_t trail;
  };
  /// A routine is emitted once for each choice of the parameters that come in bound, of those that
  /// must go out bound, and of `shared`.
  struct RoutineUse {
    std::uint32_t routine;
    std::vector<bool> comes_in, goes_out;
    bool is_shared, is_negated;
    auto operator<=>(const RoutineUse&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  // emitter.cpp: values, variables and lists.
  void start(std::uint32_t slot_count);
  template <class Origin>
  std::uint32_t add(const Origin& origin, const Instruction& instruction) {
    return add(origin.range, origin.frame, instruction);
  }
  std::uint32_t add(SourceRange range, std::uint32_t frame, const Instruction& instruction);
  std::uint32_t here() const { return sema::next_index(draft_.code); }
  Slot new_slots(std::uint32_t count = 1);
  void error(const Pattern& pattern, std::string message, std::string label = {});
  void match(PatternId id, const Subject& subject);
  void match_all(const Pattern& pattern, Subject subject);
  void load_and_match(PatternId id, Instruction load, Subject subject);
  void compare(const Pattern& origin, Slot other, const Subject& subject);
  bool match_variable(const Pattern& pattern, const Subject& subject);
  void match_argument(const Pattern& pattern, const Subject& subject);
  void bind(Slot variable, State state = State::bound);
  void report_unbound(const Read& read);
  void match_element_class(const Pattern& pattern, const Subject& subject);
  void match_types();
  void match_items(const Pattern& origin, std::span<const PatternId> items, Slot list,
                   const Subject& member);
  void match_star(const Pattern& star, Instruction load, const Subject& member);

  // emit_repetition.cpp: runs, and patterns that use themselves.
  void match_each(const Pattern& star, Slot list, Subject member);
  Loop begin_loop(const Pattern& star);
  void match_member(const Pattern& star, const Subject& member);
  void end_loop(const Pattern& star, const Loop& loop, std::uint32_t top, std::uint32_t exit);
  void match_recursion(const Pattern& pattern, const Subject& subject);
  void emit_routine(const Pattern& origin, const RoutineUse& use);

  // emit_nodes.cpp
  void match_node(const Pattern& pattern, const Subject& subject);
  std::uint32_t result_position(const Subject& subject);
  std::uint32_t add_named_arguments(const Pattern& pattern, const NodePattern& node);
  Subject operand(const NodePattern& node, std::uint32_t parameter, Subject base) const;
  void match_inputs(const Pattern& pattern, const Subject& base, bool is_exact);
  void match_with_results(const Pattern& results, Subject subject);
  void match_results(const Pattern& results, Slot node, const Subject& subject);

  // emit_control.cpp: alternatives and clauses.
  void match_alternatives(const Pattern& pattern, const Subject& subject);
  void match_optional(const Pattern& pattern, const Subject& subject);
  void add_names_of(PatternId id, std::vector<const Pattern*>& names) const;
  PathStart begin_path();
  Path end_path(const Pattern& origin, PathStart start, bool is_last);
  void merge(const Pattern& origin, std::span<Path> paths);
  void match_guarded(const Pattern& pattern, const Subject& subject);
  void settle();
  void settle_all();
  void run(const Clause& clause, ExprId expression, std::span<const Read> reads);

  void match_subject(const Clause& clause, ExprId expression);
  void refute(const Clause& clause, ExprId expression);

  // emit_roots.cpp
  std::uint32_t named_results(PatternId root) const;
  void match_later_root(PatternId id);
  void find_anchors(PatternId id, std::uint32_t depth, bool is_constant,
                    std::vector<Anchor>& anchors) const;

  sema::Compilation& compilation_;
  ProgramDraft& draft_;
  const PatternGraph& graph_;
  std::vector<VariableFacts> variables_;
  std::vector<Slot> trail_;  // the variables that are not unbound, in order
  std::vector<std::pair<const Pattern*, Subject>> type_tests_;  // put off until after structure
  std::deque<Waiting> waiting_;                                 // most are taken from the front
  std::size_t first_waiting_ = 0;  // those before it belong to an enclosing path
  std::uint32_t slot_count_ = 0, depth_ = 0;
  bool is_negated_ = false;
  std::vector<std::uint32_t> loads_;  // for each register, the instruction that last wrote it
  /// Of a routine, its `enter` and the emitter of its rule, which holds the two members below.
  std::uint32_t routine_ = no_index;
  Emitter* outermost_ = this;
  std::map<RoutineUse, std::uint32_t> routines_;
  std::uint32_t largest_frame_ = 0;
};

}  // namespace graft::compile
