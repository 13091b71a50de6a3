#include <algorithm>

#include <graft/diagnostic.hpp>

#include "base/text.hpp"

namespace graft {
namespace {

constexpr std::string_view ellipsis = "…";
constexpr std::size_t longest_whole_line = 200;
constexpr std::size_t context_bytes = 40;  // kept on each side of a cut
constexpr std::uint32_t leading_lines = 4;

bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }
bool is_line_break(char c) { return c == '\n' || c == '\r'; }

std::uint32_t count_characters(std::string_view text) {
  return static_cast<std::uint32_t>(
      std::count_if(text.begin(), text.end(), [](char c) { return !is_continuation(c); }));
}

// CRLF is one break.
std::uint32_t count_line_breaks(std::string_view text) {
  std::uint32_t count = 0;
  for (auto at = text.find('\n'); at != text.npos; at = text.find('\n', at + 1)) ++count;
  for (auto at = text.find('\r'); at != text.npos; at = text.find('\r', at + 1)) {
    if (text.substr(at + 1, 1) != "\n") ++count;
  }
  return count;
}

std::size_t line_start(std::string_view text, std::size_t at) {
  while (at > 0 && !is_line_break(text[at - 1])) --at;
  return at;
}

std::size_t line_end(std::string_view text, std::size_t at) {
  const std::string_view line = text.substr(0, text.find('\n', at));
  return std::min(line.find('\r', at), line.size());
}

std::size_t character_start(std::string_view text, std::size_t at) {
  for (int step = 0; step < 3 && at > 0 && at < text.size() && is_continuation(text[at]); ++step) {
    --at;
  }
  return at;
}

// Appends `text`, cut to `head` bytes at its start and `tail` at its end.
void append_cut(std::string& out, std::string_view text, std::size_t head, std::size_t tail) {
  if (text.size() <= head + tail + ellipsis.size()) {
    out += text;
    return;
  }
  out += text.substr(0, character_start(text, head));
  out += ellipsis;
  out += text.substr(character_start(text, text.size() - tail));
}

// Appends the line that starts at `start`, and notes where the range's ends fall in the excerpt.
void append_line(Location& location, std::string_view text, std::size_t start, std::size_t begin,
                 std::size_t end) {
  const std::size_t stop = line_end(text, start);
  const std::size_t from = std::clamp(begin, start, stop), to = std::clamp(end, start, stop);
  const std::size_t kept = stop - start > longest_whole_line ? context_bytes : longest_whole_line;
  std::string& excerpt = location.excerpt;
  append_cut(excerpt, text.substr(start, from - start), 0, kept);
  if (from == begin) location.excerpt_begin = static_cast<std::uint32_t>(excerpt.size());
  append_cut(excerpt, text.substr(from, to - from), kept, kept);
  if (to == end) location.excerpt_end = static_cast<std::uint32_t>(excerpt.size());
  append_cut(excerpt, text.substr(to, stop - to), kept, 0);
}

}  // namespace

Location locate(std::string_view file, std::string_view text, std::size_t begin, std::size_t end) {
  const std::size_t mark = byte_order_mark_size(text);
  text.remove_prefix(mark);
  begin -= std::min(begin, mark);
  end -= std::min(end, mark);
  begin = std::min(begin, text.size());
  end = std::clamp(end, begin, text.size());
  if (begin > 0 && text.substr(begin - 1, 2) == "\r\n") end = --begin;
  while (end > begin && is_line_break(text[end - 1])) --end;

  const std::size_t first = line_start(text, begin), last = line_start(text, end);
  Location location;
  location.file = file;
  location.line = 1 + count_line_breaks(text.substr(0, first));
  location.column = 1 + count_characters(text.substr(first, begin - first));
  location.end_line = location.line + count_line_breaks(text.substr(first, last - first));
  location.end_column = 1 + count_characters(text.substr(last, end - last));

  std::size_t start = first;
  for (std::uint32_t shown = 0; start < last && shown < leading_lines; ++shown) {
    append_line(location, text, start, begin, end);
    location.excerpt += '\n';
    start = line_end(text, start);
    start += text.substr(start, 2) == "\r\n" ? 2 : 1;
  }
  append_line(location, text, last, begin, end);
  return location;
}

}  // namespace graft
