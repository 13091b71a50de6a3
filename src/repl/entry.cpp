#include "repl/entry.hpp"

#include <algorithm>
#include <initializer_list>

#include "syntax/tokens.hpp"

namespace graft::repl {
namespace {

constexpr std::string_view spaces = " \t\r\n";

// Without comments, and with only the quotes of strings.
std::string code_of(std::string_view entry) {
  std::string code;
  std::size_t end = 0;
  for (const syntax::Token& token : syntax::tokenize(entry)) {
    using enum syntax::Token::Kind;
    if (token.begin > end) code += ' ';
    if (token.kind != comment) code += token.kind == string ? "\"\"" : token.text;
    end = token.begin + token.text.size();
  }
  return code;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::string_view without_annotations(std::string_view code) {
  while (code.starts_with('@')) {
    std::size_t end = std::min(code.find_first_of(" \t\r\n("), code.size() - 1);
    if (code[end] == '(') end = std::min(code.find(')'), code.size() - 1);
    code = trimmed(code.substr(end + 1));
  }
  return code;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(spaces));
  text = trimmed(text.substr(word.size()));
  return word;
}

bool is_command(std::string_view line) { return trimmed(line).starts_with(':'); }

bool is_blank(std::string_view entry) { return trimmed(code_of(entry)).empty(); }

bool is_unfinished(std::string_view entry) {
  if (is_command(entry) && !trimmed(entry).starts_with(":eval")) return false;
  const std::string whole = code_of(entry);
  const std::string_view code = trimmed(whole);
  int open = 0;
  for (const char c : code) {
    if (c == '(' || c == '[' || c == '{') ++open;
    if ((c == ')' || c == ']' || c == '}') && --open < 0) return false;
  }
  if (code.empty()) return false;
  return open > 0 || std::string_view("=|,+-*/@").find(code.back()) != code.npos ||
         without_annotations(code).empty();
}

std::optional<std::string> declared_in(std::string_view entry) {
  const std::string code = code_of(entry);
  std::string_view rest = without_annotations(trimmed(code));
  std::string_view kind = take_word(rest);
  while (is_among(kind, {"extern", "commutative", "broadcasting", "random", "constant", "expanding",
                         "front_axes", "function", "reads", "writes"})) {
    kind = take_word(rest);
  }
  if (!is_among(kind, {"rule", "pattern", "fn", "op", "param", "stage", "use", "include", "enable",
                       "define", "test", "trait"})) {
    return std::nullopt;
  }
  // These words are also fine names in a pattern, as in `param + x`.
  const std::string_view name = rest.substr(0, rest.find_first_of(" \t\r\n({=+-*/|@:?"));
  if (name.empty() || name == "where") return std::nullopt;
  const bool is_quoted = name.find_first_of("\"'") != name.npos;
  std::string_view line = trimmed(entry);
  if (kind == "test") {
    line.remove_prefix(line.find("test"));
    take_word(line);
    return "test " + std::string(line.substr(0, line.find(line.front(), 1) + 1));
  }
  return is_quoted ? std::string(trimmed(line.substr(0, line.find_first_of("({\n"))))
                   : std::string(kind) + ' ' + std::string(name);
}

}  // namespace graft::repl
