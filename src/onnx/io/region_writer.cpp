// Writes graphs: their nodes in order, their constants, inputs and outputs.
#include <fmt/format.h>

#include <algorithm>

#include <graft/diagnostic.hpp>

#include "ir/main_region.hpp"
#include "onnx/io/writer.hpp"

namespace graft::onnx {
namespace {

using Role = TypeWriter::Role;

}  // namespace

bool Writer::stores_constants_as_nodes(RegionId region) const {
  return graph_[graph_[region].root].constants_are_nodes ||
         (region != main_region && state_.ir_version < ir_with_plain_initializers);
}

std::vector<Writer::Output> Writer::plan_outputs(RegionId region) {
  const bool is_read = source_.has(region);
  const bool is_root = graph_[region].parent == RegionId::none;
  const std::span<const ValueId> values = graph_.outputs(region);
  std::span<const ValueId> output_names;
  if (is_read) output_names = region == main_region ? state_.output_names : source_[region].outputs;
  if (is_read && values.size() != output_names.size()) {
    throw Error("a graph from a file must keep its number of outputs");
  }
  std::vector<Output> outputs;
  boost::unordered_flat_set<std::uint32_t> seen;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const ValueId value = values[i];
    const ValueId original = is_read ? output_names[i] : ValueId::none;
    Output output{value, std::string(name(value)), names_.in_file(original)};
    if (is_read && is_root) {
      const bool is_first = seen.insert(index_of(original)).second;
      output.needs_identity = is_first && output.name != names_.text(original);
      output.name = names_.text(original);
      if (output.needs_identity && !source_.has(original)) require_own_name(output.name);
    } else {
      const bool is_first = seen.insert(index_of(value)).second;
      const bool is_made_here =
          graph_[value].region == region &&
          (graph_[value].producer != NodeId::none || graph_.constant(value) != nullptr);
      const bool is_as_read = is_read && (value == original || names_.held_by(value) == original);
      output.needs_identity = !is_as_read && !(is_first && is_made_here);
      if (output.needs_identity) {
        output.name =
            is_root ? fmt::format("output_{}", i)
                    : names_.invent(output.name, fmt::format("output.{}", index_of(region)), i);
      }
    }
    outputs.push_back(std::move(output));
  }
  return outputs;
}

void Writer::require_own_name(std::string_view output) {
  for (const ValueId input : graph_[main_region].inputs) {
    if (name(input) != output) continue;
    throw Error(in_quotes(output) + " is both an input and an output, and the two now differ");
  }
}

void Writer::write_nodes(Key key, RegionId region, const std::vector<Output>& outputs) {
  const bool as_nodes = stores_constants_as_nodes(region);
  for (const ValueId value : graph_[region].constants) {
    if (source_.has(value) || graph_[value].life != Life::live) continue;
    const Tensor& tensor = *graph_.constant(value);
    if (as_nodes || tensor.is_sequence())
      write_constant_node(key, tensor, std::string(name(value)));
  }
  if (state_.is_touched(region)) {
    NodeId cycle = NodeId::none;
    for (const NodeId node : graph_.sorted_nodes(region, &cycle)) write_node(key, node);
    if (cycle != NodeId::none) {
      throw Error("the graph has a cycle through " +
                  in_quotes(names_.spell(graph_, cycle, buffer_)));
    }
  } else {
    for (const NodeId node : graph_[region].nodes) write_node(key, node);
  }
  for (const Output& output : outputs) {
    if (output.needs_identity) write_identity(key, output.value, output.name);
  }
}

void Writer::write_new_initializers(RegionId region) {
  if (stores_constants_as_nodes(region)) return;
  for (const ValueId value : graph_[region].constants) {
    if (source_.has(value) || graph_[value].life != Life::live) continue;
    const Tensor& tensor = *graph_.constant(value);
    if (tensor.is_sequence()) continue;
    tensors_.write(graph_field::initializer, tensor, name(value));
  }
}

void Writer::write_graph(RegionId region) {
  const std::vector<Output> outputs = plan_outputs(region);
  write_nodes(graph_field::node, region, outputs);
  Declarations declared;
  if (source_.has(region)) {
    declared = copy_graph(region);
  } else {
    out_.text(graph_field::name,
              region == main_region ? "main" : fmt::format("body_{}", index_of(region)));
  }
  write_new_initializers(region);
  write_inputs(region, declared);
  for (const Output& output : outputs) {
    const auto found = declared.find(index_of(output.declared_as));
    types_.write(graph_field::output, output.value, output.name,
                 region == main_region ? Role::output : Role::inner,
                 found != declared.end() ? found->second : std::string_view());
  }
  write_inner_types(region, outputs, declared);
}

