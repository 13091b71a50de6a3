// Nodes by name, and in words.
#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include <graft/host.hpp>

namespace graft {

/// The first live node with this name, or else with a result of this name; or none.
NodeId node_named(const Host& host, std::string_view name);
/// Of every live node and its results.
std::vector<std::string> names_in(const Host& host);
/// Throws Error, with those of `names` that are near.
[[noreturn]] void fail_no_node(std::string_view name, const std::vector<std::string>& names);

std::string operator_of(const Graph& graph, NodeId node);
/// "Mul `mul_3`".
std::string node_title(const Host& host, NodeId node);

/// Throws Error if it is set.
void check_cancel(const std::atomic<bool>* cancel);

}  // namespace graft
