#include "driver/show.hpp"

#include <algorithm>

#include <graft/query.hpp>

#include "explain/lookup.hpp"
#include "explain/node_text.hpp"
#include "interp/infer.hpp"

namespace graft {
namespace {

void add_in_order(const Graph& graph, RegionId region, std::vector<NodeId>& nodes) {
  for (const NodeId node : graph.sorted_nodes(region)) {
    nodes.push_back(node);
    if (!graph[node].has_regions) continue;
    for (const RegionId body : graph.bodies(node)) add_in_order(graph, body, nodes);
  }
}

// Each node is followed by those of its bodies.
std::vector<NodeId> nodes_in_order(const Graph& graph) {
  std::vector<NodeId> nodes;
  for (std::uint32_t id = 0; id < graph.region_count(); ++id) {
    if (graph[RegionId{id}].parent == RegionId::none) add_in_order(graph, RegionId{id}, nodes);
  }
  return nodes;
}

void add_users(const Graph& graph, ValueId value, std::vector<NodeId>& nodes) {
  for (UseId use = graph[value].first_use; use != UseId::none; use = graph.next_use(use)) {
    if (graph.is_operation(graph.user(use))) nodes.push_back(graph.user(use));
  }
}

// The node of this name, or the users of a value that no node computes.
std::vector<NodeId> nodes_at(const Host& host, const std::string& name) {
  if (const NodeId node = node_named(host, name); node != NodeId::none) return {node};
  const Graph& graph = host.graph();
  std::vector<std::string> names = names_in(host);
  for (std::uint32_t id = 0; id < graph.value_count(); ++id) {
    const ValueId value{id};
    if (graph[value].life != Life::live || graph[value].producer != NodeId::none) continue;
    if (names.emplace_back(host.value_name(value)) != name) continue;
    std::vector<NodeId> users;
    add_users(graph, value, users);
    return users;
  }
  fail_no_node(name, names);
}

// What the centre is computed from, and what is computed from it. Turning around on the way would
// take in every other user of a shared mask or constant.
std::vector<bool> neighbourhood(const Graph& graph, const std::vector<NodeId>& centre,
                                std::uint64_t depth) {
  std::vector<bool> is_near(graph.node_count());
  for (const NodeId node : centre) is_near[index_of(node)] = true;
  for (const bool is_upward : {true, false}) {
    std::vector<NodeId> ring = centre;
    for (std::uint64_t step = 0; step < depth && !ring.empty(); ++step) {
      std::vector<NodeId> next;
      for (const NodeId node : ring) {
        for (const ValueId operand : is_upward ? graph.operands(node) : std::span<ValueId>()) {
          if (operand != ValueId::none) next.push_back(graph[operand].producer);
        }
        for (std::uint32_t i = 0; !is_upward && i < graph[node].result_count; ++i) {
          add_users(graph, graph.result(node, i), next);
        }
      }
      ring.clear();
      for (const NodeId node : next) {
        if (node == NodeId::none || is_near[index_of(node)]) continue;
        is_near[index_of(node)] = true;
        ring.push_back(node);
      }
    }
  }
  return is_near;
}

}  // namespace

std::vector<Option> View::option_table() {
  return {
      {"--nodes", &lists_nodes, "List the nodes, with their types and attributes"},
      {"--around", &around, "List only the nodes near this node or value", "NODE"},
      {"--depth", &depth, "How many steps --around goes each way (default: 2)", "N"},
      {"--dot", &draws, "Print a picture of the nodes, for Graphviz"},
  };
}

std::string show(const Dialect& dialect, Host& host, const View& view) {
  if (view.depth && !view.around) throw UsageError("--depth needs a node to start around");
  if (!view.lists_nodes && !view.around && !view.draws) return summarize(dialect, host);
  const Graph& graph = host.graph();
  Found shown{.nodes = nodes_in_order(graph)};
  if (view.around) {
    const std::vector<NodeId> centre = nodes_at(host, *view.around);
    const std::vector<bool> is_near = neighbourhood(graph, centre, view.depth.value_or(2));
    std::erase_if(shown.nodes, [&](NodeId node) { return !is_near[index_of(node)]; });
    if (centre.size() == 1) shown.root = centre.front();
  }
  if (!view.draws) return node_listing(dialect, host, shown.nodes);
  infer_types(Pack::compile(dialect, {}), host);
  return to_dot({1, {std::move(shown)}}, host);
}

}  // namespace graft
