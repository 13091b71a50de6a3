#include "onnx/io/region_reader.hpp"

#include <fmt/format.h>

#include <graft/diagnostic.hpp>

#include "base/huge_pages.hpp"
#include "base/limits.hpp"

namespace graft::onnx {

namespace {

// Hopping over kilobytes of metadata defeats the processor's own prefetching. The next node is
// likely as long as this one.
void prefetch_next(std::string_view node, std::string_view nodes) {
  constexpr std::size_t cache_line = 64, longest = 4096;
  if (node.size() < 4 * cache_line) return;
  const std::string_view next =
      nodes.substr(node.data() + node.size() - nodes.data(), std::min(node.size(), longest));
  for (std::size_t i = 0; i < next.size(); i += cache_line) __builtin_prefetch(&next[i]);
}

}  // namespace

/// The fields of a graph or function, by kind.
struct RegionReader::Parts {
  void add_node(std::string_view field) {
    if (node_count++ == 0) nodes = field;
    nodes = {nodes.data(), field.data() + field.size()};
  }

  std::string_view nodes;  // the fields from the first node to the last
  std::size_t node_count = 0;
  std::vector<std::string_view> inputs, outputs, initializers, sparse_initializers, value_infos;
};

RegionReader::RegionReader(Source& source, Graph& graph, PartReader& parts, RegionId region,
                           RegionReader* outer, NodeId owner)
    : source_(source),
      graph_(graph),
      parts_(parts),
      region_(region),
      outer_(outer),
      owner_(owner),
      depth_(outer != nullptr ? outer->depth_ + 1 : 0),
      values_(source) {
  check_nesting(depth_);
  source.regions.resize(graph.region_count());
}

void RegionReader::read_graph(std::string_view message, const NameSet& trained) {
  record().message = message;
  Parts parts;
  for (Fields fields(message); fields.next();) {
    switch (fields.key()) {
      case graph_field::node:
        parts.add_node(fields.whole());
        break;
      case graph_field::input:
        parts.inputs.push_back(fields.bytes());
        break;
      case graph_field::output:
        parts.outputs.push_back(fields.bytes());
        break;
      case graph_field::initializer:
        parts.initializers.push_back(fields.bytes());
        break;
      case graph_field::sparse_initializer:
        parts.sparse_initializers.push_back(fields.bytes());
        break;
      case graph_field::value_info:
        parts.value_infos.push_back(fields.bytes());
        break;
      case graph_field::quantization:
        parts_.survey_quantization(fields.bytes());
        break;
      default:
        break;
    }
  }
  reserve(parts);
  read_inputs(parts, trained);
  read_rest(parts, false);
}

void RegionReader::read_function(std::string_view message) {
  record().message = message;
  Parts parts;
  for (Fields fields(message); fields.next();) {
    if (fields.key() == function_field::node) parts.add_node(fields.whole());
    if (fields.key() == function_field::input) parts.inputs.push_back(fields.bytes());
    if (fields.key() == function_field::output) parts.outputs.push_back(fields.bytes());
    if (fields.key() == function_field::value_info) parts.value_infos.push_back(fields.bytes());
  }
  reserve(parts);
  for (const std::string_view name : parts.inputs) {
    record().inputs.push_back(graph_.add_input(region_, {}));
    define(record().inputs.back(), name);
  }
  read_rest(parts, true);
}

void RegionReader::reserve(const Parts& parts) {
  const std::size_t values = parts.node_count + parts.initializers.size() + parts.inputs.size();
  values_.reserve(values);
  if (region_ != RegionId{0}) return;
  // Room that is not used costs no memory, and spares rewrites from moving the tables.
  constexpr std::size_t spare = 64;
  graph_.reserve(2 * parts.node_count + spare, 2 * values + spare, 4 * parts.node_count + spare);
  reserve_large(source_.nodes, parts.node_count + spare);
  reserve_large(source_.names, values + values / 4 + spare);
}

void RegionReader::define(ValueId value, std::string_view name) {
  // Values are defined in the order of their ids.
  source_.names.push_back(source_.extent(name));
  if (name.empty()) return;
  parts_.notice(name);
  values_.add(value, name);
  if (outer_ != nullptr && outer_->find(name) != ValueId::none) {
    source_.regions[index_of(graph_[region_].root)].shadowing.push_back(value);
  }
}

ValueId RegionReader::find(std::string_view name, NodeId user) {
  const ValueId value = values_.find(name);
  if (value == ValueId::none) {
    if (outer_ == nullptr) return value;
    return outer_->find(name, user != NodeId::none ? owner_ : user);
  }
  const NodeId producer = graph_[value].producer;
  if (producer != NodeId::none && producer >= user) looks_ahead_ = true;
  return value;
}

void RegionReader::read_inputs(const Parts& parts, const NameSet& trained) {
  std::vector<ReadTensor> initializers;
  initializers.reserve(parts.initializers.size());
  NameSet constant_inputs, initialized_inputs;
  for (const std::string_view message : parts.initializers) {
    ReadTensor& read = initializers.emplace_back(parts_.tensor(message));
    if (trained.contains(read.stored->name)) read.tensor = {};
    if (source_.ir_version < ir_with_plain_initializers && read.tensor) {
      constant_inputs.insert(read.stored->name);
    }
  }
  for (const std::string_view message : parts.inputs) {
    const std::string_view name = field_bytes(message, value_info_field::name);
    if (constant_inputs.contains(name)) continue;
    const std::string_view type = field_bytes(message, value_info_field::type);
    define(graph_.add_input(region_, parts_.type(type, outer_ == nullptr)), name);
  }

  const std::uint32_t declared_end = graph_.value_count();
  // What is no constant that graft can read is, to rules, one more input.
  const auto add_initializer = [&](std::string_view name, Tensor tensor, DType dtype) {
    ValueId value = values_.find(name);
    if (index_of(value) < declared_end && initialized_inputs.insert(name).second) {
      graph_.set_has_default(value);
      if (tensor && outer_ == nullptr) source_.defaults.emplace_back(value, std::move(tensor));
      return value;
    }
    value = tensor ? graph_.add_constant(region_, std::move(tensor))
                   : graph_.add_input(region_, {.kind = ValueType::Kind::tensor, .dtype = dtype});
    define(value, name);
    return value;
  };
  record().initializers.reserve(initializers.size());
  for (ReadTensor& read : initializers) {
    record().initializers.push_back(
        add_initializer(read.stored->name, std::move(read.tensor), read.stored->dtype));
  }
  for (const std::string_view message : parts.sparse_initializers) {
    parts_.survey_sparse_tensor(message);
    const std::string_view values = field_bytes(message, sparse_field::values);
    pin(add_initializer(field_bytes(values, tensor_field::name), {}, DType::unknown));
  }
  for (const std::string_view message : parts.inputs) {
    record().inputs.push_back(values_.find(field_bytes(message, value_info_field::name)));
  }
}

void RegionReader::read_node(std::string_view field, std::string_view message) {
  const NodeId node{graph_.node_count()};
  const std::size_t mention_count = parts_.mentions.size();
  std::string_view op_type, domain, overload;
  operands_.clear();
  results_.clear();
  attributes_.clear();
  for (Fields fields(message); fields.next();) {
    const std::string_view bytes = fields.bytes();
    switch (fields.key()) {
      case node_field::input: {
        const ValueId value = bytes.empty() ? ValueId::none : values_.find(bytes);
        if (value == ValueId::none && !bytes.empty()) {
          late_operands_.push_back({node, static_cast<std::uint32_t>(operands_.size()), bytes});
        }
        operands_.push_back(value);
        break;
      }
      case node_field::output:
        results_.push_back(bytes);
        break;
      case node_field::name:
        parts_.notice(bytes);
        break;
      case node_field::op_type:
        op_type = bytes;
        break;
      case node_field::domain:
        domain = bytes;
        break;
      case node_field::overload:
        overload = bytes;
        break;
      case node_field::attribute: {
        std::string_view body;
        attributes_.push_back(parts_.attribute(bytes, &body));
        if (body.data() == nullptr) break;
        bodies_.push_back({graph_.add_region(region_), node, body});
        attributes_.back().value = bodies_.back().region;
        break;
      }
      case node_field::metadata:
      case node_field::doc_string:
        source_.has_notes = true;
        break;
      case node_field::device_configuration:
        parts_.survey_device_configuration(bytes);
        break;
      default:
        break;
    }
  }
  if (attributes_.size() > limits::node_attributes) {
    throw Error(fmt::format("the {} node that computes {} has more than {} attributes",
                            in_quotes(op_type), in_quotes(results_.empty() ? "" : results_[0]),
                            limits::node_attributes));
  }
  graph_.add_node(region_, parts_.op(domain, op_type, overload), operands_,
                  static_cast<std::uint32_t>(results_.size()), attributes_);
  source_.nodes.resize(index_of(node));
  source_.nodes.push_back(source_.extent(field));
  for (std::uint32_t i = 0; i < results_.size(); ++i) {
    define(graph_.result(node, i), results_[i]);
    if (results_[i].empty()) graph_.set_omitted(graph_.result(node, i));
  }
  if (parts_.mentions.size() != mention_count) source_.naming_nodes.insert(index_of(node));
  if (attributes_.size() == 1 && results_.size() == 1 && op_type == "Constant" &&
      plain_domain(domain).empty()) {
    if (Tensor tensor = PartReader::constant(attributes_[0])) {
      graph_.set_constant(graph_.result(node), std::move(tensor));
    }
  }
}

void RegionReader::read_rest(const Parts& parts, bool is_function) {
  const Key node_key = is_function ? function_field::node : graph_field::node;
  for (Fields fields(parts.nodes); fields.next(node_key);) {
    prefetch_next(fields.whole(), parts.nodes);
    read_node(fields.whole(), fields.bytes());
  }
  values_.settle();
  for (const LateOperand& late : late_operands_) {
    const ValueId value = find(late.name, late.node);
    if (value == ValueId::none) {
      throw Error(
          fmt::format("{} uses the undefined value {}", describe(late.node), in_quotes(late.name)));
    }
    graph_.set_operand(late.node, late.position, value);
  }
  const NodeId sink{graph_.node_count()};
  for (const std::string_view output : parts.outputs) {
    const std::string_view name =
        is_function ? output : field_bytes(output, value_info_field::name);
    const ValueId value = find(name, sink);
    if (value == ValueId::none) throw Error("the output " + in_quotes(name) + " is undefined");
    record().outputs.push_back(value);
    if (!is_function) annotate(value, output);
  }
  graph_.set_outputs(region_, record().outputs);
  record().value_infos.reserve(parts.value_infos.size());
  for (const std::string_view value_info : parts.value_infos) {
    const std::string_view name = field_bytes(value_info, value_info_field::name);
    const ValueId value = find(name);
    record().value_infos.push_back(value);
    if (value == ValueId::none) {
      parts_.notice(name);
    } else {
      annotate(value, value_info);
    }
  }
  pin_mentions();

  // Bodies come last, so that they see all the names of this graph in whatever order.
  for (const Body& body : bodies_) {
    if (source_.ir_version < ir_with_plain_initializers) {
      graph_.set_constants_are_nodes(body.region);
    }
    RegionReader(source_, graph_, parts_, body.region, this, body.owner).read_graph(body.message);
  }
  check_order();
}

void RegionReader::annotate(ValueId value, std::string_view value_info) {
  if (graph_[value].region != region_ || graph_.constant(value) != nullptr) return;
  if (graph_.type(value).dtype != DType::unknown || graph_.type(value).shape) return;
  const ValueType type = parts_.type(field_bytes(value_info, value_info_field::type), false);
  if (type.kind != ValueType::Kind::unknown) graph_.set_type(value, type);
}

void RegionReader::pin(ValueId value) {
  if (value == ValueId::none || !source_.pinned.insert(index_of(value)).second) return;
  // A second sink: to the engine the value is an output, though its region does not return it.
  graph_.add_node(graph_[value].region, OpId::none, {&value, 1}, 0);
}

void RegionReader::pin_mentions() {
  for (const std::string_view name : parts_.mentions) pin(find(name));
  parts_.mentions.clear();
}

void RegionReader::check_order() {
  if (!looks_ahead_) return;
  NodeId cycle = NodeId::none;
  graph_.sorted_nodes(region_, &cycle);
  if (cycle != NodeId::none) throw Error("the graph has a cycle through " + describe(cycle));
}

std::string RegionReader::describe(NodeId node) const {
  const std::string op = in_quotes(graph_.op_name(graph_[node].op).name);
  const std::string_view name = field_bytes(source_.message(node), node_field::name);
  if (!name.empty()) return fmt::format("the {} node {}", op, in_quotes(name));
  if (graph_[node].result_count == 0) return fmt::format("a {} node", op);
  return fmt::format("the {} node that computes {}", op,
                     in_quotes(source_.name(graph_.result(node))));
}

}  // namespace graft::onnx
