// What a model was read from. It never changes, and copies of the model share it.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <graft/graph.hpp>

#include "onnx/io/input_file.hpp"

namespace graft::onnx {

class StoredTensor;

using NameSet = boost::unordered_flat_set<std::string_view, std::hash<std::string_view>>;

/// A run of Source::bytes, in half the room of a view.
struct Extent {
  std::uint32_t offset = 0, size = 0;
};

/// A GraphProto or a FunctionProto. Each list has the value that each such field names, in order.
struct SourceRegion {
  std::string_view message;
  std::vector<ValueId> inputs, outputs, initializers;
  std::vector<ValueId> value_infos;  ///< None for a name that nothing defines.
  /// Only on a root.
  std::vector<Opset> imports;
  /// Only on a root: values of its subgraphs whose names an enclosing graph defines too.
  std::vector<ValueId> shadowing;
};

struct SourceFunction {
  OpId op = OpId::none;
  RegionId body = RegionId::none;
  std::vector<Attribute> defaults;
  bool is_called = false;
  /// By a graph that the index does not hold, so the call stays whatever rules do.
  bool is_called_unseen = false;
};

struct Overload {
  std::string_view op_type, overload;
};

/// Tensors of this size or more go to external data, where a model has any.
inline constexpr std::size_t large_tensor_bytes = 1024;
/// From this IR version on, an initializer need not be an input, and one that is can be overridden.
inline constexpr std::int64_t ir_with_plain_initializers = 4;

struct Source {
  std::string_view view(Extent extent) const { return {bytes.data() + extent.offset, extent.size}; }
  Extent extent(std::string_view part) const {
    if (part.empty()) return {};
    return {static_cast<std::uint32_t>(part.data() - bytes.data()),
            static_cast<std::uint32_t>(part.size())};
  }

  bool has(NodeId node) const { return index_of(node) < nodes.size(); }
  bool has(ValueId value) const { return index_of(value) < names.size(); }
  bool has(RegionId region) const { return index_of(region) < regions.size(); }
  const SourceRegion& operator[](RegionId region) const { return regions[index_of(region)]; }
  std::string_view name(ValueId value) const { return view(names[index_of(value)]); }
  /// The NodeProto with its key and length; empty for a sink.
  std::string_view field(NodeId node) const { return view(nodes[index_of(node)]); }
  std::string_view message(NodeId node) const;
  /// Null unless the operator is a function of the model.
  const SourceFunction* function(OpId op) const {
    const auto found = function_index.find(index_of(op));
    return found == function_index.end() ? nullptr : &functions[found->second];
  }

  std::string label;  ///< For messages.
  std::string_view bytes;
  std::shared_ptr<const void> owner;
  std::filesystem::path path;  ///< Absolute; empty for a model from memory.
  const InputFile* file = nullptr;
  DataFiles data_files;
  std::int64_t ir_version = 0;

  std::vector<Extent> nodes;
  std::vector<Extent> names;
  std::vector<ValueId> operands;  ///< As the graph had them at first.
  std::vector<SourceRegion> regions;
  std::vector<SourceFunction> functions;
  /// The initializers of the main graph that a caller may override, by their inputs.
  std::vector<std::pair<ValueId, Tensor>> defaults;
  boost::unordered_flat_map<std::uint32_t, std::uint32_t> function_index;  ///< By OpId.
  /// By OpId. Each overload is an operator of its own, named "op_type:overload".
  boost::unordered_flat_map<std::uint32_t, Overload> overloads;
  /// Values that are named where graft does not edit, so their names must stay.
  boost::unordered_flat_set<std::uint32_t> pinned;
  /// Nodes that name values elsewhere than in their inputs and outputs.
  boost::unordered_flat_set<std::uint32_t> naming_nodes;
  /// Those of the nodes in training graphs and other graphs that stay as bytes.
  std::vector<OpId> unseen_operators;
  /// The names that a generated one could equal.
  NameSet lookalikes;
  /// The large and the external tensors, in file order.
  std::vector<std::shared_ptr<const StoredTensor>> movable_tensors;
  bool has_notes = false;  ///< Some node has metadata or a doc string.
};

/// Fills the rest of `source`, and `graph`, from `source.bytes`. Throws Error with the cause alone.
void read_model(Source& source, Graph& graph);

}  // namespace graft::onnx
