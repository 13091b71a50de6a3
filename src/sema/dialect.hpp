// What a dialect declares beside its operators: `type`, `trait` and `lower`.
#pragma once

#include "sema/compilation.hpp"

namespace graft::sema {

void declare_host_type(Compilation& compilation, Ref declaration);
/// These two follow the declaration of all operators.
void declare_trait(Compilation& compilation, Module& module, Ref declaration);
void declare_lowering(Compilation& compilation, Module& module, Ref declaration);

}  // namespace graft::sema
