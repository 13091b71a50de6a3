#include "sema/locator.hpp"

#include <algorithm>

namespace graft::sema {
namespace {

// Far more than a report shows on either side of a range.
constexpr std::size_t stride = 4096;

// A text must not start inside a line break, or with what would pass for a byte-order mark.
std::size_t possible_start(std::string_view text, std::size_t at) {
  return text[at - 1] == '\r' || text[at] == '\xef' ? at + 1 : at;
}

}  // namespace

void Locator::count_from(const Milestone& start, std::uint32_t& line, std::uint32_t& column) {
  if (line == 1) column += start.column - 1;
  line += start.line - 1;
}

// At least one stride before `offset`, or else the start.
Locator::Milestone Locator::milestone_before(std::uint32_t source, std::string_view text,
                                             std::size_t offset) {
  const std::size_t index = std::max<std::size_t>(std::min(offset, text.size()) / stride, 1) - 1;
  std::vector<Milestone>& known = milestones_.try_emplace(source, 1).first->second;
  while (known.size() <= index) {
    const Milestone last = known.back();
    const std::size_t next = possible_start(text, known.size() * stride),
                      length = next - last.offset;
    Location end = graft::locate({}, text.substr(last.offset, length), length, length);
    count_from(last, end.line, end.column);
    known.push_back({next, end.line, end.column});
  }
  return known[index];
}

Location Locator::locate(const Program& program, SourceRange range) {
  if (range.source == no_index) return {};
  const Source& source = program.sources[range.source];
  const std::string_view text = program[source.text];
  const Milestone start = milestone_before(range.source, text, range.begin);
  const std::size_t begin = range.begin - start.offset,
                    end = std::max(range.begin, range.end) - start.offset;
  Location location =
      graft::locate(program[source.name], text.substr(start.offset, end + stride), begin, end);
  count_from(start, location.line, location.column);
  count_from(start, location.end_line, location.end_column);
  return location;
}

}  // namespace graft::sema
