// The tokens of any text, finished or not. The parser needs none; layout and completion do.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace graft::syntax {

struct Token {
  /// A word is a run of letters, digits and `_`. A sign is one character, or `->`.
  enum class Kind : std::uint8_t { word, string, sign, comment };
  Kind kind = Kind::sign;
  std::string_view text;
  std::uint32_t begin = 0;
  std::uint32_t line_breaks = 0;  // between the token before it and this one
};

/// A string that is not closed ends with its line.
std::vector<Token> tokenize(std::string_view text);

}  // namespace graft::syntax
