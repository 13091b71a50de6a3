// Tokens, and the wrappers that shape the tree.
//
// Every token takes the space after it. A rule that has taken a token either succeeds or raises an
// error, and lookahead spans a few tokens at most, so parsing takes linear time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

#include <tao/pegtl.hpp>

#include "syntax/tree.hpp"

namespace graft::grammar {

using namespace tao::pegtl;
using syntax::Kind;

/// Makes a node whose children are the nodes that `Rules` make.
template <Kind K, class... Rules>
struct node : seq<Rules...> {};
/// The same, with the node before it as the first child.
template <Kind K, class... Rules>
struct extend : seq<Rules...> {};
/// Counts toward the limit on nesting.
template <class Rule>
struct nested : seq<Rule> {};
/// After an error inside, parsing goes on at the next declaration.
template <class Rule>
struct recovering : seq<Rule> {};
/// Reports that `Rule` is missing, and goes on as if it were there.
template <class Rule>
struct assumed : opt<Rule> {};

template <std::size_t N>
struct Spelling {
  constexpr Spelling(const char (&text)[N]) { std::copy_n(text, N, characters); }
  static constexpr std::size_t size = N - 1;
  char characters[N] = {};
};
template <Spelling S, std::size_t... I>
string<S.characters[I]...> spell(std::index_sequence<I...>);
template <Spelling S>
using chars = decltype(spell<S>(std::make_index_sequence<S.size>()));

// clang-format off
struct comment : seq<one<'#'>, star<not_one<'\n'>>> {};
struct gap : star<sor<space, comment>> {};
template <class... Rules> struct token : seq<Rules..., gap> {};

template <Spelling S> struct sign : token<chars<S>> {};
/// A sign that is not the start of a longer one.
template <char C, char... Longer> struct lone : token<one<C>, not_at<one<Longer...>>> {};
template <Spelling S> struct bare_key : seq<chars<S>, not_at<identifier_other>> {};
template <Spelling S> struct key : token<bare_key<S>> {};
template <Spelling... S> struct any_key : token<sor<bare_key<S>...>> {};
template <class Rule> using symbol = node<Kind::symbol, Rule>;
// clang-format on

/// No space lies between the last token and the next.
struct touching {
  using rule_t = touching;
  using subs_t = empty_list;
  template <class Input>
  static bool match(Input& in) {
    return static_cast<unsigned char>(in.current()[-1]) > ' ';
  }
};

// clang-format off
struct comma : sign<","> {};
struct equals : lone<'=', '='> {};
struct times : lone<'*', '*', '='> {};
struct minus : lone<'-', '=', '>'> {};
struct close_paren : sign<")"> {};
struct end_of_parens : sign<")"> {};
struct end_of_brackets : sign<"]"> {};

struct reserved : any_key<"and", "assert", "else", "false", "for", "if", "in", "is", "let", "none",
                          "not", "or", "return", "rewrite", "true", "where", "while", "with"> {};
struct word : node<Kind::name, token<identifier>> {};
struct name : seq<not_at<reserved>, word> {};
struct keyword_value : node<Kind::keyword, any_key<"true", "false", "none">> {};

struct digits : seq<digit, star<opt<one<'_'>>, digit>> {};
struct exponent : seq<one<'e', 'E'>, opt<one<'+', '-'>>, digits> {};
struct decimal : seq<sor<seq<digits, opt<one<'.'>, opt<digits>>>, seq<one<'.'>, digits>>,
                     opt<exponent>> {};
struct end_of_number : not_at<sor<identifier_other, one<'.'>>> {};
struct hexadecimal : seq<chars<"0x">, xdigit, star<opt<one<'_'>>, xdigit>> {};
struct bare_number : seq<sor<hexadecimal, decimal>, must<end_of_number>> {};
struct number : node<Kind::number, token<bare_number>> {};
struct signed_number : node<Kind::number, token<opt<one<'-'>, gap>, bare_number>> {};

struct escape : one<'\\', '"', '\'', 'n', 'r', 't'> {};
template <char Quote> struct end_of_string : one<Quote> {};
template <char Quote>
struct quoted : seq<one<Quote>,
                    star<sor<if_must<one<'\\'>, escape>, utf8::not_one<Quote, '\n', '\r'>>>,
                    must<end_of_string<Quote>>> {};
struct text : node<Kind::string, token<sor<quoted<'"'>, quoted<'\''>>>> {};

struct path_part : sor<word, text> {};
struct path_tail : extend<Kind::path, plus<touching, one<'.'>, must<path_part>>> {};
struct path : seq<sor<name, text>, opt<path_tail>> {};
struct operator_variable : node<Kind::operator_variable, one<'$'>, must<name>> {};
struct argument_name : seq<at<identifier, gap, equals>, word, equals> {};

/// Items with commas between them, and perhaps one after.
template <class Item> struct items : seq<Item, star<comma, Item>, opt<comma>> {};

struct annotation_name : any_key<"lossy", "changes", "finite", "structure_only", "cached"> {};
struct annotation_start : sor<bare_key<"@promote">, seq<one<'@'>, annotation_name>> {};
struct modifier_name : any_key<"commutative", "broadcasting", "random", "constant", "expanding",
                               "front_axes", "reads", "writes", "function"> {};
/// These words are keywords only here, where a name or a string follows.
struct declaration_start
    : sor<seq<sor<any_key<"rule", "pattern", "fn", "op", "param", "stage", "test", "use", "include",
                          "enable", "extern", "define", "trait", "type", "lower">,
                  modifier_name>,
              sor<name, one<'"', '\''>>>,
          seq<any_key<"input", "output", "target">, one<'"', '\''>>, seq<key<"target">, one<'{'>>,
          annotation_start> {};
// clang-format on

}  // namespace graft::grammar
