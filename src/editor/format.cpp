// Walks the tree and the tokens together, so that every token and comment is written exactly once.
#include "editor/format.hpp"

#include <algorithm>

#include "editor/spacing.hpp"
#include "syntax/parser.hpp"
#include "syntax/tokens.hpp"

namespace graft::editor {
namespace {

using syntax::Kind;
using syntax::Ref;
using syntax::Token;

// Such alternatives are too long to be read side by side.
bool has_alternative_with_clauses(Ref node) {
  bool is_found = false;
  for (const Ref part : node) is_found |= part.is(Kind::group) && part.find(Kind::guarded);
  return is_found && node.is(Kind::alternatives);
}

class Formatter {
 public:
  explicit Formatter(const syntax::Tree& tree) : tokens_(syntax::tokenize(tree.text)) {
    const Ref file(tree);
    write_comments({Break::Kind::always}, true, false);
    write(file, {}, false);
    write_comments({Break::Kind::always}, true, true);
    layout_.add({Break::Kind::always});
  }
  std::string text() const { return layout_.render(); }

 private:
  /// A node that is being written.
  struct Writing {
    Ref node;
    Surroundings around;
    std::optional<Piece> last;
    bool is_behind_keyword = false;  // A group is open for what follows a keyword.
    bool is_exploded = false;        // Its brackets stand on lines of their own.
  };

  bool is_comment(std::size_t at) const {
    return at < tokens_.size() && tokens_[at].kind == Token::Kind::comment;
  }

  // Writes the comments that come next, and then the break. After a comment, the line must end.
  void write_comments(Break between, bool keeps_blanks, bool is_closing) {
    const auto new_line = [&](bool may_be_blank, int indent) {
      const bool was_blank = next_ < tokens_.size() && tokens_[next_].line_breaks > 1;
      const bool is_blank = between.kind == Break::Kind::blank_line || (may_be_blank && was_blank);
      return Break{is_blank ? Break::Kind::blank_line : Break::Kind::always, 0, indent};
    };
    for (; is_comment(next_); ++next_) {
      if (next_ > 0 && tokens_[next_].line_breaks == 0) {
        layout_.comment("  ");
        between.kind = std::max(between.kind, Break::Kind::always);
      } else {
        const bool is_inside = is_closing && next_ > 0 && has_more_code();
        layout_.add(new_line(keeps_blanks, between.indent + (is_inside ? Layout::step : 0)));
        between.kind = Break::Kind::always;
        keeps_blanks = true;
      }
      layout_.comment(tokens_[next_].text);
    }
    if (between.kind >= Break::Kind::always)
      between = new_line(keeps_blanks && !is_closing, between.indent);
    if (next_ < tokens_.size()) layout_.add(between);
  }

  std::size_t next_code() const {
    std::size_t at = next_;
    while (is_comment(at)) ++at;
    return at;
  }
  bool has_more_code() const { return next_code() < tokens_.size(); }

  // A comma before the closing bracket asks for the items to stand between the brackets' lines.
  bool ends_in_comma(Ref node) const {
    if (!node.is(Kind::list) && !node.is(Kind::call) && !node.is(Kind::record)) return false;
    auto closer =
        std::lower_bound(tokens_.begin(), tokens_.end(), node.range().end - 1,
                         [](const Token& token, std::uint32_t at) { return token.begin < at; });
    while ((--closer)->kind == Token::Kind::comment) continue;
    return closer->text == ",";
  }

  static bool is_bracket(const Writing& writing, std::string_view token, std::string_view signs) {
    return token.size() == 1 && signs.find(token) != signs.npos &&
           (token != signs.substr(2) || writing.node.is(Kind::record));
  }

