// How the arguments of a call meet the parameters of a function or a named pattern.
#pragma once

#include <cstdint>
#include <vector>

#include "sema/compilation.hpp"

namespace graft::sema {

/// Reports an argument by position after one by name, and a name that `$op(…)` gets twice.
void check_argument_order(Compilation& compilation, const Site& site, Ref call);

/// Gives in `keys` the parameter of each argument, or no_index. False after an error.
bool match_parameters(Compilation& compilation, const Site& site, Ref call, Ref parameters,
                      std::vector<std::uint32_t>& keys);

/// False, after an error, if a function or a named pattern has too many parameters.
bool check_count(Compilation& compilation, Ref parameters);

/// Reports a name that stands twice in a declaration's parameters.
void check_distinct(Compilation& compilation, Ref parameters);

}  // namespace graft::sema
