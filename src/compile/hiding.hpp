// The warning for a rule that never gets its turn.
#pragma once

#include <span>

#include "sema/compilation.hpp"

namespace graft::compile {

/// `modules` has the module of each of the draft's rules.

/// `rules` runs parallel to Program::rules.
void warn_of_hidden_rules(sema::Compilation& compilation, const PatternGraph& graph,
                          std::span<const sema::Module* const> modules);

}  // namespace graft::compile
