// Reads a ModelProto.
#include "onnx/io/source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <graft/diagnostic.hpp>

#include "base/huge_pages.hpp"
#include "base/limits.hpp"
#include "onnx/io/region_reader.hpp"

namespace graft::onnx {
namespace {

struct ModelParts {
  std::string_view graph;
  std::vector<std::string_view> functions, training;
};

ModelParts split_model(Source& source) {
  ModelParts parts;
  try {
    for (Fields fields(source.bytes); fields.next();) {
      if (fields.key() == model_field::ir_version) source.ir_version = fields.integer();
      if (fields.key() == model_field::function) parts.functions.push_back(fields.bytes());
      if (fields.key() == model_field::training_info) parts.training.push_back(fields.bytes());
      if (fields.key() != model_field::graph) continue;
      if (parts.graph.data() != nullptr) throw Error("it holds two main graphs");
      parts.graph = fields.bytes();
    }
  } catch (const protozero::exception& fault) {
    if (source.bytes.front() != model_field::ir_version) throw Error("it is not an ONNX model");
    if (dynamic_cast<const protozero::end_of_buffer_exception*>(&fault) == nullptr) throw;
    throw Error("it is truncated: it ends in the middle of a field");
  }
  if (parts.graph.data() == nullptr) {
    throw Error("it has no graph, so it is truncated or not an ONNX model");
  }
  constexpr std::int64_t oldest_ir_version = 3;
  if (source.ir_version < oldest_ir_version) {
    throw Error(fmt::format("its IR version is {}, and graft reads {} and later", source.ir_version,
                            oldest_ir_version));
  }
  return parts;
}

void read_imports(Source& source, Graph& graph, RegionId root, std::string_view message, Key key) {
  std::size_t count = 0;
  for (Fields fields(message); fields.next(key);) {
    if (++count > limits::opset_imports) {
      throw Error(fmt::format("it imports more than {} opsets", limits::opset_imports));
    }
    std::int64_t version = 0;
    for (Fields entry(fields.bytes()); entry.next(opset_field::version);) version = entry.integer();
    graph.set_opset(root, plain_domain(field_bytes(fields.bytes(), opset_field::domain)),
                    static_cast<int>(std::clamp<std::int64_t>(version, 0, INT32_MAX)));
  }
  source.regions.resize(graph.region_count());
  source.regions[index_of(root)].imports = graph[root].opsets;
}

void read_main_graph(Source& source, Graph& graph, PartReader& parts, const ModelParts& model) {
  const RegionId main = graph.add_region();
  read_imports(source, graph, main, source.bytes, model_field::opset_import);
  if (graph[main].opsets.empty()) throw Error("it imports no opset, so it may be truncated");
  NameSet trained;
  for (const std::string_view training : model.training) {
    for (Fields fields(training); fields.next();) {
      if (fields.key() == training_field::initialization ||
          fields.key() == training_field::algorithm) {
        parts.survey_graph(fields.bytes());
      } else if (fields.key() == training_field::initialization_binding ||
                 fields.key() == training_field::update_binding) {
        trained.insert(field_bytes(fields.bytes(), entry_field::key));
        parts.mentions.push_back(field_bytes(fields.bytes(), entry_field::value));
      }
    }
  }
  RegionReader(source, graph, parts, main).read_graph(model.graph, trained);
}

void read_function(Source& source, Graph& graph, PartReader& parts, std::string_view message) {
  const std::string_view name = field_bytes(message, function_field::name);
  SourceFunction function{.op = parts.op(field_bytes(message, function_field::domain), name,
                                         field_bytes(message, function_field::overload)),
                          .body = graph.add_region()};
  try {
    const auto position = static_cast<std::uint32_t>(source.functions.size());
    if (!source.function_index.emplace(index_of(function.op), position).second) {
      throw Error("it is defined twice");
    }
    graph.set_function(function.body, function.op);
    graph.set_constants_are_nodes(function.body);
    read_imports(source, graph, function.body, message, function_field::opset_import);
    // What a rule builds from a domain that only the model imports must be of the model's version.
    for (const Opset& opset : source.regions[0].imports) {
      if (graph.opset(function.body, opset.domain)) continue;
      graph.set_opset(function.body, opset.domain, opset.version);
    }
    for (Fields fields(message); fields.next(function_field::attribute_default);) {
      std::string_view body;
      function.defaults.push_back(parts.attribute(fields.bytes(), &body));
      parts.survey_graph(body);
    }
    RegionReader(source, graph, parts, function.body).read_function(message);
  } catch (const Error& error) {
    throw Error(
        fmt::format("function {}: {}", in_quotes(name), error.diagnostics().front().message));
  }
  source.functions.push_back(std::move(function));
}

void find_calls(Source& source, const Graph& graph) {
  if (source.functions.empty()) return;
  const auto called = [&source](OpId op) {
    const auto found = source.function_index.find(index_of(op));
    return found == source.function_index.end() ? nullptr : &source.functions[found->second];
  };
  for (std::uint32_t i = 0; i < graph.node_count(); ++i) {
    if (SourceFunction* function = called(graph[NodeId{i}].op)) function->is_called = true;
  }
  for (const OpId op : source.unseen_operators) {
    if (SourceFunction* function = called(op)) function->is_called_unseen = true;
  }
}

}  // namespace

std::string_view Source::message(NodeId node) const {
  Fields fields(field(node));
  return fields.next() ? fields.bytes() : std::string_view();
}

void read_model(Source& source, Graph& graph) {
  if (source.bytes.size() > limits::model_bytes) {
    throw Error("it is larger than protobuf's limit of 2 GB, so its weights must be external data");
  }
  try {
    const ModelParts model = split_model(source);
    PartReader parts(source, graph);
    read_main_graph(source, graph, parts, model);
    for (const std::string_view message : model.functions) {
      read_function(source, graph, parts, message);
    }
    find_calls(source, graph);
  } catch (const protozero::exception&) {
    throw Error("it is damaged: one of its messages is not valid protobuf");
  }
  source.nodes.resize(graph.node_count());
  const NodeId last{graph.node_count() - 1};
  const auto last_operands = graph.operands(last);
  reserve_large(source.operands, graph[last].first_operand + last_operands.size());
  source.operands.assign(last_operands.data() - graph[last].first_operand,
                         last_operands.data() + last_operands.size());
  std::sort(source.movable_tensors.begin(), source.movable_tensors.end(),
            [](const auto& a, const auto& b) { return a->message.data() < b->message.data(); });
}

}  // namespace graft::onnx