  void separate(Writing& writing, const Piece& piece) {
    const Piece& last = *writing.last;
    const Ref node = writing.node;
    Break gap = between(node, writing.around, last, piece);
    const bool continues_list = piece.token == "," || piece.is(Kind::given) || piece.is(Kind::with);
    if (writing.is_behind_keyword && (node.is(Kind::test) || node.is(Kind::guarded)) &&
        !continues_list) {
      layout_.close();
      writing.is_behind_keyword = false;
      gap = between(node, writing.around, {}, piece);
    }
    const bool is_closing = is_bracket(writing, piece.token, ")]}");
    if (writing.is_exploded && (is_closing || is_bracket(writing, last.token, "([{")))
      gap = {Break::Kind::always, 0, is_closing ? -Layout::step : 0};
    const bool ends_branch = node.is(Kind::conditional) && piece.token == "else";
    if (ends_branch) layout_.close();
    const std::string_view keyword = last.is(Kind::symbol) ? last.child->text() : last.token;
    const bool is_keyword = !writing.is_behind_keyword &&
                            ((is_clause(node) && !keyword.empty() && keyword != ",") ||
                             (node.is(Kind::test) && keyword == "given") ||
                             (node.is(Kind::trait) && keyword == "=") || keyword == "with");
    if (is_keyword) {
      const int width = (node.is(Kind::test) ? within(node, {}) : writing.around).keyword_width;
      gap = {Break::Kind::never, 1 + std::max(0, width - static_cast<int>(keyword.size())),
             Layout::step};
    }
    const bool keeps_blanks = holds_lines(node) && last.token != "{" &&
                              !last.is(Kind::annotation) && !writing.is_behind_keyword;
    write_comments(gap, keeps_blanks, piece.token == "}" || (is_closing && writing.is_exploded));
    if (is_closing) layout_.close();
    if (is_keyword) layout_.open(Group::filled);
    if (ends_branch) layout_.open(Group::together);
    writing.is_behind_keyword |= is_keyword;
  }

  void put(Writing& writing, const Piece& piece) {
    if (writing.last) separate(writing, piece);
    if (piece.child) {
      // A block, and what follows `else`, is laid out with the statement or value that it ends.
      const bool continues =
          piece.is(Kind::block) || (writing.last && writing.last->token == "else");
      write(*piece.child, within(writing.node, writing.around), !continues);
    } else {
      layout_.text(tokens_[next_++].text);
      if (is_bracket(writing, piece.token, "([{")) {
        writing.is_exploded = ends_in_comma(writing.node);
        layout_.open(writing.is_exploded ? Group::indented : Group::filled);
      }
    }
    writing.last = piece;
  }

  void put_tokens(Writing& writing, std::uint32_t end) {
    while (has_more_code() && tokens_[next_code()].begin < end)
      put(writing, {tokens_[next_code()].text});
  }

  void write(Ref node, Surroundings around, bool has_group) {
    const bool is_together = node.is(Kind::conditional) || node.is(Kind::branch) ||
                             node.is(Kind::while_loop) || node.is(Kind::for_loop) ||
                             node.is(Kind::guarded) || node.is(Kind::stage) ||
                             has_alternative_with_clauses(node);
    if (has_group) layout_.open(is_together ? Group::together : Group::filled);
    // Each branch of a value that does not fit has a line, and its braces open only if they must.
    const bool has_branches = has_group && node.is(Kind::conditional);
    if (has_branches) layout_.open(Group::together);
    Writing writing{node, around};
    for (const Ref child : node) {
      if (child.is(Kind::missing)) continue;
      put_tokens(writing, child.range().begin);
      put(writing, {{}, child});
    }
    put_tokens(writing, node.range().end);
    if (writing.is_behind_keyword) layout_.close();
    if (has_branches) layout_.close();
    if (has_group) layout_.close();
  }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  Layout layout_;
};

}  // namespace

std::string formatted(const SourceFile& file) {
  syntax::Tree before{file.name, file.text};
  syntax::parse(before, syntax::Start::file);
  std::vector<Diagnostic> errors;
  for (const syntax::SyntaxError& error : before.errors) {
    errors.push_back({.message = error.message,
                      .location = locate(file.name, before.text, error.begin, error.end),
                      .label = error.label});
  }
  if (!errors.empty()) throw Error(std::move(errors));

  syntax::Tree after{file.name, Formatter(before).text()};
  syntax::parse(after, syntax::Start::file);
  if (!after.errors.empty() || !same_tokens(Ref(before), Ref(after)))
    throw Error("the layout of " + file.name + " cannot change without changing its meaning");

  const std::size_t first_end = before.text.find('\n');
  const bool has_returns =
      first_end != std::string::npos && first_end > 0 && before.text[first_end - 1] == '\r';
  std::string text = file.text.substr(0, file.text.size() - before.text.size());  // The mark.
  for (const char c : after.text) text.append(c == '\n' && has_returns ? "\r" : "") += c;
  return text;
}

}  // namespace graft::editor
