// A compiled pack: flat tables of plain data, so that the built-in packs run from where they lie in
// the binary.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <graft/diagnostic.hpp>

#include "program/bytecode.hpp"
#include "program/expressions.hpp"
#include "program/operators.hpp"
#include "program/pattern_graph.hpp"
#include "program/primitives.hpp"
#include "program/table.hpp"

namespace graft {

struct Source {
  Text name, text;
};

/// A test that every match of a rule passes: the value reached from the root through the first
/// `depth` inputs of `path` has one of `keys`. Inputs are numbered as in the newest form, and a
/// path that leads nowhere has other_key.
struct Probe {
  static constexpr std::uint32_t max_depth = 3;
  /// As the last step of a path: one of the inputs, or each that is present.
  static constexpr std::uint8_t every_input = 254, some_input = 255;
  /// A key is an index into Program::operators for a value that is no constant, or one of these.
  static constexpr std::uint32_t constant_key = ~0U - 1, other_key = ~0U;
  std::uint8_t depth = 0;
  std::uint8_t path[max_depth] = {};
  Slice keys;  // in Program::indices
};

/// What a rule says of its results: nothing, `@lossy` or `@changes`.
enum class Claim : std::uint8_t { exact, lossy, changes };

struct Rule {
  Text name, pack;
  std::int32_t priority = 0;
  std::uint32_t line = 0;
  Slice code;  // jump targets are indices into all of Program::code
  std::uint32_t register_count = 0;
  std::uint32_t root_count = 1;
  /// The longest chain of inputs from a root to a value that the rule looks at: 1 for `Relu(x)`.
  std::uint32_t depth = 0;
  Slice root_operators;  // in Program::indices; empty if the first root can be any
  Slice probes;
  /// One for each root, in Program::indices. Several for one root's named results arrive as one
  /// list. Empty for a query.
  Slice rewrites;
  /// One for each root, in Program::indices: bit N is set if the pattern names result N. The last
  /// bit also stands for those after it.
  Slice named_results;
  bool has_siblings = false;   // a root is a run, and the one rewrite is a list for all the roots
  bool needs_default = false;  // it can match only in a graph that has an input with a default
  Claim claim = Claim::exact;
  bool assumes_finite = false;
  Text claim_reason;
  RuleGraph source;
  Slice variables;    // the names that the rule itself binds on every path
  SourceRange range;  // of its name
  SourceRange rewrite_range;
};

/// One operator or pattern after `allow` or `deny`.
struct TargetClause {
  bool denies = false;
  std::uint32_t op = no_index;  // if it is allowed or denied in any form; otherwise `rule` says
  Rule rule;
  Text reason;
  SourceRange range;
};

struct TargetBlock {
  Text name;
  Slice opsets;  // in Program::indices; empty for any
};

/// `input "glob" as x = E`, or the same for outputs.
struct Restatement {
  bool is_input = false;
  Text glob;
  std::uint32_t function = no_index;  // from the old value to the new
  SourceRange range;
};

struct Stage {
  Text name;
  Slice rules;         // in Program::indices, in the order in which they are tried
  Slice restatements;  // in Program::indices
  // `enable …`
  bool dead_nodes = false, duplicates = false, inlining = false;
};

/// A size in a `given`: a number, a name (which has a slot, too), or with neither, `_`.
struct GivenDim {
  std::int64_t size = -1;
  Text name;
  Slot slot = no_index;
};

struct Given {
  Text name;
  Slot slot = no_index;
  DType dtype = DType::f32;
  bool constant = false;
  Slice dims;
  Text host_type;  // in place of `dtype` and `dims`, unless it is empty
  SourceRange range;
};

struct Test {
  Text name;
  std::int32_t opset = 0;  // 0 for the newest
  Text target;             // what `target()` gives, unless it is empty
  std::uint32_t slot_count = 0;
  Slice givens;
  Slice lets;      // in Program::statements
  Slice inputs;    // expressions, in Program::indices
  Slice expected;  // likewise; empty for `expect unchanged`, and without `expect`
  bool has_expect = true;
  bool is_structure_only = false;
  Slice stubs;  // in Program::indices: pairs of an extern function and what stands in for it
  SourceRange range, expect_range;
};

// X(type of an item, name). `indices` holds runs of indices into other tables. `operator_order`
// lists the operators by name, then domain. `tests` are those of the pack itself, not of imports.
// clang-format off
#define GRAFT_PROGRAM_TABLES(X)                                                               \
  X(char, text) X(Text, names) X(std::uint32_t, indices) X(Source, sources)                   \
  X(OperatorDeclaration, operators) X(std::uint32_t, operator_order) X(Parameter, parameters) \
  X(OperatorVersion, versions) X(Placement, placements) X(ResultDeclaration, results)         \
  X(Literal, literals) X(Expr, expressions) X(CallArgument, arguments) X(Target, targets)     \
  X(Statement, statements) X(Variable, variables) X(Function, functions)                      \
  X(FunctionParameter, function_parameters) X(Param, params)                                  \
  X(Instruction, code) X(InstructionSource, code_sources) X(Expansion, expansions)            \
  X(NamedArguments, named_arguments) X(NamePattern, name_patterns) X(DispatchCase, cases)     \
  X(Probe, probes) X(Rule, rules) X(Stage, stages) X(GivenDim, given_dims) X(Given, givens)   \
  X(Test, tests) X(Text, traits) X(HostType, host_types) X(Lowering, lowerings)               \
  X(TargetBlock, target_blocks) X(TargetClause, target_clauses) X(Restatement, restatements)  \
  X(Pattern, patterns) X(NodePattern, node_patterns) X(NamedOperand, named_operands)          \
  X(Clause, clauses) X(Read, reads) X(Write, writes) X(Routine, routines)                     \
  X(std::uint32_t, pattern_indices)
// clang-format on

/// A view of the tables, in a ProgramDraft or an image.
struct Program {
#define GRAFT_TABLE(type, name) std::span<const type> name;
  GRAFT_PROGRAM_TABLES(GRAFT_TABLE)
#undef GRAFT_TABLE

  /// `image` is what ProgramDraft::image gave in this same build, aligned to 8 bytes.
  static Program from_image(std::span<const std::byte> image);

  std::string_view operator[](Text run) const { return {text.data() + run.first, run.count}; }
  std::optional<std::uint32_t> find_operator(std::string_view domain, std::string_view name) const;
  Location locate(SourceRange range) const;
};

/// The tables while they are written. A pack's draft starts as a copy of its dialect's program.
struct ProgramDraft {
#define GRAFT_TABLE(type, name) std::vector<type> name;
  GRAFT_PROGRAM_TABLES(GRAFT_TABLE)
#undef GRAFT_TABLE

  ProgramDraft() = default;
  explicit ProgramDraft(const Program& base);

  Text add_text(std::string_view characters);
  /// Valid until the next change.
  Program view() const;
  std::vector<std::byte> image() const;
};

}  // namespace graft
