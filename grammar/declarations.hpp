// Declarations, and the three kinds of source: a file, a query and a lone expression.
#pragma once

#include "grammar/patterns.hpp"

namespace graft::grammar {

// clang-format off
struct match_clause : node<Kind::match, key<"match">, must<items<item_pattern>>> {};
struct rewrite_clause : node<Kind::rewrite, key<"rewrite">, must<items<item>>> {};
struct priority : node<Kind::priority, key<"priority">, must<signed_number>> {};
struct end_of_rule : sign<"}"> {};
struct rule : node<Kind::rule, key<"rule">, must<word>, opt<priority>,
                   must<sign<"{">, match_clause>, clauses, must<rewrite_clause, end_of_rule>> {};

template <class Value>
struct default_value : node<Kind::default_value, equals, must<Value>> {};
template <class Parameter>
struct parameters : node<Kind::parameters, must<sign<"(">>, opt<items<Parameter>>, must<end_of_parens>> {};

struct pattern_parameter : node<Kind::parameter, name, opt<default_value<pattern>>> {};
struct named_pattern : node<Kind::pattern, key<"pattern">, must<name>, parameters<pattern_parameter>,
                            must<equals, pattern>, clauses> {};

struct promote : node<Kind::promote, key<"@promote">, opt<sign<"(">, must<items<name>, end_of_parens>>> {};
struct function_parameter : node<Kind::parameter, name, opt<default_value<expression>>> {};
struct body : sor<block, if_must<equals, expression>> {};
struct signature : seq<key<"fn">, must<name>, parameters<function_parameter>> {};
struct function_rest : sor<seq<signature, must<body>>, seq<symbol<key<"extern">>, must<signature>>> {};
struct function : node<Kind::function, sor<seq<promote, must<function_rest>>, function_rest>> {};
struct define : node<Kind::define, key<"define">, must<path>,
                     parameters<node<Kind::parameter, word>>, must<body>> {};

struct type_name : sor<text, seq<word, opt<extend<Kind::call, sign<"(">, must<word, close_paren>>>>> {};
struct was : node<Kind::was, key<"was">, must<text>> {};
struct type_list : node<Kind::list, sign<"[">, opt<items<type_name>>, must<end_of_brackets>> {};
struct type_set : sor<name, type_list> {};
struct attribute_type : seq<word> {};
struct op_parameter
    : node<Kind::parameter, sor<word, seq<symbol<times>, must<word>>>, opt<symbol<sign<"?">>>,
           opt<node<Kind::attribute_type, sign<":">, must<attribute_type>>>,
           opt<node<Kind::type_set, key<"in">, must<type_set>>>, opt<default_value<expression>>,
           opt<symbol<key<"written">>>, opt<symbol<key<"axis">>>, opt<was>> {};
struct results : node<Kind::results, sor<seq<sign<"(">, opt<items<op_parameter>>, must<end_of_parens>>,
                                         op_parameter>> {};
struct type_variable : node<Kind::type_variable, not_at<declaration_start>, name,
                            must<key<"in">, type_list>> {};
struct modifier : symbol<modifier_name> {};
struct op : node<Kind::op, sor<key<"op">, seq<plus<modifier>, must<key<"op">>>>, must<path>,
                 parameters<op_parameter>, must<sign<"->">, results>,
                 opt<node<Kind::since, key<"since">, must<number>>>,
                 opt<node<Kind::until, key<"until">, must<number>>>,
                 opt<key<"for">, must<items<type_variable>>>,
                 opt<node<Kind::where, key<"where">, must<expression>>>> {};

struct param : node<Kind::param, key<"param">, must<name, equals, expression>> {};
struct pack_name : seq<not_at<declaration_start>, path> {};
struct use : node<Kind::use, key<"use">, must<items<pack_name>>> {};
struct include : node<Kind::include, key<"include">, must<items<pack_name>>> {};
struct service : seq<not_at<declaration_start>, name> {};
struct enable_services : node<Kind::enable, key<"enable">, must<items<service>>> {};
struct annotation : node<Kind::annotation, one<'@'>, at<annotation_name>, word,
                         opt<sign<"(">, must<text, close_paren>>> {};
struct listed_operator : seq<not_at<declaration_start>, path> {};
struct trait : node<Kind::trait, key<"trait">, must<name, equals, items<listed_operator>>> {};
struct host_type : node<Kind::host_type, key<"type">, must<name>, opt<was>> {};
struct lowering : node<Kind::lowering, key<"lower">, must<word>,
                       sor<if_must<equals, path>, seq<parameters<function_parameter>, must<body>>>> {};
struct restatement : node<Kind::restatement, symbol<any_key<"input", "output">>,
                          must<text, key<"as">, name, equals, expression>> {};

struct target_pattern : seq<not_at<any_key<"allow", "deny", "opsets">>, pattern> {};
struct target_clause : sor<node<Kind::opset, key<"opsets">, must<sign<"[">, items<number>, end_of_brackets>>,
                           node<Kind::target_clause, symbol<any_key<"allow", "deny">>,
                                node<Kind::match, must<items<target_pattern>>>, clauses>> {};
struct end_of_target : sign<"}"> {};
struct target_block : node<Kind::target, key<"target">, opt<text>, must<sign<"{">>, star<target_clause>,
                           must<end_of_target>> {};

// After a trailing comma, this is the next clause and not one more item.
struct test_clause_start : seq<any_key<"given", "input", "expect", "opset", "target">,
                               not_at<touching>, sor<name, digit, one<'(', '[', '$', '"', '\''>>> {};
struct given_type : node<Kind::element_type, name> {};
struct given : node<Kind::given, not_at<test_clause_start>, name, must<sign<":">>,
                    opt<symbol<key<"const">>>, must<given_type>, opt<shape>> {};
struct test_values : seq<expression, star<comma, not_at<test_clause_start>, expression>, opt<comma>> {};
struct test_clause : sor<seq<key<"given">, must<items<given>>>, let, function,
                         node<Kind::opset, key<"opset">, must<number>>,
                         node<Kind::target_name, key<"target">, must<text>>,
                         node<Kind::input, key<"input">, must<test_values>>,
                         node<Kind::expect, key<"expect">, must<test_values>>> {};
struct test_name : seq<text> {};
struct end_of_test : sign<"}"> {};
struct test : node<Kind::test, key<"test">, must<test_name, sign<"{">>, star<test_clause>,
                   must<end_of_test>> {};

struct stage_member : sor<rule, named_pattern, function, op, test, param, use, include,
                          enable_services, define, annotation, trait, host_type, lowering,
                          restatement, target_block> {};
struct end_of_stage : sign<"}"> {};
struct stage : node<Kind::stage, key<"stage">, must<word, sign<"{">>,
                    star<not_at<sor<one<'}'>, eof, bare_key<"stage">>>, recovering<must<stage_member>>>,
                    assumed<end_of_stage>> {};
struct declaration : sor<stage_member, stage> {};

struct file : node<Kind::file, gap, until<eof, recovering<must<declaration>>>> {};

struct end_of_query : eof {};
struct query : node<Kind::file, gap, node<Kind::match, opt<key<"match">>, must<items<item_pattern>>>,
                    clauses, must<end_of_query>> {};

struct end_of_expression : eof {};
struct lone_expression : node<Kind::file, gap, must<expressions, end_of_expression>> {};
// clang-format on

}  // namespace graft::grammar
