// The warning for a rule that never gets its turn.
#pragma once

#include <span>

#include "sema/pattern_graph.hpp"

namespace graft::compile {

struct CompiledRule {
  sema::RuleGraph source;
  const sema::Module* module = nullptr;
};

/// `rules` runs parallel to Program::rules.
void warn_of_hidden_rules(sema::Compilation& compilation, const sema::PatternGraph& graph,
                          std::span<const CompiledRule> rules);

}  // namespace graft::compile
