// The warning for a rule that never gets its turn.
#pragma once

#include <span>

#include "sema/compilation.hpp"

namespace graft::compile {

struct CompiledRule {
  RuleGraph source;
  const sema::Module* module = nullptr;
};

/// `rules` runs parallel to Program::rules.
void warn_of_hidden_rules(sema::Compilation& compilation, const PatternGraph& graph,
                          std::span<const CompiledRule> rules);

}  // namespace graft::compile
