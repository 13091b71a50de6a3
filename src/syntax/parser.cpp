// The actions that build a tree while the grammar runs.
#include "syntax/parser.hpp"

#include <string>
#include <type_traits>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "grammar/messages.hpp"
#include "syntax/builder.hpp"

namespace graft::syntax {
namespace {

namespace peg = tao::pegtl;
using Input = peg::memory_input<peg::tracking_mode::lazy, peg::eol::lf, const char*>;

template <class Rule>
SyntaxError missing(const Input& in, const Builder& builder) {
  constexpr grammar::Expected expected = grammar::message<Rule>::expected;
  return builder.unexpected(in.current(), expected.what, expected.is_token);
}

template <class Rule>
struct Control;

template <peg::apply_mode A, class... Rules>
bool run(Input& in, Builder& builder) {
  return Control<peg::seq<Rules...>>::template match<A, peg::rewind_mode::required, peg::nothing,
                                                     Control>(in, builder);
}

// A named rule derives from its wrapper, so overloading finds the action and specializing would
// not.
template <peg::apply_mode A, Kind K, class... Rules>
bool act(const grammar::node<K, Rules...>*, Input& in, Builder& builder) {
  const std::size_t height = builder.height();
  const char* begin = in.current();
  if (!run<A, Rules...>(in, builder)) return false;
  if constexpr (A == peg::apply_mode::action) builder.reduce(K, height, begin);
  return true;
}

template <peg::apply_mode A, Kind K, class... Rules>
bool act(const grammar::extend<K, Rules...>*, Input& in, Builder& builder) {
  const std::size_t height = builder.height();
  if (!run<A, Rules...>(in, builder)) return false;
  if constexpr (A == peg::apply_mode::action) builder.extend(K, height);
  return true;
}

template <peg::apply_mode A, class... Rules>
bool act(const grammar::token<Rules...>*, Input& in, Builder& builder) {
  if (!run<A, Rules...>(in, builder)) return false;
  if constexpr (A == peg::apply_mode::action) builder.token_end = in.current();
  return run<peg::apply_mode::nothing, grammar::gap>(in, builder);
}

template <peg::apply_mode A, class Rule>
bool act(const grammar::nested<Rule>*, Input& in, Builder& builder) {
  if (++builder.depth > limits::syntax_nesting) throw builder.too_deep(in.current());
  const bool matched = run<A, Rule>(in, builder);
  --builder.depth;
  return matched;
}

template <peg::apply_mode A, class Rule>
bool act(const grammar::assumed<Rule>*, Input& in, Builder& builder) {
  if (!run<A, Rule>(in, builder)) builder.report(missing<Rule>(in, builder));
  return true;
}

bool starts_declaration(std::string_view text) {
  Input in(text.data(), text.size(), "");
  Tree unused;
  Builder builder(unused);
  return run<peg::apply_mode::nothing, grammar::declaration_start>(in, builder);
}

template <peg::apply_mode A, class Rule>
bool act(const grammar::recovering<Rule>*, Input& in, Builder& builder) {
  const std::size_t height = builder.height();
  const char* begin = in.current();
  try {
    return run<A, Rule>(in, builder);
  } catch (SyntaxError& error) {
    constexpr bool in_stage = std::is_same_v<Rule, peg::must<grammar::stage_member>>;
    builder.depth = 0;
    in.iterator() = builder.recover(std::move(error), begin, height, in_stage, starts_declaration);
    return true;
  }
}

template <class Rule>
struct Control : peg::normal<Rule> {
  static constexpr bool enable = false;  // no hooks but these two

  template <peg::apply_mode A, peg::rewind_mode M, template <class...> class Action,
            template <class...> class Self>
  static bool match(Input& in, Builder& builder) {
    constexpr const Rule* rule = nullptr;
    if constexpr (requires { act<A>(rule, in, builder); }) {
      return act<A>(rule, in, builder);
    } else {
      return peg::match<Rule, A, M, Action, Self>(in, builder);
    }
  }

  [[noreturn]] static void raise(const Input& in, const Builder& builder) {
    throw missing<Rule>(in, builder);
  }
};

void normalize(std::string& text) {
  text.erase(0, byte_order_mark_size(text));
  for (auto at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
}

bool is_utf16(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return true;
  return text.size() >= 4 && (text[0] == 0) != (text[1] == 0) && (text[0] == 0) == (text[2] == 0) &&
         (text[1] == 0) == (text[3] == 0);
}

}  // namespace

void parse(Tree& tree, Start start) {
  if (tree.text.size() > limits::source_bytes) {
    tree.text.clear();
    tree.errors.push_back(
        {0, 0, fmt::format("the text is longer than {} bytes", limits::source_bytes), {}});
  } else if (is_utf16(tree.text)) {
    tree.text.clear();
    tree.errors.push_back({0, 0, "the file is in UTF-16", "save it as UTF-8"});
  }
  normalize(tree.text);
  tree.nodes.reserve(tree.text.size() / 3 + 1);
  Builder builder(tree);
  Input in(tree.text.data(), tree.text.size(), "");
  constexpr auto building = peg::apply_mode::action;
  try {
    if (start == Start::file) run<building, grammar::file>(in, builder);
    if (start == Start::query) run<building, grammar::query>(in, builder);
    if (start == Start::expression) run<building, grammar::lone_expression>(in, builder);
  } catch (SyntaxError& error) {
    builder.report(std::move(error));
  }
  builder.finish();
}

}  // namespace graft::syntax
