// Patterns that are written from a graph.
#pragma once

#include <string>

#include <graft/host.hpp>
#include <graft/pack.hpp>

namespace graft {

/// A pattern that matches at `node`, and spells out `depth` levels of nodes. Throws Error for a
/// node without results.
std::string pattern_for(const Dialect& dialect, Host& host, NodeId node, int depth);

}  // namespace graft
