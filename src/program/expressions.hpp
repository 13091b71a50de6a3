// Expressions, statements and functions, with every name resolved.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include <graft/dtype.hpp>

#include "program/table.hpp"

namespace graft {

struct Literal {
  enum class Kind : std::uint8_t { none, boolean, integer, real, text, dtype, host_type };
  Kind kind = Kind::none;
  DType dtype = DType::unknown;
  std::int64_t integer = 0;
  double real = 0;
  Text text;
  bool is_large = false;  // `integer` holds the bits of a number from 2^63 up
  // Only in patterns.
  bool is_hex = false;
  bool approximate = false;
  bool widen_to_ulp = false;  // `~`
  double relative = 0, absolute = 0;
};

// clang-format off
enum class BinaryOp : std::uint8_t {
  add, sub, mul, div, floor_div, mod, pow, bit_and, bit_or, bit_xor, shift_left, shift_right,
  equal, not_equal, less, less_equal, greater, greater_equal, in, not_in,
};

inline constexpr std::string_view binary_signs[] = {
    "+", "-", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>",
    "==", "!=", "<", "<=", ">", ">=", "in", "not in"};

inline constexpr std::uint8_t many = std::numeric_limits<std::uint8_t>::max();

// X(enumerator, name in rules, fewest arguments, most arguments). Arguments go by position.
#define GRAFT_BUILTINS(X)                                                                    \
  X(shape, "shape", 1, 1) X(len, "len", 1, 1) X(size, "size", 1, 1) X(rank, "rank", 1, 1)    \
  X(dtype, "dtype", 1, 1) X(bytes, "bytes", 1, 1) X(users, "users", 1, 1)                    \
  X(known, "known", 1, 1) X(proven, "proven", 1, 1) X(is_const, "is_const", 1, 1)            \
  X(is_output, "is_output", 1, 1) X(is_float, "is_float", 1, 1) X(is_int, "is_int", 1, 1)    \
  X(is_new, "is_new", 1, 1) X(is_rewired, "is_rewired", 1, 1) X(measured, "measured", 1, 1)  \
  X(raw_bytes, "raw_bytes", 1, 1) X(has_default, "has_default", 1, 1)                        \
  X(opset, "opset", 0, 1) X(list, "list", 1, 1) X(tensor, "tensor", 1, 2)                    \
  X(range, "range", 1, 3) X(zip, "zip", 1, many) X(enumerate, "enumerate", 1, 2)             \
  X(to_int, "int", 1, 1) X(to_float, "float", 1, 1) X(to_bool, "bool", 1, 1)                 \
  X(min, "min", 1, many) X(max, "max", 1, many) X(sum, "sum", 1, 1)                          \
  X(prod, "prod", 1, 1) X(abs, "abs", 1, 1) X(sqrt, "sqrt", 1, 1) X(all, "all", 1, 1)        \
  X(any, "any", 1, 1) X(sorted, "sorted", 1, 1) X(reversed, "reversed", 1, 1)                \
  X(index, "index", 2, 2) X(print, "print", 0, many)                                         \
  X(producer, "producer", 1, 1) X(operands, "operands", 1, 1)                                \
  X(attribute_of, "attribute_of", 2, 2) X(consumers, "consumers", 1, 1)                      \
  X(attributes_of, "attributes_of", 1, 1) X(results, "results", 1, 1)                        \
  X(yielded, "yielded", 1, 1) X(stored, "stored", 1, 1) X(node_name, "node_name", 1, 1)      \
  X(value_name, "value_name", 1, 1) X(metadata, "metadata", 2, 2)                            \
  X(matches, "matches", 2, 2) X(get, "get", 2, 3) X(target, "target", 0, 0)                  \
  X(new_input, "new_input", 1, 1) X(type_name, "type_name", 1, 1)                            \
  X(bit_width, "bit_width", 1, 1) X(popcount, "popcount", 1, 1)                              \
  X(trailing_zeros, "trailing_zeros", 1, 1) X(to_unsigned, "unsigned", 2, 2)                 \
  X(to_signed, "signed", 2, 2)

enum class Builtin : std::uint8_t {
#define GRAFT_ENUMERATOR(id, name, fewest, most) id,
  GRAFT_BUILTINS(GRAFT_ENUMERATOR)
#undef GRAFT_ENUMERATOR
};

struct BuiltinSignature {
  std::string_view name;
  std::uint8_t fewest, most;
};
inline constexpr BuiltinSignature builtin_signatures[] = {
#define GRAFT_SIGNATURE(id, name, fewest, most) {name, fewest, most},
  GRAFT_BUILTINS(GRAFT_SIGNATURE)
#undef GRAFT_SIGNATURE
};
// clang-format on

/// `items` is a run of Program::arguments. An operand that may be left out is then no_index.
enum class ExprKind : std::uint8_t {
  literal,        // a: Program::literals
  slot,           // a: the slot
  param,          // a: Program::params
  operator_name,  // a: Program::operators
  list,           // items, positional or spread; a tuple too
  comprehension,  // a: the element; items: its `for` and `if` clauses, in order
  negate,         // a
  logical_not,    // a
  logical_and,    // a, b
  logical_or,     // a, b
  binary,         // a, b; code: BinaryOp
  comparison,     // `a < b <= c`. a: the first operand; items: the others, each with key: BinaryOp
  conditional,    // a: the condition; b, c: the branches
  index,  // a[b]; `f32[2, n]` has a list for b, and `r.name` a string; code: the signed axis
  slice,  // a[start:stop:step]; items: those three; code: the signed axis
  call_operator,  // a: Program::operators; items, a named one with key: the parameter's index
  call_variable,  // `$op(…)`. a: an expression for the operator; items, a named one with its name
  call_function,  // a: Program::functions; items, a named one with key: the parameter's index
  call_builtin,   // code: Builtin; items, positional or spread
  pop,            // `xs.pop()`. a: the slot of xs
  invert,         // a
  record,         // items, named or spread_named
  trait,          // code: a bit of OperatorDeclaration::traits; the list of those operators
  erase,          // the replacement that removes a root
};

struct Expr {
  ExprKind kind = ExprKind::literal;
  std::uint8_t code = 0;
  std::uint32_t a = no_index, b = no_index, c = no_index;
  Slice items;
  SourceRange range;
};

struct CallArgument {
  enum class Kind : std::uint8_t {
    positional,
    named,
    spread,        // *xs
    spread_named,  // **attrs
    for_clause,    // key: Program::targets; value: what it runs over
    if_clause,
  };
  Kind kind = Kind::positional;
  std::uint32_t key = no_index;
  Text name;
  ExprId value = no_index;
};

/// What an assignment or a loop binds: a slot, nothing (`_`), or a run of further targets.
struct Target {
  bool unpacks = false;
  Slot slot = no_index;
  Slice parts;  // in Program::targets
  Text name;
  SourceRange range;
};

/// `body` and `otherwise` are runs of Program::statements.
enum class StatementKind : std::uint8_t {
  assign,        // target = value; `x += e` arrives as `x = x + e`
  append,        // target.append(value)
  evaluate,      // value
  branch,        // if value { body } else { otherwise }
  while_loop,    // while value { body }
  for_loop,      // for target in value { body }
  return_value,  // return value; `return a, b` has a list
  assertion,     // assert value, message
};

struct Statement {
  StatementKind kind = StatementKind::evaluate;
  std::uint32_t target = no_index;
  ExprId value = no_index, message = no_index;
  Slice body, otherwise;
  /// Of a branch or loop: the slots that it assigns, appends to or pops at any depth and that can
  /// be read afterwards or in a later iteration. A run of Program::variables.
  Slice changed;
  SourceRange range;
};

struct Variable {
  Text name;
  Slot slot = no_index;
};

// clang-format off
enum class Promotion : std::uint8_t {
  off, standard, no_opmath, int_to_float, always_bool, complex_to_float, bool_to_long,
};
// clang-format on

/// Parameter N lives in slot N.
struct FunctionParameter {
  Text name;
  ExprId default_value = no_index;  // runs in the function's frame
  bool promoted = false;
};

struct Function {
  Text name;
  Slice parameters;
  Slice body;  // `= E` is one return statement
  std::uint32_t slot_count = 0;
  Promotion promotion = Promotion::off;
  bool is_extern = false;
  bool is_cached = false;
  SourceRange range;  // of its name
};

struct Param {
  Text name;
  ExprId value = no_index;  // the default, or what the user gave in its place
  std::uint32_t slot_count = 0;
};

}  // namespace graft
