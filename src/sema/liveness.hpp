// Which variables a branch or loop must carry when it becomes a node.
#pragma once

#include <span>

#include "program/program.hpp"

namespace graft::sema {

/// Fills in Statement::changed throughout a function's body. `names` has one entry for each slot.
void note_changed_variables(ProgramDraft& draft, Slice body, std::span<const Text> names);

}  // namespace graft::sema
