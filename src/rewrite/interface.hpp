// Edits that no rule can make: to a graph's inputs and outputs, and to its functions.
#pragma once

#include <span>

#include <graft/rewrite.hpp>

#include "interp/context.hpp"

namespace graft {

/// Applies `input "glob" as x = E`, or the same for outputs. Throws Error.
void restate(Context& context, const Restatement& restatement,
             std::span<Observer* const> observers);

/// Gives the host a function for each call of a `function op` from the node `first` on. Calls whose
/// types or attributes need different bodies get different functions. Throws Error.
void outline_functions(Context& context, std::uint32_t first, std::span<Observer* const> observers);

}  // namespace graft
