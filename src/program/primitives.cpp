#include "program/primitives.hpp"

#include "program/program.hpp"

namespace graft {

std::string conventional_name(Primitive primitive) {
  std::string name;
  bool starts_word = true;
  for (const char c : primitive_signatures[static_cast<std::size_t>(primitive)].name) {
    if (c != '_') name += starts_word ? static_cast<char>(c - 'a' + 'A') : c;
    starts_word = c == '_';
  }
  return name;
}

Lowering find_lowering(const Program& program, Primitive primitive) {
  for (const Lowering& lowering : program.lowerings) {
    if (lowering.primitive == primitive) return lowering;
  }
  return {primitive, program.find_operator({}, conventional_name(primitive)).value_or(no_index)};
}

}  // namespace graft
