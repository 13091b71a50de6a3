// Patterns with every name resolved, and every named pattern written out up to where it uses
// itself. The argument of a named pattern is shared among its occurrences, so this is a graph
// without cycles and not a tree.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "program/expressions.hpp"
#include "program/table.hpp"

namespace graft {

struct Program;

using PatternId = std::uint32_t;

/// A variable is known by its register. Register 0 holds the root, so variables start at 1.
enum class PatternKind : std::uint8_t {
  any,
  variable,       // value: its register
  argument,       // the same for a named pattern's parameter; child: the argument
  literal,        // value: Program::literals
  none,           //
  computed,       // value: an expression that reads no variable
  element_class,  // `to=float`; value: a set of element types, as for `dtype_in`
  constant,       //
  element_type,   // child: a pattern for it; or without one, value: a set
  shape,          // children: items
  list,           // children: items
  star,     // an item or a root. children: a pattern for the run, and perhaps one for each member;
            // value: 1 if absent members are passed over
  node,     // value: PatternGraph::nodes; children: the inputs by position, which are items
  results,  // children: the node's pattern, then items for its results
  alternatives,  // children
  all_of,        // children
  optional,      // child
  shared,        // child
  exact,         // child
  scalar,        // child
  splat,         // child
  guarded,       // child; clauses
  recursion,     // value: PatternGraph::routines; children: one for each parameter; clauses: they
                 // compute the arguments that are values
};

struct Pattern {
  PatternKind kind = PatternKind::any;
  bool accepts_absence = false;
  std::uint32_t value = no_index;
  Slice children, clauses;             // in PatternGraph::indices
  std::uint32_t size = 1, height = 1;  // as a tree
  SourceRange range;
  std::uint32_t frame = no_index;
};

struct NamedOperand {
  PatternId pattern = no_index;
  std::uint32_t parameter = no_index;  // of a declared operator
  Text name;
};

struct NodePattern {
  std::uint32_t op = no_index;            // if it is declared
  std::uint32_t name_pattern = no_index;  // if it is quoted
  PatternId operator_pattern = no_index;  // `$op`
  PatternId other_attributes = no_index;  // `**attrs`
  Slice named;                            // in PatternGraph::operands
  std::uint64_t parameters = 0;           // as in NamedArguments
  std::uint32_t variadic_position = no_index;
  bool commutes = false;  // unless it is `exact`
};

struct Read {
  Slot variable = no_index;
  SourceRange range;
  std::uint32_t frame = no_index;
};

/// A register that a `let` or `with` writes, and a pattern for it if it has no name of its own.
struct Write {
  Slot variable = no_index;
  PatternId pattern = no_index;
};

struct Clause {
  enum class Kind : std::uint8_t { check, assign, match, mismatch, rewrite };
  Kind kind = Kind::check;
  ExprId expression = no_index;
  std::uint32_t reason = no_index;     // check, mismatch: in Program::names
  std::uint32_t statement = no_index;  // assign
  PatternId pattern = no_index;        // match, and mismatch for `is not`
  Slice reads, writes;
  SourceRange range;
  std::uint32_t frame = no_index;
};

/// A named pattern that uses itself. It has registers of its own: the subject, then the parameters.
struct Routine {
  PatternId body = no_index;
  Slice parameters;  // in PatternGraph::reads, for their ranges
  std::uint32_t slot_count = 1;
};

/// Holds the patterns of all the rules of one pack.
struct PatternGraph {
  PatternGraph() = default;
  /// A copy of the graph that a program keeps.
  explicit PatternGraph(const Program& program);
  std::vector<Pattern> patterns;
  std::vector<NodePattern> nodes;
  std::vector<NamedOperand> operands;
  std::vector<Clause> clauses;
  std::vector<Read> reads;
  std::vector<Write> writes;
  std::vector<Routine> routines;
  std::vector<std::uint32_t> indices;
  std::size_t total_size = 0;

  const Pattern& operator[](PatternId id) const { return patterns[id]; }
  std::span<const std::uint32_t> operator[](Slice run) const { return part(indices, run); }
  PatternId child(const Pattern& pattern, std::uint32_t index = 0) const {
    return indices[pattern.children.first + index];
  }

  /// The variable that a pattern binds or compares before it does anything else, or no_index.
  Slot head_variable(PatternId id) const;
  /// The declared operator that produces every value that the pattern matches, or no_index.
  std::uint32_t head_operator(PatternId id) const;
  /// The `(a, b) @ …` that a pattern is, under names and checks; or no_index.
  PatternId head_results(PatternId id) const;
  /// Whether an item is `_` or `*_`.
  bool is_unnamed(PatternId item) const;
};

/// Whether the pattern's first child stands for the same value as it does.
bool is_wrapper(PatternKind kind);

struct RuleGraph {
  Slice roots, clauses;           // in PatternGraph::indices; the last clause may be the rewrite
  Slice rewrites;                 // in Program::indices
  std::uint32_t slot_count = 1;   // the root and the variables
  std::uint32_t bound_slots = 1;  // those bound from the start
  Slice variables;                // the rule's own names, in Program::variables
};

}  // namespace graft
