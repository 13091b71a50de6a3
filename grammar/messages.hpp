// What a syntax error says was expected. A rule under `must` without an entry does not compile.
#pragma once

#include <string_view>

#include "grammar/declarations.hpp"

namespace graft::grammar {

struct Expected {
  std::string_view what;
  bool is_token = false;  // it is shown in quotes
};

template <class Rule>
struct message;
template <Spelling S>
struct message<sign<S>> {
  static constexpr Expected expected{{S.characters, S.size}, true};
};
template <Spelling S>
struct message<key<S>> : message<sign<S>> {};
template <class Item>
struct message<items<Item>> : message<Item> {};
template <class Sign, class Operand>
struct message<chain<Sign, Operand>> : message<Operand> {};
template <char Quote>
struct message<end_of_string<Quote>> {
  static constexpr Expected expected{"the closing quote of the string"};
};

#define GRAFT_EXPECTED(rule, text)            \
  template <>                                 \
  struct message<rule> {                      \
    static constexpr Expected expected{text}; \
  };

GRAFT_EXPECTED(word, "a name")
GRAFT_EXPECTED(name, "a name")
GRAFT_EXPECTED(path, "the name of an operator")
GRAFT_EXPECTED(path_part, "a name after '.'")
GRAFT_EXPECTED(number, "a number")
GRAFT_EXPECTED(signed_number, "a number")
GRAFT_EXPECTED(end_of_number, "the end of the number")
GRAFT_EXPECTED(text, "a string")
GRAFT_EXPECTED(escape, "n, r, t, a quote or a backslash after a backslash")
GRAFT_EXPECTED(equals, "'='")
GRAFT_EXPECTED(close_paren, "')'")
GRAFT_EXPECTED(end_of_parens, "',' or ')'")
GRAFT_EXPECTED(end_of_brackets, "',' or ']'")

GRAFT_EXPECTED(expression, "an expression")
GRAFT_EXPECTED(expressions, "an expression")
GRAFT_EXPECTED(item, "an expression")
GRAFT_EXPECTED(conjunction, "an expression")
GRAFT_EXPECTED(negation, "an expression")
GRAFT_EXPECTED(bits, "an expression")
GRAFT_EXPECTED(end_of_record, "a field such as 'scale=1', or '}'")
GRAFT_EXPECTED(unary, "an expression")
GRAFT_EXPECTED(target, "a name")
GRAFT_EXPECTED(targets, "a name, or names in parentheses")
GRAFT_EXPECTED(block, "'{'")
GRAFT_EXPECTED(end_of_block, "a statement or '}'")
GRAFT_EXPECTED(end_of_expression, "the end of the expression")

GRAFT_EXPECTED(pattern, "a pattern")
GRAFT_EXPECTED(bits_pattern, "a pattern")
GRAFT_EXPECTED(target_pattern, "an operator or a pattern")
GRAFT_EXPECTED(end_of_target, "'allow', 'deny', 'opsets' or '}'")
GRAFT_EXPECTED(listed_operator, "the name of an operator")
GRAFT_EXPECTED(unary_pattern, "a pattern")
GRAFT_EXPECTED(item_pattern, "a pattern")
GRAFT_EXPECTED(operand, "a pattern")
GRAFT_EXPECTED(approximated, "a number after '~'")
GRAFT_EXPECTED(type, "'const' or a type such as f32[n, 4]")
GRAFT_EXPECTED(with_item, "a name and its value, as in 'with k = 1'")
GRAFT_EXPECTED(end_of_query, "'where', 'let' or the end of the pattern")

GRAFT_EXPECTED(declaration, "a declaration such as 'rule', 'pattern', 'fn', 'use' or 'test'")
GRAFT_EXPECTED(stage_member, "'rule', 'include', another declaration or '}'")
GRAFT_EXPECTED(end_of_stage, "'}' to close the stage")
GRAFT_EXPECTED(match_clause, "'match'")
GRAFT_EXPECTED(rewrite_clause, "'where', 'let' or 'rewrite'")
GRAFT_EXPECTED(end_of_rule, "'}' to close the rule")
GRAFT_EXPECTED(signature, "'fn'")
GRAFT_EXPECTED(function_rest, "'fn'")
GRAFT_EXPECTED(body, "'=' or '{'")
GRAFT_EXPECTED(results, "the name of a result")
GRAFT_EXPECTED(attribute_type, "an attribute type such as int or floats")
GRAFT_EXPECTED(type_set, "a type variable or a list of types")
GRAFT_EXPECTED(type_list, "a list of types")
GRAFT_EXPECTED(type_variable, "a type variable, as in 'for T in [f32]'")
GRAFT_EXPECTED(pack_name, "the name of a pack")
GRAFT_EXPECTED(service, "'dead_nodes', 'duplicates' or 'inlining'")
GRAFT_EXPECTED(test_name, "the test's name in quotes")
GRAFT_EXPECTED(given, "a name and its type, as in 'x: f32[2, 3]'")
GRAFT_EXPECTED(given_type, "a type such as f32[2, 3]")
GRAFT_EXPECTED(test_values, "an expression")
GRAFT_EXPECTED(end_of_test, "'given', 'opset', 'target', 'let', 'input', 'expect' or '}'")

#undef GRAFT_EXPECTED

}  // namespace graft::grammar
