// Lays the rules of a pack and of those it includes out in stages.
#pragma once

#include <cstdint>

#include "sema/compilation.hpp"

namespace graft::compile {

/// The index of each rule or restatement in its table, by where its declaration's text starts.
using RuleIndices = boost::unordered_flat_map<const char*, std::uint32_t>;

/// Fills in Program::stages.
void add_stages(sema::Compilation& compilation, const sema::Module& root, const RuleIndices& rules);

}  // namespace graft::compile
