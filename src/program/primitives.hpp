// What the language's own constructs need of a dialect when their operands are graph values.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "program/table.hpp"

namespace graft {

struct Program;

// X(enumerator, name after `lower`, its parameters). docs/hosts.md says what each means.
// clang-format off
#define GRAFT_PRIMITIVES(X)                                                                        \
  X(add, "add", 2) X(sub, "sub", 2) X(mul, "mul", 2) X(div, "div", 2)                              \
  X(floor_div, "floor_div", 2) X(mod, "mod", 2) X(pow, "pow", 2) X(bit_and, "bitwise_and", 2)      \
  X(bit_or, "bitwise_or", 2) X(bit_xor, "bitwise_xor", 2) X(shift_left, "shift_left", 2)           \
  X(shift_right, "shift_right", 2) X(equal, "equal", 2) X(less, "less", 2)                         \
  X(less_or_equal, "less_or_equal", 2) X(greater, "greater", 2)                                    \
  X(greater_or_equal, "greater_or_equal", 2) X(bit_not, "bitwise_not", 1) X(neg, "neg", 1)         \
  X(abs, "abs", 1) X(sqrt, "sqrt", 1) X(min, "min", 2) X(max, "max", 2) X(logical_and, "and", 2)   \
  X(logical_or, "or", 2) X(logical_not, "not", 1) X(where, "where", 3) X(cast, "cast", 2)          \
  X(identity, "identity", 1) X(range, "range", 3) X(shape, "shape", 1) X(reshape, "reshape", 2)    \
  X(unsqueeze, "unsqueeze", 2) X(concat, "concat", 1) X(gather, "gather", 3) X(slice, "slice", 5)  \
  X(reduce_min, "reduce_min", 1) X(reduce_max, "reduce_max", 1) X(reduce_sum, "reduce_sum", 1)     \
  X(reduce_prod, "reduce_prod", 1) X(sequence_empty, "sequence_empty", 1)                          \
  X(sequence_construct, "sequence_construct", 1) X(sequence_length, "sequence_length", 1)          \
  X(sequence_at, "sequence_at", 2) X(sequence_insert, "sequence_insert", 2)                        \
  X(sequence_erase, "sequence_erase", 1) X(branch, "if", 4) X(loop, "loop", 4)

/// The first twelve are in the order of BinaryOp.
enum class Primitive : std::uint8_t {
#define GRAFT_ENUMERATOR(id, name, parameters) id,
  GRAFT_PRIMITIVES(GRAFT_ENUMERATOR)
#undef GRAFT_ENUMERATOR
};

struct PrimitiveSignature {
  std::string_view name;
  std::uint32_t parameters;
};
inline constexpr PrimitiveSignature primitive_signatures[] = {
#define GRAFT_SIGNATURE(id, name, parameters) {name, parameters},
  GRAFT_PRIMITIVES(GRAFT_SIGNATURE)
#undef GRAFT_SIGNATURE
};
// clang-format on

/// `lower name = Operator`, or `lower name(…) = E`.
struct Lowering {
  Primitive primitive = Primitive::add;
  std::uint32_t op = no_index, function = no_index;
  SourceRange range;
};

/// The operator that stands for a primitive without a `lower`: `less_or_equal` is LessOrEqual.
std::string conventional_name(Primitive primitive);
/// With neither an operator nor a function if the dialect has none.
Lowering find_lowering(const Program& program, Primitive primitive);

}  // namespace graft
