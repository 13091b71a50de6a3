// Conditions that every match of a rule meets, for choosing which rules to try at a node.
#pragma once

#include "program/program.hpp"

namespace graft::compile {

/// Fills in the rule's root_operators, probes and needs_default.
void add_probes(ProgramDraft& draft, const PatternGraph& graph, const RuleGraph& source,
                Rule& rule);

}  // namespace graft::compile
