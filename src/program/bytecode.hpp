// The matcher's instructions.
//
// A rule starts with result 0 of a node in register 0. An instruction that fails goes back to the
// latest choice point. Whether a register is bound is known when compiling, and none is written
// twice on one path outside an `each` loop, so going back restores no register.
#pragma once

#include <cstdint>

#include "program/table.hpp"

namespace graft {

/// `a` is the register written and `b` the one read. A "context" is the register of the node whose
/// input or attribute is being matched, or no_index.
enum class Opcode : std::uint8_t {
  // Nodes.
  root,         // b's producer is the next root, distinct from the earlier ones
  node,         // a = b's producer; it is Program::operators[c], and b is its result d
  any_node,     // the same for Program::name_patterns[c], or for `$op` if c is no_index
  operator_of,  // a = the operator of node b
  parameter,    // a = parameter c of node b, which `node` matched
  input,        // a = input c of node b, which `any_node` matched
  named,        // a = the input or attribute of such a node b that has the name Program::names[c]
  commute,      // a, a+1 = the two inputs of node b; a choice point swaps them if it commutes
  inputs,       // a = the list of node b's inputs from position c on
  results,      // a = the list of node b's results, none for omitted ones; see Flag::fit
  close,        // what Program::closures[c] does not name is absent from node b, or the default
  other_attributes,  // a = the attributes of node b that Program::closures[c] does not name
  climb,             // a = result 0 of each node from c to d uses below value b, by a choice point

  // Constants and types. b is a graph value, a tensor or a plain value.
  literal,      // b matches Program::literals[c], which is not `none`; d: context
  scalar,       // a = the number that b is; d: context
  splat,        // a = the number that fills b; d: context
  same,         // a and b, both read, are the same value or equal; d: context
  is_none,      // b is none
  is_constant,  // b is a constant
  dtype_in,     // b's element type has its bit set in c
  dtype_of,     // a = b's element type
  shape_of,     // a = b's shape, as a list

  // Lists.
  as_list,  // a = b as a plain list
  length,   // list b has c items; see Flag::at_least
  item,     // a = item c of list b; see Flag::from_back
  trim,     // a = list b without its first c and last d items
  split,    // a, a+1 = a front of list b and the rest, of d items or more; shortest front first
  each,     // a = the next item of list b that is not none; at its end, go to c. It counts in
            // a+1, which `reset` starts. The loop's body has no choice point, and jumps back here
  reset,    // a = 0

  // Control.
  move,          // a = b
  jump,          // go to c
  jump_if_none,  // go to c if b is none
  choice,        // go on, and on failure go to c
  dispatch,      // go to the Program::cases[c .. c+d) entry for the operator of b's producer
  evaluate,      // a = expression c
  execute,       // run statement c: a `let` or `with`
  check,         // expression c is true; d: the `else` text in Program::names, or no_index
  accept,        // the rule matched; fails if the engine refuses its rewrite
};

namespace flag {
/// node, any_node: it stands under `shared`.
inline constexpr std::uint8_t shared = 1;
/// parameter, input, named: none if absent. Without it: the default, or failure if there is none.
inline constexpr std::uint8_t raw = 1;
/// literal, same: the subject is an axis or a list of axes of the context node.
inline constexpr std::uint8_t axis = 1;
/// length: c items or more.
inline constexpr std::uint8_t at_least = 1;
/// item: c counts from the back, where the last item is 0.
inline constexpr std::uint8_t from_back = 1;
/// results: unless their number is free (Split), pad with none or cut so that there are c.
inline constexpr std::uint8_t fit = 1;
}  // namespace flag

struct Instruction {
  Opcode opcode = Opcode::accept;
  std::uint8_t flags = 0;
  std::uint32_t a = no_index, b = no_index, c = no_index, d = no_index;
};

/// Where an instruction came from. Only reports read it.
struct InstructionSource {
  SourceRange range;
  std::uint32_t expansion = no_index;  // the innermost named pattern, in Program::expansions
};

/// One use of a named pattern.
struct Expansion {
  Text pattern;
  SourceRange call;
  std::uint32_t parent = no_index;
};

/// What a node pattern names.
struct Closure {
  std::uint64_t parameters = 0;   // after `node`: bit N for parameter N
  Slice names;                    // after `any_node`: a run of Program::names
  std::uint32_t input_count = 0;  // inputs given by position, without any `*xs`
  bool open_inputs = false;       // it has a `*xs`
  bool open_attributes = false;   // it has `**attrs`
};

/// A quoted operator name.
struct NamePattern {
  Text domain, name;
  bool domain_is_prefix = false, name_is_prefix = false;
};

struct DispatchCase {
  std::uint32_t op = no_index, target = no_index;
};

}  // namespace graft
