#include "onnx/interface/value_index.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "explain/lookup.hpp"
#include "onnx/state.hpp"
#include "provenance/words.hpp"

namespace graft::onnx {

ValueIndex::ValueIndex(const Model& model, const Model::State& state) : model_(model) {
  const Graph& graph = model.graph();
  for (std::uint32_t id = 0; id < graph.value_count(); ++id) {
    const GraphValue& value = graph[ValueId{id}];
    if (value.life != Life::live || value.region != main_region || value.omitted) continue;
    values_.emplace(model.value_name(ValueId{id}), ValueId{id});
  }
  for (std::size_t i = 0; i < state.output_names.size(); ++i) {
    values_.emplace(state.names.text(state.output_names[i]), graph.outputs(main_region)[i]);
  }
}

ValueId ValueIndex::find(std::string_view option, std::string_view name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  const Graph& graph = model_.graph();
  const NodeId node = node_named(model_, name);
  if (node != NodeId::none && graph[node].region != main_region) {
    throw UsageError(
        fmt::format("{}: {} lies inside a subgraph or a function", option, ticked(name)));
  }
  if (node != NodeId::none && graph[node].result_count > 0) {
    throw UsageError(fmt::format("{}: {} is a node: did you mean its output {}?", option,
                                 ticked(name), ticked(model_.value_name(graph.result(node)))));
  }
  std::vector<std::string_view> names;
  names.reserve(values_.size());
  for (const auto& entry : values_) names.emplace_back(entry.first);
  throw UsageError(
      fmt::format("{}: the model has no value {}{}", option, ticked(name), hint(name, names)));
}

ValueId ValueIndex::find_among(std::string_view option, std::string_view name,
                               std::span<const ValueId> allowed, std::string_view what) const {
  const auto is_allowed = [&](ValueId value) {
    return std::find(allowed.begin(), allowed.end(), value) != allowed.end();
  };
  const auto found = values_.find(name);
  if (found != values_.end() && is_allowed(found->second)) return found->second;
  std::vector<std::string_view> names;
  for (const auto& [known, value] : values_) {
    if (is_allowed(value)) names.emplace_back(known);
  }
  throw UsageError(
      fmt::format("{}: the model has no {} {}{}", option, what, ticked(name), hint(name, names)));
}

std::string hint(std::string_view word, const std::vector<std::string_view>& names) {
  constexpr std::size_t most_listed = 8;
  if (const std::string near = near_names(word, names); !near.empty()) return ": " + near;
  if (names.empty() || names.size() > most_listed) return {};
  std::vector<std::string> all(names.size());
  std::transform(names.begin(), names.end(), all.begin(), ticked);
  return "; it has " + listed(all, "and");
}

}  // namespace graft::onnx
