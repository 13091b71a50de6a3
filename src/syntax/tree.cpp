#include "syntax/tree.hpp"

#include "syntax/tokens.hpp"

namespace graft::syntax {
namespace {

// `not in` and `- 1` are leaves that may hold space and comments.
std::string code_of(Ref leaf) {
  std::string code;
  for (const Token& token : tokenize(leaf.text())) {
    if (token.kind != Token::Kind::comment) code += token.text;
  }
  return code;
}

std::string unquoted(std::string_view quoted) {
  std::string text;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] != '\\') {
      text += quoted[i];
      continue;
    }
    const char escaped = quoted[++i];
    text += escaped == 'n' ? '\n' : escaped == 't' ? '\t' : escaped == 'r' ? '\r' : escaped;
  }
  return text;
}

}  // namespace

std::optional<Ref> Ref::find(Kind kind) const {
  for (const Ref child : *this) {
    if (child.is(kind)) return child;
  }
  return std::nullopt;
}

bool Ref::has_symbol(std::string_view spelling) const {
  for (const Ref child : *this) {
    if (child.is(Kind::symbol, spelling)) return true;
  }
  return false;
}

bool same_tokens(Ref a, Ref b) {
  if (a.kind() != b.kind() || a.size() != b.size()) return false;
  if (a.kind() <= Kind::missing) return a.text() == b.text() || code_of(a) == code_of(b);
  for (std::uint32_t i = 0; i < a.size(); ++i) {
    if (!same_tokens(a[i], b[i])) return false;
  }
  return true;
}

std::string spelled(Ref node) {
  if (node.is(Kind::string)) return unquoted(node.text());
  if (!node.is(Kind::path)) return std::string(node.text());
  std::string text = spelled(node[0]);
  for (const Ref part : node.from(1)) text += '.' + spelled(part);
  return text;
}

Ref declared_name(Ref declaration) {
  Ref child = declaration.begin();
  while (child.is(Kind::symbol) || child.is(Kind::promote)) ++child;
  return child;
}

}  // namespace graft::syntax
