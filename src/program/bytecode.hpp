// The matcher's instructions.
//
// A rule starts with result 0 of a node in register 0, or with the node if it has no results. An
// instruction that fails goes back to the latest choice point. Whether a register is bound is known
// when compiling, and only a loop writes one twice on one path. So going back restores only the
// registers that `collect` has saved.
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
  close,  // what Program::named_arguments[c] does not name is absent from node b, or the default
  other_attributes,  // a = the attributes of node b that Program::named_arguments[c] does not name
  climb,             // a = result 0 of each node from c to d uses below value b, by a choice point

  sibling,  // a = the next of the nodes that `climb` would give, or none. It counts in a+1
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
  // Loops. Each has a register for its member, then a counter, then a link to the last one saved.
  reset,    // a, a+1 = 0
  each,     // a = the next item of list b; at its end, go to c. See Flag::raw
  member,   // the match of one member starts
  collect,  // it ends: save the link a and the d registers at Program::indices[c]
  gather,   // each of the d registers at Program::indices[c] = the list of what link a saved of it
  // Patterns that use themselves. Each call has a frame of registers.
  call,   // match b by the routine at c, with the d registers from a as its registers from 1
  enter,  // a routine starts, which has c registers
  leave,  // copy those registers back, and go on after the call

  // Control.
  move,          // a = b
  jump,          // go to c
  jump_if_none,  // go to c if b is none
  choice,        // go on, and on failure go to c
  attempt,       // the same, noting in a and a+1 where the search stands
  commit,        // drop the choice points since the attempt b, and its own
  refute,        // the same, and fail: the pattern after `is not` matched; d: as for `check`
  decided,       // no instruction since the attempt b has failed on something unknown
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
/// each: items that are none are not passed over.
inline constexpr std::uint8_t raw = 1;
/// literal, same: the subject is an axis or a list of axes of the context node.
inline constexpr std::uint8_t axis = 1;
/// length: c items or more.
inline constexpr std::uint8_t at_least = 1;
/// item: c counts from the back, where the last item is 0.
inline constexpr std::uint8_t from_back = 1;
/// results: unless their number is free (Split), pad with none or cut so that there are c.
inline constexpr std::uint8_t fit = 1;
/// Any instruction: it stands after `is not`.
inline constexpr std::uint8_t negated = 2;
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
  std::uint32_t loaded_by = no_index;  // the instruction that wrote the register which it reads
  std::uint32_t routine = no_index;    // the `enter` of the routine that it lies in
};

/// One use of a named pattern.
struct Expansion {
  Text pattern;
  SourceRange call;
  std::uint32_t parent = no_index;
};

/// What a node pattern names.
struct NamedArguments {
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
