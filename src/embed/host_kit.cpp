#include <fmt/core.h>

#include <graft/host_kit.hpp>
#include <graft/rewrite.hpp>

#include "embed/outline.hpp"

namespace graft {
namespace {

using Faults = std::vector<std::string>;

bool contradicts(const ValueType& type, const Tensor& tensor) {
  if (type.dtype != DType::unknown && type.dtype != tensor.dtype()) return true;
  if (!type.shape || tensor.is_sequence()) return false;
  if (type.shape.size() != tensor.shape().size()) return true;
  for (std::size_t axis = 0; axis < type.shape.size(); ++axis) {
    if (type.shape[axis].is_fixed() && type.shape[axis].fixed() != tensor.shape()[axis])
      return true;
  }
  return false;
}

void check_operands(const Host& host, NodeId node, Faults& faults) {
  const Graph& graph = host.graph();
  for (const ValueId operand : graph.operands(node)) {
    if (operand == ValueId::none) continue;
    if (graph[operand].life != Life::live) {
      faults.push_back(fmt::format("'{}' is used but is not live", host.value_name(operand)));
    } else if (!graph.encloses(graph[operand].region, graph[node].region)) {
      faults.push_back(fmt::format("'{}' is used outside its region", host.value_name(operand)));
    }
  }
}

Faults check_index(const Host& host) {
  const Graph& graph = host.graph();
  Faults faults;
  for (std::uint32_t id = 0; id < graph.node_count(); ++id) {
    if (graph[NodeId{id}].life == Life::live) check_operands(host, NodeId{id}, faults);
  }
  for (std::uint32_t id = 0; id < graph.value_count(); ++id) {
    const ValueId value{id};
    const Tensor* constant = graph[value].life == Life::live ? graph.constant(value) : nullptr;
    if (constant != nullptr && contradicts(graph.type(value), *constant)) {
      faults.push_back(fmt::format("'{}' is a constant of another type than was set for it",
                                   host.value_name(value)));
    }
  }
  for (std::uint32_t id = 0; id < graph.region_count(); ++id) {
    const Region& region = graph[RegionId{id}];
    if (region.sink == NodeId::none) {
      faults.push_back(fmt::format("set_outputs was not called for region {}", id));
    }
    if (region.parent != RegionId::none && region.owner == NodeId::none) {
      faults.push_back(fmt::format("region {} is no node's attribute", id));
    }
    NodeId cycle = NodeId::none;
    graph.sorted_nodes(RegionId{id}, &cycle);
    if (cycle != NodeId::none) {
      faults.push_back(fmt::format("'{}' lies on a cycle", host.node_name(cycle)));
    }
  }
  return faults;
}

void note_surplus(const Outline& one, const Outline& other, std::string_view verdict,
                  Faults& faults) {
  // The lowest number is the cause: a node's users differ since it does.
  for (const auto& [structure, operation] : one.operations) {
    const auto twin = other.operations.find(structure);
    if (twin == other.operations.end() || twin->second.count < operation.count) {
      faults.push_back(fmt::format("{} {}", operation.description, verdict));
      return;
    }
  }
}

Faults compare_with_ir(const HostSample& sample, Host& host) {
  const std::unique_ptr<Host> reread = sample.reopen(host);
  Faults faults = check_index(*reread);
  if (!faults.empty()) return faults;
  StructureNumbers numbers;
  const Outline expected = outline(host, numbers), actual = outline(*reread, numbers);
  note_surplus(expected, actual, "is missing from the IR, or differs there", faults);
  note_surplus(actual, expected, "is in the IR, but not in the engine's index", faults);
  if (faults.empty() && expected.roots != actual.roots) {
    faults.emplace_back("the IR has other outputs than the engine's index");
  }
  return faults;
}

Faults with_context(std::string_view context, Faults faults) {
  for (std::string& fault : faults) fault = fmt::format("{}: {}", context, fault);
  return faults;
}

struct LastRule final : Observer {
  void finished(const Rewrite& rewrite) override { name = rewrite.rule; }
  std::string name;
};

}  // namespace

std::vector<std::string> check_host(const HostSample& sample, const Pack& pack) {
  const std::unique_ptr<Host> untouched = sample.open();
  Faults faults = check_index(*untouched);
  if (faults.empty()) faults = compare_with_ir(sample, *untouched);
  if (!faults.empty()) return with_context("before any rewrite", std::move(faults));

  for (std::uint64_t count = 1;; ++count) {
    const std::unique_ptr<Host> host = sample.open();
    LastRule last;
    const RunResult result = apply(pack, *host, {.max_rewrites = count, .observers = {&last}});
    if (result.rewrites == 0) return {"no rule fires on the sample, so no edit was checked"};
    faults = compare_with_ir(sample, *host);
    if (!faults.empty() || result.stop == RunResult::Stop::nothing_fires) {
      const std::string context = fmt::format("after rewrite {} ({})", result.rewrites, last.name);
      return with_context(context, std::move(faults));
    }
  }
}

}  // namespace graft
