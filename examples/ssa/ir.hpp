// The IR of a small compiler, in SSA form. It knows nothing of graft.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ssa {

enum class Type : std::uint8_t { none, boolean, i32, i64, ptr };
inline constexpr std::array<std::string_view, 5> type_names{"", "bool", "i32", "i64", "ptr"};

/// dialect.rule says what each instruction takes and does.
// clang-format off
enum class Opcode : std::uint8_t {
  add, sub, mul, udiv, urem, shl, lshr, bit_and, bit_or, bit_xor, cmp, select, convert,
  offset, load, store, call, phi, jump, branch, ret, parameter, constant,
};
inline constexpr std::array<std::string_view, 21> opcode_names{
  "Add", "Sub", "Mul", "UDiv", "URem", "Shl", "LShr", "And", "Or", "Xor", "Cmp", "Select",
  "Convert", "Offset", "Load", "Store", "Call", "Phi", "Jump", "Branch", "Return",
};
// clang-format on

/// An instruction also stands for its result, and parameters and constants are instructions too.
struct Instruction {
  Opcode opcode = Opcode::constant;
  Type type = Type::none;
  std::string name;
  std::vector<Instruction*> operands;
  /// A predicate, a callee, the blocks to go to, or the block that each operand of a phi is from.
  std::vector<std::string> words;
  std::uint64_t bits = 0;  ///< Of a constant.
};

struct Block {
  std::string name;
  std::list<Instruction> code;  ///< Phis come first, and Jump, Branch or Return comes last.

  std::span<const std::string> successors() const { return code.back().words; }
};

struct Function {
  Function() = default;
  Function(const Function&) = delete;
  Function(Function&&) = default;

  std::list<Instruction> parameters, constants;
  std::list<Block> blocks;  ///< The first is the entry, and the others are in any order.
};

inline unsigned width(Type type) { return type == Type::boolean ? 1 : type == Type::i32 ? 32 : 64; }

inline std::uint64_t truncated(std::uint64_t bits, Type type) {
  return bits & ~std::uint64_t{0} >> (64 - width(type));
}

inline std::int64_t sign_extended(std::uint64_t bits, Type type) {
  return type == Type::i32 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
}

/// Reads the form of sample.ssa, and verifies it. Throws std::invalid_argument.
Function parse(std::string_view text);
std::string print(const Function& function);

/// Checks types, blocks, phis and dominance. Throws std::invalid_argument.
void verify(const Function& function);
/// Removes the blocks that cannot be reached, and what phis take along edges that are gone.
void prune(Function& function);

/// All that can be seen of a run, as text: its calls, its result and the memory that it leaves.
/// There are 64 bytes, and addresses wrap. A run stops when it has been through `fuel` blocks.
std::string run(const Function& function, std::span<const std::uint64_t> arguments, int fuel);

}  // namespace ssa
