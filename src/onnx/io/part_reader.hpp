// Reads the parts of a model that define no values: types, tensors, attributes, operators.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <graft/onnx.hpp>

#include "onnx/io/source.hpp"
#include "onnx/io/stored_tensor.hpp"

namespace graft::onnx {

class PartReader {
 public:
  PartReader(Source& source, Graph& graph) : source_(source), graph_(graph) {}

  /// Of a TypeProto.
  ValueType type(std::string_view message, bool with_shape);
  ReadTensor tensor(std::string_view message);
  OpId op(std::string_view domain, std::string_view op_type, std::string_view overload);
  /// A graph is left as Opaque, with its message in `graph`. The names that other opaque values
  /// use are added to `mentions`.
  Attribute attribute(std::string_view message, std::string_view* graph);
  /// What a Constant node with this attribute holds, if graft can read it.
  static Tensor constant(const Attribute& attribute);

  // These go through what stays as bytes, for its external data, its calls and its names.
  void survey_graph(std::string_view message);
  void survey_sparse_tensor(std::string_view message);
  void survey_quantization(std::string_view message);
  void survey_device_configuration(std::string_view message);

  /// Every name of the model passes through here, so that no generated name equals one.
  void notice(std::string_view name) {
    const std::size_t last = name.find_last_not_of('_');
    if (last == std::string_view::npos || name[last] < '0' || name[last] > '9') return;
    if (name.find("__") != std::string_view::npos) source_.lookalikes.insert(name);
  }

  std::vector<std::string_view> mentions;

 private:
  void mention(std::string_view name);
  void survey_node(std::string_view message);
  void survey_attribute(std::string_view message);
  DimList shape(std::string_view message);

  Source& source_;
  Graph& graph_;
  int depth_ = 0;
  std::vector<std::int64_t> integers_;
  std::vector<double> reals_;
  std::vector<std::string_view> texts_;
};

/// Of a TensorShapeProto.Dimension; none if it says nothing.
std::optional<Size> declared_size(std::string_view message);
Dim to_dim(const Size& size, DimTable& table);

/// Throws Error past the limit.
void check_nesting(int depth);

}  // namespace graft::onnx
