// Turns a model into bytes, copying from its file all that is as it was.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "onnx/io/tensor_writer.hpp"
#include "onnx/io/type_writer.hpp"
#include "onnx/state.hpp"

namespace graft::onnx {

/// The result refers to the model's bytes and tensors. Throws Error with the cause alone.
EncodedModel encode(const Graph& graph, const Model::State& state, const DataPlan& plan);

class Writer {
 public:
  Writer(const Graph& graph, const Model::State& state, const DataPlan& plan,
         EncodedModel& encoded);
  void write_model();

 private:
  /// How an output of a region is written.
  struct Output {
    ValueId value;
    std::string name;
    ValueId declared_as = ValueId::none;  ///< Its name in the file.
    bool needs_identity = false;
  };
  /// The ValueInfoProtos of a graph in the file, by name.
  using Declarations = boost::unordered_flat_map<std::uint32_t, std::string_view>;

  // writer.cpp
  void write_function(const SourceFunction& function);
  void write_new_function(RegionId body);
  void write_import(Key key, const Opset& opset);
  void copy_import(const Fields& field, RegionId root);
  /// By the region of each body.
  std::vector<bool> functions_in_use() const;

  // region_writer.cpp
  void write_graph(RegionId region);
  Declarations copy_graph(RegionId region);
  bool stores_constants_as_nodes(RegionId region) const;
  std::vector<Output> plan_outputs(RegionId region);
  void require_own_name(std::string_view output);
  void write_nodes(Key key, RegionId region, const std::vector<Output>& outputs);
  void write_new_initializers(RegionId region);
  void write_inputs(RegionId region, const Declarations& declared);
  void write_inner_types(RegionId region, const std::vector<Output>& outputs,
                         const Declarations& declared);
  std::string_view declaration(const Declarations& declared, ValueId value) const;

  // node_writer.cpp
  void write_node(Key key, NodeId node);
  bool is_unchanged(NodeId node) const;
  bool has_unsorted_axes(NodeId node) const;
  void write_sorted(const Attribute& axes);
  void write_values(NodeId node, std::size_t operand_count);
  void write_changed_node(NodeId node);
  void write_new_node(NodeId node);
  void write_notes(const Notes& notes);
  void write_attribute(const Attribute& attribute);
  void write_constant_node(Key key, const Tensor& tensor, const std::string& name);
  void write_identity(Key key, ValueId value, std::string_view name);

  /// Valid until the next name is asked for.
  std::string_view name(ValueId value) { return names_.spell(graph_, value, buffer_); }
  void use_domain(std::string_view domain) { used_domains_.insert(domain); }

  const Graph& graph_;
  const Model::State& state_;
  const Source& source_;
  const Names& names_;
  Encoder& out_;
  TensorWriter tensors_;
  TypeWriter types_;
  std::string buffer_;
  std::set<std::string_view> used_domains_;  // by new nodes
  std::vector<Opset> function_imports_;      // those that functions gained
};

}  // namespace graft::onnx
