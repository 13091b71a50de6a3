// Phrases and quoting that all the reports share.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <graft/graph.hpp>

#include "base/text.hpp"

namespace graft {

/// In backticks, and safe for a terminal.
std::string ticked(std::string_view name);
/// "com.microsoft.Gelu".
std::string full_name(OpName op);
/// "a, b or c".
std::string listed(std::span<const std::string> items, std::string_view conjunction);
/// "did you mean `a` or `b`?", from misspellings and from names that contain `word`; or nothing.
std::string near_names(std::string_view word, std::span<const std::string_view> names);

/// With its quotes. NUL, and each byte that is not UTF-8, becomes NUL and two hex digits.
void append_json_string(std::string& out, std::string_view text);
std::string json_string(std::string_view text);
/// `write` gives the JSON of one item.
template <class Items, class Write>
std::string json_list(const Items& items, Write write) {
  std::string out = "[";
  for (const auto& item : items) out += (out.size() > 1 ? ", " : "") + write(item);
  return out + ']';
}
/// The bytes that a parsed string from `append_json_string` stands for.
std::string json_bytes(std::string_view parsed);

}  // namespace graft
