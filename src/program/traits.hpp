// Traits that only some hosts know, and so are found by name.
#pragma once

#include <string_view>

#include "program/program.hpp"

namespace graft {

inline bool has_trait(const Program& program, const OperatorDeclaration& op,
                      std::string_view name) {
  for (std::size_t i = 0; i < program.traits.size(); ++i) {
    if (program[program.traits[i]] == name) return (op.traits >> (trait_names.size() + i) & 1) != 0;
  }
  return false;
}

}  // namespace graft
