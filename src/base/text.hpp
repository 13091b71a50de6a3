// Users' text in graft's output.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace graft {

/// `text` with control characters and bytes that are not UTF-8 written as escapes.
std::string printable(std::string_view text);

/// "1 node", "2 nodes".
std::string counted(std::size_t count, std::string_view noun);

/// The length of the byte-order mark that `text` starts with, or 0.
constexpr std::size_t byte_order_mark_size(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return text.starts_with(mark) ? mark.size() : 0;
}

/// Whether `text` matches a shell pattern, in which `*` matches slashes too, or equals it.
bool matches_glob(std::string_view text, std::string_view glob);

/// The candidate that `word` is most likely a misspelling of.
std::optional<std::string_view> closest(std::string_view word,
                                        std::span<const std::string_view> candidates);

}  // namespace graft
