// Patterns, and the clauses that follow them.
#pragma once

#include "grammar/expressions.hpp"

namespace graft::grammar {

// clang-format off
struct pattern;
struct operand;
struct unary_pattern;

struct reason : node<Kind::reason, key<"else">, must<text>> {};
struct where : node<Kind::where, key<"where">, must<expression>,
                    opt<sor<seq<at<key<"is">, key<"not">>,
                                node<Kind::is_not, key<"is">, key<"not">, must<pattern>>>,
                            node<Kind::is, key<"is">, must<pattern>>>>,
                    opt<reason>> {};
struct with_item : node<Kind::with, name, must<equals, expression>> {};
struct with : seq<key<"with">, must<items<with_item>>> {};
struct clauses : star<sor<where, let>> {};

struct item_pattern : sor<node<Kind::spread, times, nested<must<operand>>>, pattern> {};
struct group_pattern
    : node<Kind::group, sign<"(">, must<item_pattern>,
           opt<sor<extend<Kind::tuple, comma, opt<items<item_pattern>>>,
                   extend<Kind::guarded, plus<sor<where, with>>>>>,
           must<close_paren>> {};
struct bracketed_patterns : seq<sign<"[">, opt<items<item_pattern>>, must<end_of_brackets>> {};

struct argument_pattern : sor<node<Kind::named, argument_name, must<pattern>>,
                              node<Kind::spread_named, sign<"**">, must<name>>, item_pattern> {};
struct call_pattern : extend<Kind::call, sign<"(">, opt<items<argument_pattern>>, must<end_of_parens>> {};

struct negative_number : seq<at<minus, bare_number, gap, not_at<chars<"**">>>, signed_number> {};
struct approximated : sor<signed_number, name> {};
struct primary_pattern
    // An index is no pattern, but may be passed to a named pattern that uses it as a value.
    : sor<seq<sor<path, operator_variable>, opt<touching, call_pattern>, star<touching, index>>,
          number, negative_number, group_pattern, node<Kind::list, bracketed_patterns>,
          keyword_value, node<Kind::approximate, sign<"~">, must<approximated>>> {};

struct shape : node<Kind::shape, touching, bracketed_patterns> {};
struct element_type : node<Kind::element_type, not_at<declaration_start>, sor<name, group_pattern>> {};
struct type : sor<seq<symbol<key<"const">>, opt<element_type>, opt<shape>>,
                  seq<element_type, opt<shape>>> {};
struct optional_mark : extend<Kind::optional, sign<"?">> {};
struct operand
    : sor<node<Kind::shared, key<"shared">, nested<must<operand>>>,
          node<Kind::exact, key<"exact">, nested<must<operand>>>,
          seq<primary_pattern, opt<optional_mark>,
              opt<extend<Kind::typed, sign<":">, nested<must<type>>>, opt<optional_mark>>,
              opt<extend<Kind::at, not_at<annotation_start>, sign<"@">, nested<must<operand>>>>>> {};

struct power_pattern
    : seq<operand, opt<extend<Kind::binary, symbol<sign<"**">>, nested<must<unary_pattern>>>>> {};
struct unary_pattern : sor<power_pattern, node<Kind::negate, minus, nested<must<unary_pattern>>>> {};
struct bits_pattern : chain<sign<"^">, chain<lone<'&', '&'>, chain<shift_sign,
                      chain<sum_sign, chain<product_sign, unary_pattern>>>>> {};
struct alternatives
    : seq<bits_pattern, opt<extend<Kind::alternatives, plus<sign<"|">, must<bits_pattern>>>>> {};
struct pattern : nested<alternatives> {};
// clang-format on

}  // namespace graft::grammar
