// How the instructions of one rule follow one another.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "program/program.hpp"

namespace graft {

class CodeMap {
 public:
  CodeMap(const Program& program, const Rule& rule);

  /// The longest run of instructions before `at`, so that what follows alternatives is deeper than
  /// any of them.
  std::uint32_t depth(std::uint32_t at) const { return depths_[at - code_.first]; }
  /// Whether a match can go on from `from` to `to`, which may be the same.
  bool leads_to(std::uint32_t from, std::uint32_t to);
  /// The first instruction of the alternative that `other` lies in and `at` does not, or no_index.
  std::uint32_t parting(std::uint32_t at, std::uint32_t other);

 private:
  template <class Visit>
  void for_successors(std::uint32_t at, Visit visit) const;

  const Program& program_;
  Slice code_;
  std::vector<std::uint32_t> depths_;
  std::map<std::uint32_t, std::vector<bool>> ancestors_;
};

inline bool covers(SourceRange outer, SourceRange inner) {
  return outer.source == inner.source && outer.begin <= inner.begin && inner.end <= outer.end;
}

/// The text of a range on one line, shortened if it is long.
std::string source_text(const Program& program, SourceRange range);

}  // namespace graft
