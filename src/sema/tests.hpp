// `test` declarations.
#pragma once

#include "sema/compilation.hpp"

namespace graft::sema {

Test compile_test(Compilation& compilation, Module& module, Ref declaration);

}  // namespace graft::sema
