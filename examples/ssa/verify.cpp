// What makes a function valid, and how it becomes valid again after it has lost edges.
#include <algorithm>
#include <set>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

#include "ir.hpp"

namespace ssa {
namespace {

using Names = std::set<std::string_view>;

void require(bool holds, std::string_view subject, std::string_view complaint) {
  if (!holds) throw std::invalid_argument(std::string(subject) + " " + std::string(complaint));
}

bool is_terminator(const Instruction& instruction) { return instruction.opcode >= Opcode::jump; }

bool is_well_typed(const Instruction& instruction) {
  using enum Type;
  const Type type = instruction.type;
  const std::vector<std::string>& words = instruction.words;
  std::vector<Type> given;
  for (const Instruction* operand : instruction.operands) given.push_back(operand->type);
  const auto takes = [&](const std::vector<Type>& types, std::size_t word_count = 0) {
    return given == types && words.size() == word_count;
  };
  const auto is_bits = [](Type some) { return some != none && some != ptr; };
  const Type last = given.empty() ? none : given.back();
  switch (instruction.opcode) {
    case Opcode::bit_and:
    case Opcode::bit_or:
    case Opcode::bit_xor:
      return takes({type, type}) && is_bits(type);
    case Opcode::cmp:
      return takes({last, last}, 1) && (last == i32 || last == i64) && type == boolean &&
             Names{"eq", "ne", "slt", "sle", "ult", "ule"}.contains(words[0]);
    case Opcode::select:
      return takes({boolean, type, type});
    case Opcode::convert:
      return takes({last}) && is_bits(last) && (type == i32 || type == i64);
    case Opcode::offset:
      return takes({ptr, i64}) && type == ptr;
    case Opcode::load:
      return takes({ptr}) && type != none && type != boolean;
    case Opcode::store:
      return takes({ptr, last}) && type == none && last != boolean;
    case Opcode::call:
      return words.size() == 1 && type != none &&
             (words[0] != "put" || (takes({ptr, type}, 1) && type != boolean));
    case Opcode::phi:
      return takes(std::vector(given.size(), type), given.size()) && !given.empty();
    case Opcode::jump:
      return takes({}, 1) && type == none;
    case Opcode::branch:
      return takes({boolean}, 2) && type == none;
    case Opcode::ret:
      return takes({last}) && type == none;
    default:
      return takes({type, type}) && (type == i32 || type == i64);
  }
}

/// The predecessors of each block that the entry reaches.
std::unordered_map<std::string_view, Names> predecessors(const Function& function) {
  std::unordered_map<std::string_view, const Block*> blocks;
  for (const Block& block : function.blocks) {
    require(blocks.emplace(block.name, &block).second, block.name, "labels two blocks");
    require(!block.code.empty() && is_terminator(block.code.back()), block.name,
            "must end in Jump, Branch or Return");
  }
  std::unordered_map<std::string_view, Names> found{{function.blocks.front().name, {}}};
  for (std::vector pending{&function.blocks.front()}; !pending.empty();) {
    const Block* block = pending.back();
    pending.pop_back();
    for (const std::string& name : block->successors()) {
      require(blocks.contains(name), name, "labels no block");
      const Block* next = blocks[name];
      if (!found.contains(name)) pending.push_back(next);
      found[next->name].insert(block->name);
    }
  }
  return found;
}

}  // namespace

void verify(const Function& function) {
  require(!function.blocks.empty(), "the function", "has no block");
  const auto before = predecessors(function);
  const std::string_view entry = function.blocks.front().name;
  require(before.at(entry).empty(), entry, "is the entry, so nothing may lead to it");

  std::unordered_map<const Instruction*, std::string_view> homes;
  std::unordered_map<const Instruction*, std::vector<std::string_view>> needs;
  for (const Block& block : function.blocks) {
    require(before.contains(block.name), block.name, "cannot be reached");
    bool is_at_start = true;
    for (const Instruction& instruction : block.code) {
      const std::string subject =
          std::string(opcode_names[static_cast<int>(instruction.opcode)]) + " in " + block.name;
      const bool is_phi = instruction.opcode == Opcode::phi;
      is_at_start = is_at_start && is_phi;
      require(is_well_typed(instruction), subject, "has the wrong operands or type");
      require(is_phi == is_at_start &&
                  is_terminator(instruction) == (&instruction == &block.code.back()),
              subject, "is out of place");
      const std::vector<std::string>& words = instruction.words;
      const Names& sources = before.at(block.name);
      require(!is_phi ||
                  std::is_permutation(words.begin(), words.end(), sources.begin(), sources.end()),
              subject, "must take one value from each predecessor");
      for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
        const Instruction* operand = instruction.operands[i];
        if (operand->opcode >= Opcode::parameter) continue;
        if (is_phi) {
          needs[operand].push_back(words[i]);
        } else if (!homes.contains(operand) || homes[operand] != block.name) {
          require(!sources.empty(), operand->name, "does not dominate a use");
          needs[operand].insert(needs[operand].end(), sources.begin(), sources.end());
        }
      }
      homes[&instruction] = block.name;
    }
  }

  // A value is needed at the end of these blocks. No path back from there may miss its own block.
  for (auto& [value, pending] : needs) {
    require(homes.contains(value), "an operand", "is in no block");
    for (std::unordered_set seen{homes[value]}; !pending.empty();) {
      const std::string_view block = pending.back();
      pending.pop_back();
      if (!seen.insert(block).second) continue;
      require(block != entry, value->name, "does not dominate a use");
      pending.insert(pending.end(), before.at(block).begin(), before.at(block).end());
    }
  }
}

void prune(Function& function) {
  const auto before = predecessors(function);
  function.blocks.remove_if([&](const Block& block) { return !before.contains(block.name); });
  for (Block& block : function.blocks) {
    for (auto phi = block.code.begin(); phi->opcode == Opcode::phi; ++phi) {
      for (std::ptrdiff_t i = std::ssize(phi->words) - 1; i >= 0; --i) {
        if (before.at(block.name).contains(phi->words[i])) continue;
        phi->words.erase(phi->words.begin() + i);
        phi->operands.erase(phi->operands.begin() + i);
      }
    }
  }
}

}  // namespace ssa
