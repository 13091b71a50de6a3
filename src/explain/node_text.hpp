// Nodes, changes and expressions as text, for exploring a graph.
#pragma once

#include <span>
#include <string>

#include <graft/host.hpp>
#include <graft/pack.hpp>

namespace graft {

/// Its attributes, its inputs and outputs with their neighbours, and its metadata.
std::string node_details(const Dialect& dialect, Host& host, NodeId node, bool colour);

/// A line for each node with its name and types, indented for each body that it lies in.
std::string node_listing(const Dialect& dialect, Host& host, std::span<const NodeId> nodes);

/// The nodes that are gone, new or have other inputs, in the graph's order. `after` must have come
/// from a copy of `before`.
std::string difference(const Dialect& dialect, Host& before, Host& after, bool colour);

/// The value of a pack from `compile_expression`. Throws Error.
std::string expression_value(const Pack& expression, Host& host,
                             std::function<void(std::string_view)> print);

}  // namespace graft
