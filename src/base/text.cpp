#include "base/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include <fmt/format.h>
#include <utf8proc.h>

#include "base/characters.hpp"

namespace graft {
namespace {

// Besides the C0 and C1 controls, these break lines or reorder the text around them.
bool is_control(utf8proc_int32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string escape(utf8proc_int32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  return code < 0x80 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

// Insertions, deletions, substitutions and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t substitution = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, substitution});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

Shown show_character(std::string_view text, std::string& out) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                       static_cast<utf8proc_ssize_t>(text.size()), &code);
  const std::size_t bytes = length > 0 ? static_cast<std::size_t>(length) : 1;
  if (length > 0 && !is_control(code)) {
    out += text.substr(0, bytes);
    return {bytes, static_cast<std::size_t>(utf8proc_charwidth(code))};
  }
  const std::string escaped =
      length > 0 ? escape(code) : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
  out += escaped;
  return {bytes, escaped.size()};
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('h') ? "es" : "s");
}

bool matches_glob(std::string_view text, std::string_view glob) {
  return text == glob || fnmatch(std::string(glob).c_str(), std::string(text).c_str(), 0) == 0;
}

std::string printable(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) text.remove_prefix(show_character(text, out).bytes);
  return out;
}

std::optional<std::string_view> closest(std::string_view word,
                                        std::span<const std::string_view> candidates) {
  // The distance takes quadratic time, and nobody misspells a word this long.
  constexpr std::size_t longest_word = 100;
  if (word.size() > longest_word) return std::nullopt;

  const std::string lower = lower_case(word);
  std::optional<std::string_view> best;
  std::size_t to_beat = (word.size() + 1) / 3 + 1;
  for (const std::string_view candidate : candidates) {
    const auto [shorter, longer] = std::minmax({word.size(), candidate.size()});
    if (longer - shorter >= to_beat || candidate == word) continue;
    const std::size_t distance = edit_distance(lower, lower_case(candidate));
    if (distance < to_beat) {
      best = candidate;
      to_beat = distance;
    }
  }
  return best;
}

}  // namespace graft
