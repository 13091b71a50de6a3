// Runs a function.
#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "ir.hpp"

namespace ssa {
namespace {

using Bits = std::uint64_t;

bool compare(const Instruction& instruction, Bits a, Bits b) {
  const std::string& predicate = instruction.words[0];
  const Type type = instruction.operands[0]->type;
  if (a == b) return predicate == "eq" || predicate.ends_with("le");
  if (predicate.starts_with('s')) return sign_extended(a, type) < sign_extended(b, type);
  return predicate.starts_with('u') ? a < b : predicate == "ne";
}

class Machine {
 public:
  Machine(const Function& function, std::span<const Bits> arguments) : function_(function) {
    if (arguments.size() != function.parameters.size()) {
      throw std::invalid_argument("the function takes " +
                                  std::to_string(function.parameters.size()) + " arguments");
    }
    auto argument = arguments.begin();
    for (const Instruction& parameter : function.parameters) {
      values_[&parameter] = truncated(*argument++, parameter.type);
    }
    for (const Block& block : function.blocks) blocks_[block.name] = &block;
    for (std::size_t i = 0; i < memory_.size(); ++i) memory_[i] = i;
  }

  std::string run(int fuel) {
    const Block *previous = nullptr, *block = &function_.blocks.front();
    for (; block != nullptr && fuel > 0; --fuel) {
      const Block* next = run_block(*block, previous);
      previous = block;
      block = next;
    }
    log_ += block != nullptr ? "out of fuel\nmemory " : "memory ";
    for (const std::uint8_t byte : memory_) {
      for (const int digit : {byte / 16, byte % 16}) log_ += "0123456789abcdef"[digit];
    }
    return log_ + "\n";
  }

 private:
  Bits operand(const Instruction& instruction, std::size_t position) const {
    const Instruction* value = instruction.operands[position];
    return value->opcode == Opcode::constant ? value->bits : values_.at(value);
  }

  const Block* run_block(const Block& block, const Block* previous) {
    // All the phis read before any of them changes.
    std::vector<std::pair<const Instruction*, Bits>> arrivals;
    auto next = block.code.begin();
    for (; next->opcode == Opcode::phi; ++next) {
      const auto source = std::find(next->words.begin(), next->words.end(), previous->name);
      arrivals.emplace_back(&*next, operand(*next, source - next->words.begin()));
    }
    for (const auto& [phi, bits] : arrivals) values_[phi] = bits;
    for (; &*next != &block.code.back(); ++next) {
      const Bits bits = truncated(execute(*next), next->type);
      values_[&*next] = bits;
    }
    if (next->opcode == Opcode::jump) return blocks_.at(next->words[0]);
    if (next->opcode == Opcode::branch) return blocks_.at(next->words[1 - operand(*next, 0)]);
    const std::int64_t result = sign_extended(operand(*next, 0), next->operands[0]->type);
    log_ += "return " + std::to_string(result) + "\n";
    return nullptr;
  }

  Bits execute(const Instruction& instruction) {
    const std::size_t count = instruction.operands.size();
    const Bits a = count > 0 ? operand(instruction, 0) : 0;
    const Bits b = count > 1 ? operand(instruction, 1) : 0;
    // clang-format off
    switch (instruction.opcode) {
      case Opcode::add:
      case Opcode::offset:  return a + b;
      case Opcode::sub:     return a - b;
      case Opcode::mul:     return a * b;
      case Opcode::udiv:    return b == 0 ? 0 : a / b;
      case Opcode::urem:    return b == 0 ? a : a % b;
      case Opcode::shl:     return a << b % width(instruction.type);
      case Opcode::lshr:    return a >> b % width(instruction.type);
      case Opcode::bit_and: return a & b;
      case Opcode::bit_or:  return a | b;
      case Opcode::bit_xor: return a ^ b;
      case Opcode::cmp:     return compare(instruction, a, b);
      case Opcode::select:  return a != 0 ? b : operand(instruction, 2);
      case Opcode::convert: return a;
      case Opcode::load:    return load(a, instruction.type);
      case Opcode::store:   return store(a, b, instruction.operands[1]->type);
      default:              return instruction.words[0] == "put" ? store(a, b, instruction.type)
                                                                 : call(instruction);
    }
    // clang-format on
  }

  // The lowest byte comes first.
  Bits load(Bits address, Type type) const {
    Bits bits = 0;
    for (unsigned i = 0; i < width(type) / 8; ++i) {
      bits |= Bits{memory_[(address + i) % memory_.size()]} << 8 * i;
    }
    return bits;
  }

  Bits store(Bits address, Bits bits, Type type) {
    for (unsigned i = 0; i < width(type) / 8; ++i) {
      memory_[(address + i) % memory_.size()] = bits >> 8 * i;
    }
    return bits;
  }

  // An unknown function reads and changes all of the memory, so anything that moves past it shows.
  Bits call(const Instruction& instruction) {
    log_ += "call " + instruction.words[0];
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      log_ += " " + std::to_string(operand(instruction, i));
    }
    log_ += "\n";
    Bits digest = 0;
    for (std::uint8_t& byte : memory_) digest = 31 * digest + byte++;
    return digest;
  }

  const Function& function_;
  std::unordered_map<std::string_view, const Block*> blocks_;
  std::unordered_map<const Instruction*, Bits> values_;
  std::array<std::uint8_t, 64> memory_{};
  std::string log_;
};

}  // namespace

std::string run(const Function& function, std::span<const std::uint64_t> arguments, int fuel) {
  return Machine(function, arguments).run(fuel);
}

}  // namespace ssa
