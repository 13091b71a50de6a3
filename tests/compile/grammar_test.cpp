#include <doctest/doctest.h>
#include <tao/pegtl/contrib/analyze.hpp>

#include "grammar/declarations.hpp"

template <class Name>
struct tao::pegtl::analyze_traits<Name, graft::grammar::touching> : analyze_opt_traits<> {};

TEST_CASE("no rule of the grammar can loop without taking input") {
  CHECK(tao::pegtl::analyze<graft::grammar::file>() == 0);
  CHECK(tao::pegtl::analyze<graft::grammar::query>() == 0);
  CHECK(tao::pegtl::analyze<graft::grammar::lone_expression>() == 0);
}
