#include "explain/lookup.hpp"

#include <graft/diagnostic.hpp>

#include "base/text.hpp"
#include "provenance/words.hpp"

namespace graft {

NodeId node_named(const Host& host, std::string_view name) {
  const Graph& graph = host.graph();
  NodeId producer = NodeId::none;
  for (std::uint32_t id = 0; id < graph.node_count() && !name.empty(); ++id) {
    const NodeId node{id};
    if (!graph.is_operation(node)) continue;
    if (host.node_name(node) == name) return node;
    for (std::uint32_t i = 0; producer == NodeId::none && i < graph[node].result_count; ++i) {
      if (host.value_name(graph.result(node, i)) == name) producer = node;
    }
  }
  return producer;
}

std::vector<std::string> names_in(const Host& host) {
  const Graph& graph = host.graph();
  std::vector<std::string> names;
  for (std::uint32_t id = 0; id < graph.node_count(); ++id) {
    if (graph.is_operation(NodeId{id})) names.push_back(host.node_name(NodeId{id}));
  }
  for (std::uint32_t id = 0; id < graph.value_count(); ++id) {
    const GraphValue& value = graph[ValueId{id}];
    if (value.life == Life::live && value.producer != NodeId::none && !value.omitted) {
      names.push_back(host.value_name(ValueId{id}));
    }
  }
  return names;
}

void fail_no_node(std::string_view name, const std::vector<std::string>& names) {
  const std::vector<std::string_view> views(names.begin(), names.end());
  throw Error(
      Diagnostic{.message = "no node has the name or the output `" + std::string(name) + '`',
                 .label = near_names(name, views)});
}

std::string operator_of(const Graph& graph, NodeId node) {
  return full_name(graph.op_name(graph[node].op));
}

std::string node_title(const Host& host, NodeId node) {
  return printable(operator_of(host.graph(), node)) + ' ' + ticked(host.node_name(node));
}

void check_cancel(const std::atomic<bool>* cancel) {
  if (cancel != nullptr && cancel->load(std::memory_order_relaxed)) throw Error("interrupted");
}

}  // namespace graft
