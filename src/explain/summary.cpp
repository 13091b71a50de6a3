// A graph on one screen.
#include <algorithm>
#include <map>

#include <graft/query.hpp>

#include "base/text.hpp"
#include "interp/context.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

using Rows = std::vector<std::pair<std::string, std::string>>;

void add_table(std::string& out, std::string_view heading, const Rows& rows) {
  constexpr std::size_t widest = 48;
  if (rows.empty()) return;
  std::size_t width = 0;
  for (const auto& row : rows) width = std::max(width, std::min(row.first.size(), widest));
  out += fmt::format("{}{}\n", out.empty() ? "" : "\n", heading);
  for (const auto& row : rows) out += fmt::format("  {:{}}  {}\n", row.first, width, row.second);
}

Rows typed_values(Context& context, std::span<const ValueId> values) {
  Rows rows;
  for (const ValueId value : values) {
    context.begin(context.graph[value].region);
    rows.emplace_back(printable(context.host.value_name(value)),
                      printable(text(context.facts.type(value), context.dims)));
  }
  return rows;
}

std::string bytes_text(std::uint64_t bytes) {
  constexpr std::uint64_t step = 1000;
  if (bytes < step) return counted(bytes, "byte");
  auto amount = static_cast<double>(bytes) / step;
  std::string_view units = "kMGT";
  for (; amount >= step && units.size() > 1; units.remove_prefix(1)) amount /= step;
  return fmt::format("{:.1f} {}B", amount, units.front());
}

void add_operators(std::string& out, const Graph& graph) {
  std::vector<std::pair<std::size_t, std::string>> counts;
  for (std::uint32_t op = 0; op < graph.op_count(); ++op) {
    counts.emplace_back(0, printable(full_name(graph.op_name(OpId{op}))));
  }
  std::size_t all = 0, in_bodies = 0, in_functions = 0;
  for (std::uint32_t id = 0; id < graph.node_count(); ++id) {
    if (!graph.is_operation(NodeId{id})) continue;
    const Node& node = graph[NodeId{id}];
    ++counts[index_of(node.op)].first;
    ++all;
    if (node.region != RegionId{0})
      ++(graph.encloses(RegionId{0}, node.region) ? in_bodies : in_functions);
  }
  std::sort(counts.begin(), counts.end(), [](const auto& a, const auto& b) {
    return std::tie(b.first, a.second) < std::tie(a.first, b.second);
  });
  Rows rows;
  for (const auto& [count, name] : counts) {
    if (count > 0) rows.emplace_back(name, fmt::format("{:{}}", count, std::to_string(all).size()));
  }
  std::string heading = counted(all, "node");
  if (in_bodies > 0) heading += fmt::format(", {} of them in subgraphs", in_bodies);
  if (in_functions > 0) heading += fmt::format(", {} of them in functions", in_functions);
  add_table(out, heading, rows);
}

void add_constants(std::string& out, const Graph& graph) {
  struct Total {
    std::uint64_t tensors = 0, elements = 0, bytes = 0;
  };
  std::map<DType, Total> by_type;
  Total all;
  for (std::uint32_t id = 0; id < graph.value_count(); ++id) {
    const Tensor* tensor = graph.constant(ValueId{id});
    if (tensor == nullptr || graph[ValueId{id}].life != Life::live) continue;
    for (Total* total : {&by_type[tensor->dtype()], &all}) {
      ++total->tensors;
      total->elements += static_cast<std::uint64_t>(tensor->size());
      total->bytes += tensor->byte_size();
    }
  }
  Rows rows;
  for (const auto& [type, total] : by_type) {
    rows.emplace_back(name(type),
                      fmt::format("{}, {}, {}", counted(total.tensors, "tensor"),
                                  counted(total.elements, "element"), bytes_text(total.bytes)));
  }
  add_table(out, counted(all.tensors, "constant") + ", " + bytes_text(all.bytes), rows);
}

}  // namespace

std::string summarize(const Dialect& dialect, Host& host) {
  const Graph& graph = host.graph();
  if (graph.region_count() == 0) return {};
  const RegionId main{0};
  const Pack no_rules = Pack::compile(dialect, {});
  Context context(no_rules, host);
  const std::vector<ValueId> inputs = graph[main].inputs;
  const std::vector<ValueId> outputs(graph.outputs(main).begin(), graph.outputs(main).end());

  std::string out;
  add_table(out, counted(inputs.size(), "input"), typed_values(context, inputs));
  add_table(out, counted(outputs.size(), "output"), typed_values(context, outputs));
  Rows opsets;
  for (const Opset& opset : graph[main].opsets) {
    opsets.emplace_back(opset.domain.empty() ? "(default)" : printable(opset.domain),
                        std::to_string(opset.version));
  }
  add_table(out, counted(opsets.size(), "opset"), opsets);
  add_operators(out, graph);
  add_constants(out, graph);
  return out;
}

}  // namespace graft
