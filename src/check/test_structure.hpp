// Compares what the rules made with what a test expects, up to names and operand order.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "check/test_graph.hpp"

namespace graft::check {

/// Where the two first differ, in words; nothing if they do not. What `expected` names once with
/// `let` must be one node.
std::optional<std::string> structural_difference(Context& context, const TestGraph& test,
                                                 const Results& expected, const Results& found);

/// As the expressions of a test, shortened if they are long.
std::string spell(Context& context, const TestGraph& test, const Results& results, int depth = 12);

}  // namespace graft::check
