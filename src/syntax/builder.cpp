#include "syntax/builder.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "syntax/unexpected.hpp"

namespace graft::syntax {
namespace {

std::size_t end_of_line(std::string_view text, std::size_t at) {
  return std::min(text.find('\n', at), text.size());
}

}  // namespace

// A quote that is never closed counts as one character, so that the braces after it still count.
std::size_t Builder::end_of_string(std::size_t start) {
  const std::string_view text = tree_.text;
  std::size_t& unclosed_until = unclosed_until_[text[start] == '"' ? 0 : 1];
  if (start < unclosed_until) return start + 1;
  std::size_t at = start + 1;
  for (; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == text[start]) return at + 1;
    if (text[at] == '\\') ++at;
  }
  unclosed_until = at;
  return start + 1;
}

void Builder::reduce(Kind kind, std::size_t height, const char* begin) {
  Node node{kind, 0, offset(begin), offset(std::max(begin, token_end)), {}};
  node.children = {static_cast<std::uint32_t>(tree_.nodes.size()),
                   static_cast<std::uint32_t>(stack_.size() - height)};
  for (std::size_t i = height; i < stack_.size(); ++i) {
    node.chain = std::max(node.chain, stack_[i].chain);
    tree_.nodes.push_back(stack_[i]);
  }
  stack_.resize(height);
  stack_.push_back(node);
}

void Builder::extend(Kind kind, std::size_t height) {
  const std::uint32_t link = stack_[height - 1].end;
  reduce(kind, height - 1, tree_.text.data() + stack_[height - 1].begin);
  if (++stack_.back().chain <= limits::chain_length) return;
  throw SyntaxError{link, stack_.back().end,
                    fmt::format("more than {} operators are chained", limits::chain_length),
                    "name a part of it with 'let' or 'where … is'"};
}

void Builder::finish() {
  if (stack_.size() != 1 || stack_.back().kind != Kind::file) stack_.assign(1, Node{});
  tree_.nodes.push_back(stack_.back());
}

SyntaxError Builder::unexpected(const char* place, std::string_view expected, bool is_token) const {
  return unexpected_text(tree_.text, offset(place), offset(std::min(place, token_end)),
                         is_token ? fmt::format("'{}'", expected) : std::string(expected));
}

SyntaxError Builder::too_deep(const char* place) const {
  const auto size = static_cast<std::uint32_t>(tree_.text.size());
  return {offset(place),
          std::min(offset(place) + 1, size),
          fmt::format("this is nested more than {} levels deep", limits::syntax_nesting),
          {}};
}

void Builder::report(SyntaxError error) {
  if (!tree_.errors.empty() && tree_.errors.back().begin == error.begin) return;
  tree_.errors.push_back(std::move(error));
}

const char* Builder::recover(SyntaxError error, const char* begin, std::size_t height,
                             bool in_stage, bool (*starts_declaration)(std::string_view)) {
  const std::string_view text = tree_.text;
  const std::size_t place = error.begin, start = offset(begin);
  // After an error the braces may be out of step, which is no error of its own.
  if (tree_.errors.empty() || *begin != '}') report(std::move(error));

  // The name is kept, so that its uses are not reported as unknown.
  const auto named = std::find_if(stack_.begin() + height, stack_.end(), [](const Node& node) {
    return node.kind == Kind::name || node.kind == Kind::path;
  });
  const bool has_name = named != stack_.end();
  if (has_name) stack_[height] = *named;
  stack_.resize(height + (has_name ? 1 : 0));
  reduce(Kind::broken, height, begin);
  if (tree_.errors.size() > limits::reported_errors) return text.data() + text.size();

  int braces = 0;
  bool starts_line = false;
  std::size_t at = start;
  while (at < text.size()) {
    const char c = text[at];
    if (c == '\n') starts_line = true;
    if (static_cast<unsigned char>(c) <= ' ' || c == '#') {
      at = c == '#' ? end_of_line(text, at) : at + 1;
      continue;
    }
    const bool may_start = c == '@' || (c >= 'a' && c <= 'z');
    const bool may_resume =
        may_start && at > start && (starts_line || (braces <= 0 && at >= place));
    const bool follows_promote = text.substr(start).starts_with("@promote") && at < place;
    if (may_resume && !follows_promote && starts_declaration(text.substr(at))) break;
    if (c == '}' && braces == 0 && in_stage && at > start) break;
    braces += c == '{' ? 1 : c == '}' ? -1 : 0;
    starts_line = false;
    at = c == '"' || c == '\'' ? end_of_string(at) : std::max(at + 1, end_of_word(text, at));
  }
  return text.data() + at;
}

}  // namespace graft::syntax