// Copies all but the nodes, and the declarations of values, which it returns.
Writer::Declarations Writer::copy_graph(RegionId region) {
  const SourceRegion& read = source_[region];
  Declarations declared;
  declared.reserve(read.inputs.size() + read.outputs.size() + read.value_infos.size());
  auto input = read.inputs.begin();
  auto output = read.outputs.begin();
  auto initializer = read.initializers.begin();
  auto value_info = read.value_infos.begin();
  std::vector<std::pair<ValueId, std::string_view>> inner;
  for (Fields fields(read.message); fields.next();) {
    switch (fields.key()) {
      case graph_field::node:
        break;
      case graph_field::initializer: {
        const ValueId value = *initializer++;
        if (graph_[value].life != Life::live) break;
        if (names_.held_by(value) == value) {
          tensors_.copy(fields.whole());
        } else {
          tensors_.write_renamed(fields.key(), fields.bytes(), name(value));
        }
        break;
      }
      case graph_field::input:
        declared[index_of(*input++)] = fields.bytes();
        break;
      case graph_field::output:
        declared.try_emplace(index_of(*output++), fields.bytes());
        break;
      case graph_field::value_info:
        inner.emplace_back(*value_info++, fields.bytes());
        break;
      default:
        tensors_.copy(fields.whole());
    }
  }
  for (const auto& [value, message] : inner) declared.try_emplace(index_of(value), message);
  declared.erase(index_of(ValueId::none));
  return declared;
}

std::string_view Writer::declaration(const Declarations& declared, ValueId value) const {
  const auto found = declared.find(index_of(names_.in_file(names_.held_by(value))));
  return found != declared.end() ? found->second : std::string_view();
}

void Writer::write_inputs(RegionId region, const Declarations& declared) {
  boost::unordered_flat_set<std::uint32_t> listed;
  if (source_.has(region)) {
    for (const ValueId input : source_[region].inputs) listed.insert(index_of(input));
  }
  const auto write = [&](ValueId value, bool is_new) {
    const bool is_read = source_.has(value);
    // To rules, an initializer that graft cannot read is an input too.
    const bool is_listed =
        is_read && (listed.contains(index_of(value)) || source_.name(value).empty());
    if (is_read ? !is_listed : !is_new) return;
    // A subgraph's input keeps its declaration though it may have lost its name.
    const auto own = declared.find(index_of(value));
    types_.write(graph_field::input, value, name(value),
                 region == main_region ? Role::input : Role::body_input,
                 region != main_region && own != declared.end() ? own->second
                                                                : declaration(declared, value));
  };
  for (const ValueId input : graph_[region].inputs) write(input, true);
  // In a later IR version, an initializer among the inputs would stop being a constant.
  if (state_.ir_version >= ir_with_plain_initializers) return;
  for (const ValueId value : graph_[region].constants) {
    if (graph_[value].life != Life::live) continue;
    write(value, !stores_constants_as_nodes(region) && !graph_.constant(value)->is_sequence());
  }
}

void Writer::write_inner_types(RegionId region, const std::vector<Output>& outputs,
                               const Declarations& declared) {
  boost::unordered_flat_set<std::uint32_t> returned;
  for (const Output& output : outputs) {
    if (!output.needs_identity) returned.insert(index_of(output.value));
  }
  const auto write = [&](ValueId value, std::string_view message) {
    if (graph_[value].output_count > 0 && returned.contains(index_of(value))) return;
    types_.write(graph_field::value_info, value, name(value), Role::inner, message);
  };
  // An initializer states its own type, so it is declared only where the file did that.
  const bool are_nodes = stores_constants_as_nodes(region);
  for (const ValueId value : graph_[region].constants) {
    if (graph_[value].life != Life::live) continue;
    if (!are_nodes && state_.ir_version < ir_with_plain_initializers) break;
    const std::string_view message = declaration(declared, value);
    if (are_nodes ? !source_.has(value) : !message.empty()) write(value, message);
  }
  for (const NodeId node : graph_[region].nodes) {
    if (graph_[node].life != Life::live) continue;
    for (std::uint32_t i = 0; i < graph_[node].result_count; ++i) {
      const ValueId value = graph_.result(node, i);
      if (!graph_[value].omitted) write(value, declaration(declared, value));
    }
  }
}

}  // namespace graft::onnx
