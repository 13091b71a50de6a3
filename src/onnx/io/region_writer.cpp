// Writes graphs: their nodes in order, their constants, inputs and outputs.
#include <fmt/format.h>

#include <algorithm>

#include <graft/diagnostic.hpp>

#include "onnx/io/writer.hpp"

namespace graft::onnx {
namespace {

ValueType type_of(const Graph& graph, ValueId value) {
  const Tensor* tensor = graph.constant(value);
  if (tensor == nullptr) return graph.type(value);
  if (tensor->is_sequence()) return {ValueType::Kind::sequence, tensor->dtype()};
  const std::vector<Dim> dims(tensor->shape().begin(), tensor->shape().end());
  return {ValueType::Kind::tensor, tensor->dtype(), graph.dims().list(dims)};
}

void write_tensor_type(Encoder& out, const ValueType& type, const DimTable& dims) {
  out.message(type_field::tensor, [&] {
    out.integer(type_field::element_type, static_cast<std::int64_t>(type.dtype));
    if (!type.shape) return;
    out.message(type_field::shape, [&] {
      for (const Dim dim : type.shape) {
        out.message(type_field::dim, [&] {
          if (dim.is_fixed()) {
            out.integer(type_field::dim_value, dim.fixed());
          } else if (dim.is_symbolic() && dims.is_named(dim)) {
            out.text(type_field::dim_param, dims.text(dim));
          }
        });
      }
    });
  });
}

}  // namespace

bool Writer::stores_constants_as_nodes(RegionId region) const {
  return graph_[graph_[region].root].constants_are_nodes ||
         (region != RegionId{0} && state_.ir_version < ir_with_plain_initializers);
}

std::vector<Writer::Output> Writer::plan_outputs(RegionId region) {
  const bool is_read = source_.has(region);
  const bool is_root = graph_[region].parent == RegionId::none;
  const std::span<const ValueId> values = graph_.outputs(region);
  if (is_read && values.size() != source_[region].outputs.size()) {
    throw Error("a graph from a file must keep its number of outputs");
  }
  std::vector<Output> outputs;
  boost::unordered_flat_set<std::uint32_t> seen;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const ValueId value = values[i];
    const ValueId original = is_read ? source_[region].outputs[i] : ValueId::none;
    Output output{value, std::string(name(value))};
    if (is_read && is_root) {
      output.name = source_.name(original);
      output.needs_identity =
          names_.held_by(value) != original && seen.insert(index_of(original)).second;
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
    if (state_.ir_version < ir_with_plain_initializers) {
      write_value_info(graph_field::input, value, name(value));
    }
  }
}

void Writer::write_graph(RegionId region) {
  if (!source_.has(region)) return write_new_graph(region);
  const SourceRegion& read = source_[region];
  const std::vector<Output> outputs = plan_outputs(region);
  write_nodes(graph_field::node, region, outputs);

  auto input = read.inputs.begin();
  auto initializer = read.initializers.begin();
  auto value_info = read.value_infos.begin();
  auto output = outputs.begin();
  // In a later IR version, an initializer among the inputs would stop being a constant.
  const bool lists_constants = state_.ir_version < ir_with_plain_initializers;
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
      case graph_field::input: {
        const ValueId value = *input++;
        if (value == ValueId::none) {
          out_.refer(fields.whole());
        } else if (graph_[value].life == Life::live &&
                   (lists_constants || graph_.constant(value) == nullptr)) {
          copy_renamed(fields, name(value));
        }
        break;
      }
      case graph_field::output:
        copy_renamed(fields, output++->name);
        break;
      case graph_field::value_info:
        copy_value_info(fields, *value_info++);
        break;
      default:
        tensors_.copy(fields.whole());
    }
  }
  write_new_initializers(region);
}

void Writer::write_new_graph(RegionId region) {
  const std::vector<Output> outputs = plan_outputs(region);
  write_nodes(graph_field::node, region, outputs);
  out_.text(graph_field::name,
            region == RegionId{0} ? "main" : fmt::format("body_{}", index_of(region)));
  for (const ValueId input : graph_[region].inputs) {
    write_value_info(graph_field::input, input, name(input));
  }
  write_new_initializers(region);
  for (const Output& output : outputs) {
    write_value_info(graph_field::output, output.value, output.name);
  }
}

void Writer::copy_value_info(const Fields& field, ValueId value) {
  if (value != ValueId::none) {
    const ValueId holder = names_.holder(value);
    if (holder == ValueId::none || graph_[holder].life != Life::live) return;
  }
  out_.refer(field.whole());
}

void Writer::copy_renamed(const Fields& field, std::string_view name) {
  if (field_bytes(field.bytes(), value_info_field::name) == name) return out_.refer(field.whole());
  out_.message(field.key(), [&] {
    out_.text(value_info_field::name, name);
    for (Fields fields(field.bytes()); fields.next();) {
      if (fields.key() != value_info_field::name) out_.refer(fields.whole());
    }
  });
}

void Writer::write_value_info(Key key, ValueId value, std::string_view name) {
  const ValueType type = type_of(graph_, value);
  out_.message(key, [&] {
    out_.text(value_info_field::name, name);
    if (type.dtype == DType::unknown || type.kind == ValueType::Kind::other) return;
    out_.message(value_info_field::type, [&] {
      const auto write_tensor = [&] { write_tensor_type(out_, type, graph_.dims()); };
      if (type.kind != ValueType::Kind::sequence) return write_tensor();
      out_.message(type_field::sequence,
                   [&] { out_.message(type_field::item_type, write_tensor); });
    });
  });
}

}  // namespace graft::onnx
