// The parser's state: a stack of finished nodes that have no parent yet.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "syntax/tree.hpp"

namespace graft::syntax {

class Builder {
 public:
  explicit Builder(Tree& tree) : token_end(tree.text.data()), tree_(tree) {}

  std::size_t height() const { return stack_.size(); }
  /// Makes the nodes above `height` the children of a new one.
  void reduce(Kind kind, std::size_t height, const char* begin);
  /// The same, taking the node below them too.
  void extend(Kind kind, std::size_t height);
  void finish();

  SyntaxError unexpected(const char* place, std::string_view expected, bool is_token) const;
  SyntaxError too_deep(const char* place) const;
  void report(SyntaxError error);

  /// Notes the error in the declaration that starts at `begin`, whose nodes lie above `height`.
  /// Gives the place where parsing goes on.
  const char* recover(SyntaxError error, const char* begin, std::size_t height, bool in_stage,
                      bool (*starts_declaration)(std::string_view));

  const char* token_end;  // of the latest token, before the space after it
  int depth = 0;

 private:
  std::size_t end_of_string(std::size_t start);
  std::uint32_t offset(const char* place) const {
    return static_cast<std::uint32_t>(place - tree_.text.data());
  }
  Tree& tree_;
  std::vector<Node> stack_;
  std::array<std::size_t, 2> unclosed_until_{};  // for each quote, so that a line is searched once
};

}  // namespace graft::syntax
