#include "syntax/unexpected.hpp"

#include <algorithm>
#include <string>

#include <fmt/format.h>
#include <tao/pegtl/memory_input.hpp>
#include <tao/pegtl/utf8.hpp>

#include "base/text.hpp"

namespace graft::syntax {
namespace {

struct Advice {
  std::string_view found, label;
};

// What people write out of habit from other languages.
constexpr Advice advice[] = {
    {"&&", "write 'and'"},
    {"||", "write 'or', or '|' between patterns"},
    {"!", "write 'not'"},
    {"//", "a comment starts with '#'"},
    {"/*", "a comment starts with '#'"},
    {"is", "expressions have no 'is'; compare with '=='"},
    {"if", "a choice is written 'if c { a } else { b }'"},
    {"elif", "write 'else if'"},
    {"def", "a function starts with 'fn'"},
    {"import", "write 'use' for a pack's definitions, or 'include' for its rules too"},
    {"with", "'with' goes inside parentheses: (P with k = 1)"},
    {"=", "to compare, write '=='"},
    {"=>", "a rule's result follows the word 'rewrite'"},
};

SyntaxError foreign_character(std::string_view text, std::uint32_t place) {
  tao::pegtl::memory_input<> input(text.data() + place, text.size() - place, "");
  const auto [code, size] = tao::pegtl::internal::peek_utf8::peek(input);
  const std::uint32_t end = place + std::max<std::uint32_t>(size, 1);
  if (size == 0) return {place, end, "this is not valid UTF-8", "save the file as UTF-8"};
  if (code >= 0x2018 && code <= 0x201F) {
    return {place, end, "curly quotes cannot delimit a string", "use the straight quote \""};
  }
  if (code == 0xA0 || code == 0x2007 || code == 0x202F) {
    return {place, end, "this is a no-break space", "use an ordinary space"};
  }
  const bool is_dash = code == 0x2212 || (code >= 0x2010 && code <= 0x2015);
  return {place, end,
          fmt::format("the character U+{:04X} can stand only in a comment or a string",
                      static_cast<std::uint32_t>(code)),
          is_dash ? "use the ASCII '-'" : "names and signs are ASCII"};
}

std::size_t end_of_token(std::string_view text, std::size_t at) {
  for (const std::string_view sign :
       {"&&", "||", "//", "/*", "**", "==", "!=", "<=", ">=", "->", "=>"}) {
    if (text.substr(at).starts_with(sign)) return at + sign.size();
  }
  return std::max(at + 1, end_of_word(text, at));
}

}  // namespace

std::size_t end_of_word(std::string_view text, std::size_t at) {
  const auto in_word = [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  return std::find_if_not(text.begin() + at, text.end(), in_word) - text.begin();
}

SyntaxError unexpected_text(std::string_view text, std::uint32_t place, std::uint32_t token_end,
                            std::string_view expected) {
  const auto instead = [&](std::string_view found) {
    return fmt::format("expected {}, found {}", expected, found);
  };
  if (place == text.size()) return {token_end, token_end, instead("the end of the text"), {}};
  const char first = text[place];
  if (static_cast<unsigned char>(first) >= 0x80) return foreign_character(text, place);
  if (first == '\n' || first == '\r') return {place, place, instead("the end of the line"), {}};
  if (first == '"' || first == '\'') return {place, place + 1, instead("a string"), {}};

  constexpr std::size_t longest_shown = 40;
  const auto end = static_cast<std::uint32_t>(end_of_token(text, place));
  const std::string_view found = text.substr(place, end - place);
  SyntaxError error{
      place, end, instead('\'' + printable(found.substr(0, longest_shown)) + '\''), {}};
  for (const Advice& entry : advice) {
    if (entry.found == found) error.label = entry.label;
  }
  const bool follows_value =
      token_end > 0 && token_end < place && end_of_word(text, token_end - 1) == token_end;
  if ((first == '(' || first == '[') && follows_value) {
    error.label = fmt::format("remove the space before '{}'", first);
  }
  return error;
}

}  // namespace graft::syntax
