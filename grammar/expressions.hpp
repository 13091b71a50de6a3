// Expressions and statements.
#pragma once

#include "grammar/tokens.hpp"

namespace graft::grammar {

// clang-format off
struct expression;
struct unary;

struct target;
struct target_group : node<Kind::tuple, sor<seq<sign<"(">, must<items<target>, end_of_parens>>,
                                            seq<sign<"[">, must<items<target>, end_of_brackets>>>> {};
struct target : nested<sor<name, target_group>> {};
struct targets : seq<target, opt<extend<Kind::tuple, comma, opt<items<target>>>>> {};

struct for_clause : node<Kind::for_clause, key<"for">, must<targets, key<"in">, expression>> {};
struct if_clause : node<Kind::if_clause, key<"if">, must<expression>> {};
struct comprehension : extend<Kind::comprehension, for_clause, star<sor<for_clause, if_clause>>> {};

struct spread : node<Kind::spread, times, must<expression>> {};
struct item : sor<spread, expression> {};
struct element : sor<spread, seq<expression, opt<comprehension>>> {};
struct more_items : extend<Kind::tuple, comma, opt<items<item>>> {};
struct group : node<Kind::group, sign<"(">, opt<element, opt<more_items>>, must<end_of_parens>> {};
struct list_value : node<Kind::list, sign<"[">, opt<items<element>>, must<end_of_brackets>> {};

struct braced_value : seq<must<sign<"{">, expression, sign<"}">>> {};
struct conditional : node<Kind::conditional, key<"if">, must<expression>, braced_value,
                          must<key<"else">>, sor<nested<conditional>, braced_value>> {};
struct named_value : sor<node<Kind::named, argument_name, must<expression>>,
                         node<Kind::spread_named, sign<"**">, must<expression>>> {};
struct end_of_record : sign<"}"> {};
struct record : node<Kind::record, sign<"{">, opt<items<named_value>>, must<end_of_record>> {};
struct primary : sor<path, number, group, list_value, keyword_value, operator_variable, conditional,
                     record> {};
struct argument : sor<named_value, element> {};
struct call : extend<Kind::call, sign<"(">, opt<items<argument>>, must<end_of_parens>> {};

struct missing : node<Kind::missing, success> {};
struct slice_bound : seq<sign<":">, sor<expression, missing>> {};
struct slice_tail : seq<slice_bound, opt<slice_bound>> {};
struct subscript : sor<node<Kind::slice, at<one<':'>>, missing, slice_tail>, symbol<sign<"...">>,
                       seq<item, opt<extend<Kind::slice, slice_tail>>>> {};
struct index : extend<Kind::index, sign<"[">, opt<items<subscript>>, must<end_of_brackets>> {};

struct field : extend<Kind::field, one<'.'>, must<word>> {};
struct power : seq<primary, star<touching, sor<call, index, field>>,
                   opt<extend<Kind::binary, symbol<sign<"**">>, nested<must<unary>>>>> {};
struct unary : sor<node<Kind::negate, minus, nested<must<unary>>>,
                   node<Kind::invert, sign<"~">, nested<must<unary>>>, power> {};

struct product_sign : sor<times, token<chars<"//">, not_at<one<'='>>>, lone<'/', '/', '='>,
                          lone<'%', '='>> {};
struct sum_sign : sor<lone<'+', '='>, minus> {};
struct shift_sign : sor<sign<"<<">, sign<">>">> {};
/// Operands with signs between them, which group from the left.
template <class Sign, class Operand>
struct chain : seq<Operand, star<extend<Kind::binary, symbol<Sign>, must<Operand>>>> {};
struct bits : chain<lone<'|', '|'>, chain<sign<"^">, chain<lone<'&', '&'>,
              chain<shift_sign, chain<sum_sign, chain<product_sign, unary>>>>>> {};

struct comparison_sign : sor<sign<"==">, sign<"!=">, sign<"<=">, sign<">=">, sign<"<">, sign<">">,
                             key<"in">, seq<key<"not">, must<key<"in">>>> {};
struct comparison : seq<bits, opt<extend<Kind::comparison, plus<symbol<comparison_sign>, must<bits>>>>> {};
struct negation : sor<node<Kind::logical_not, key<"not">, nested<must<negation>>>, comparison> {};
struct conjunction : seq<negation, star<extend<Kind::logical_and, key<"and">, must<negation>>>> {};
struct disjunction : seq<conjunction, star<extend<Kind::logical_or, key<"or">, must<conjunction>>>> {};
struct expression : nested<disjunction> {};
struct expressions : seq<item, opt<more_items>> {};

struct block;
struct let : node<Kind::let, key<"let">, must<targets, equals, expression>> {};
struct branch : node<Kind::branch, key<"if">, must<expression, block>,
                     opt<key<"else">, sor<nested<branch>, must<block>>>> {};
struct while_loop : node<Kind::while_loop, key<"while">, must<expression, block>> {};
struct for_loop : node<Kind::for_loop, key<"for">, must<targets, key<"in">, expression, block>> {};
struct return_statement : node<Kind::return_value, key<"return">, opt<expressions>> {};
struct assertion : node<Kind::assertion, key<"assert">, must<expression>, opt<comma, must<expression>>> {};
struct assignment_sign : sor<equals, token<sor<chars<"//">, one<'+', '-', '*', '/', '%'>>, one<'='>>> {};
struct assignment : extend<Kind::assign, symbol<assignment_sign>, must<expressions>> {};
struct statement : sor<branch, while_loop, for_loop, return_statement, assertion, let,
                       seq<not_at<declaration_start>, expressions, opt<assignment>>> {};
struct end_of_block : sign<"}"> {};
struct block : node<Kind::block, sign<"{">, nested<star<statement, opt<sign<";">>>>, must<end_of_block>> {};
// clang-format on

}  // namespace graft::grammar
