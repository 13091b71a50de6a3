#include "explain/code_map.hpp"

#include <algorithm>

namespace graft {

// Only forward: the end of an `each` loop counts as going on to what follows the loop.
template <class Visit>
void CodeMap::for_successors(std::uint32_t at, Visit visit) const {
  const Instruction& in = program_.code[at];
  const auto go_to = [&](std::uint32_t target) {
    if (target > at && target < code_.first + code_.count) visit(target);
  };
  switch (in.opcode) {
    case Opcode::jump:
      return go_to(in.c > at ? in.c : at + 1);
    case Opcode::dispatch:
      for (const DispatchCase& entry : program_.cases.subspan(in.c, in.d)) go_to(entry.target);
      return;
    case Opcode::attempt:
    case Opcode::call:
    case Opcode::choice:
    case Opcode::jump_if_none:
    case Opcode::each:
      go_to(in.c);
      [[fallthrough]];
    default:
      go_to(at + 1);
  }
}

CodeMap::CodeMap(const Program& program, const Rule& rule)
    : program_(program), code_(rule.code), depths_(rule.code.count) {
  for (std::uint32_t at = code_.first; at < code_.first + code_.count; ++at) {
    for_successors(at, [&](std::uint32_t next) {
      depths_[next - code_.first] = std::max(depth(next), depth(at) + 1);
    });
  }
}

bool CodeMap::leads_to(std::uint32_t from, std::uint32_t to) {
  if (from >= to) return from == to;
  std::vector<bool>& reaches = ancestors_[to];
  if (reaches.empty()) {
    reaches.resize(code_.count);
    reaches[to - code_.first] = true;
    for (std::uint32_t at = to; at-- > code_.first;) {
      for_successors(at, [&](std::uint32_t next) {
        if (reaches[next - code_.first]) reaches[at - code_.first] = true;
      });
    }
  }
  return reaches[from - code_.first];
}

std::uint32_t CodeMap::parting(std::uint32_t at, std::uint32_t other) {
  if (leads_to(at, other)) return no_index;
  for (std::uint32_t start = code_.first; start <= other; ++start) {
    const bool is_choice = program_.code[start].opcode == Opcode::choice;
    if (!is_choice && leads_to(start, other) && !leads_to(start, at)) return start;
  }
  return no_index;
}

std::string source_text(const Program& program, SourceRange range) {
  constexpr std::size_t longest = 70;
  if (range.source == no_index) return {};
  std::string line;
  for (const char c :
       program[program.sources[range.source].text].substr(range.begin, range.end - range.begin)) {
    const bool is_space = static_cast<unsigned char>(c) <= ' ';
    const bool starts_character = (static_cast<unsigned char>(c) & 0xc0) != 0x80;
    if (line.size() >= longest && starts_character) return line + "…";
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : c;
  }
  return line;
}

}  // namespace graft
