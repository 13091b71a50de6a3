#include "syntax/tokens.hpp"

#include <algorithm>
#include <utility>

#include "syntax/unexpected.hpp"

namespace graft::syntax {
namespace {

std::pair<Token::Kind, std::size_t> token_at(std::string_view text, std::size_t start) {
  const char first = text[start];
  if (first == '#') {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    return {Token::Kind::comment, text.find_last_not_of(" \t\r", end - 1) + 1};
  }
  if (first == '"' || first == '\'') {
    std::size_t at = start + 1;
    while (at < text.size() && text[at] != first && text[at] != '\n')
      at += text[at] == '\\' ? 2 : 1;
    return {Token::Kind::string, at < text.size() && text[at] == first ? at + 1 : at};
  }
  if (const std::size_t end = end_of_word(text, start); end > start)
    return {Token::Kind::word, end};
  return {Token::Kind::sign, start + (text.substr(start, 2) == "->" ? 2 : 1)};
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  std::uint32_t line_breaks = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (static_cast<unsigned char>(text[at]) <= ' ') {
      line_breaks += text[at++] == '\n' ? 1 : 0;
      continue;
    }
    const auto [kind, end] = token_at(text, at);
    tokens.push_back({kind, text.substr(at, end - at), static_cast<std::uint32_t>(at),
                      std::exchange(line_breaks, 0)});
    at = end;
  }
  return tokens;
}

}  // namespace graft::syntax
