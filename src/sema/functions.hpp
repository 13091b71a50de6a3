// `fn` and `define`.
#pragma once

#include <cstdint>

#include "sema/compilation.hpp"

namespace graft::sema {

/// The function's index in Program::functions. Its body waits for compile_requested_functions, so
/// a long chain of calls needs no deep recursion here. `call` may be no range.
std::uint32_t request_function(Compilation& compilation, Definition& function, const Site& caller,
                               SourceRange call);
void compile_requested_functions(Compilation& compilation);

void compile_define(Compilation& compilation, Module& module, Ref declaration);

/// A function that returns `value`, with at most one parameter.
Function function_returning(Compilation& compilation, const Site& site, Ref value,
                            std::optional<Ref> parameter = {});

}  // namespace graft::sema
