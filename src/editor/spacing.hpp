// The one style of rule files: what stands between two neighbouring parts of a node.
#pragma once

#include <optional>
#include <string_view>

#include "editor/layout.hpp"
#include "syntax/tree.hpp"

namespace graft::editor {

/// One of a node's own tokens, or one of its children.
struct Piece {
  std::string_view token;
  std::optional<syntax::Ref> child;

  bool is(syntax::Kind kind) const { return child && child->is(kind); }
};

/// Where a node stands.
struct Surroundings {
  int keyword_width = 0;  // Clauses pad their keywords to this, so that what follows is aligned.
  bool is_in_operator = false;
  bool is_function_body = false;
};

Break between(syntax::Ref node, Surroundings around, const Piece& before, const Piece& after);
/// Whether the node starts with a keyword that the rest of it is aligned behind.
bool is_clause(syntax::Ref node);
/// Whether its members stand on lines of their own, between which a blank line is kept.
bool holds_lines(syntax::Ref node);
Surroundings within(syntax::Ref node, Surroundings around);

}  // namespace graft::editor
