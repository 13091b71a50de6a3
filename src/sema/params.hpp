// `param` declarations.
#pragma once

#include "sema/compilation.hpp"

namespace graft::sema {

/// Compiles a param's default, or the text that PackOptions::params gives in its place.
void compile_param(Compilation& compilation, Definition& param);

}  // namespace graft::sema
