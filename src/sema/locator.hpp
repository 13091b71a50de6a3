// Lines and columns for many reports, without reading a long file from its start for each.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "program/program.hpp"

namespace graft::sema {

class Locator {
 public:
  /// The same as `program.locate(range)`.
  Location locate(const Program& program, SourceRange range);

 private:
  struct Milestone {
    std::size_t offset = 0;
    std::uint32_t line = 1, column = 1;
  };
  Milestone milestone_before(std::uint32_t source, std::string_view text, std::size_t offset);
  static void count_from(const Milestone& start, std::uint32_t& line, std::uint32_t& column);

  std::map<std::uint32_t, std::vector<Milestone>> milestones_;  // by source
};

}  // namespace graft::sema
