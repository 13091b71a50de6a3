// The nodes that a run may touch.
#include <algorithm>

#include <fmt/format.h>

#include <graft/rewrite.hpp>

#include "base/text.hpp"

namespace graft {

std::function<bool(NodeId)> select_nodes(const Host& host, std::span<const std::string> only,
                                         std::span<const std::string> exclude) {
  const Graph& graph = host.graph();
  std::vector<std::string> names(graph.node_count());
  for (std::uint32_t id = 0; id < graph.node_count(); ++id) {
    if (graph.is_operation(NodeId{id})) names[id] = host.node_name(NodeId{id});
  }
  std::vector<bool> selected(names.size(), only.empty());
  const auto set = [&](const std::string& glob, bool is_selected) {
    bool has_match = false;
    for (std::uint32_t id = 0; id < names.size(); ++id) {
      if (!graph.is_operation(NodeId{id}) || !matches_glob(names[id], glob)) continue;
      selected[id] = is_selected;
      has_match = true;
    }
    if (has_match) return;
    const auto meant = closest(glob, std::vector<std::string_view>(names.begin(), names.end()));
    throw Error(Diagnostic{.message = fmt::format("no node's name matches '{}'", glob),
                           .label = meant ? fmt::format("did you mean '{}'?", *meant) : ""});
  };
  for (const std::string& glob : only) set(glob, true);
  for (const std::string& glob : exclude) set(glob, false);
  return [selected = std::move(selected)](NodeId node) {
    return index_of(node) >= selected.size() || selected[index_of(node)];
  };
}

}  // namespace graft
