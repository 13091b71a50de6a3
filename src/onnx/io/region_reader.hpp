// Reads one graph or function, and the graphs within it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "onnx/io/part_reader.hpp"
#include "onnx/io/scope.hpp"

namespace graft::onnx {

class RegionReader {
 public:
  /// `outer` is the reader of the enclosing graph, and `owner` its node that holds this one.
  RegionReader(Source& source, Graph& graph, PartReader& parts, RegionId region,
               RegionReader* outer = nullptr, NodeId owner = NodeId::none);

  /// Initializers with a name in `trained` are not constants.
  void read_graph(std::string_view message, const NameSet& trained = {});
  void read_function(std::string_view message);
  /// Keeps the values that PartReader::mentions names, and empties that list.
  void pin_mentions();

 private:
  struct LateOperand {
    NodeId node;
    std::uint32_t position;
    std::string_view name;
  };
  struct Body {
    RegionId region;
    NodeId owner;
    std::string_view message;
  };
  struct Parts;

  SourceRegion& record() { return source_.regions[index_of(region_)]; }
  void reserve(const Parts& parts);
  void define(ValueId value, std::string_view name);
  ValueId find(std::string_view name, NodeId user = NodeId::none);
  void read_inputs(const Parts& parts, const NameSet& trained);
  void read_node(std::string_view field, std::string_view message);
  void read_rest(const Parts& parts, bool is_function);
  void annotate(ValueId value, std::string_view value_info);
  void pin(ValueId value);
  void check_order();
  std::string describe(NodeId node) const;

  Source& source_;
  Graph& graph_;
  PartReader& parts_;
  RegionId region_;
  RegionReader* outer_;
  NodeId owner_;
  int depth_;
  Scope values_;
  std::vector<LateOperand> late_operands_;
  std::vector<Body> bodies_;
  bool looks_ahead_ = false;  // some node uses a value that a later one computes

  // The node being read.
  std::vector<ValueId> operands_;
  std::vector<std::string_view> results_;
  std::vector<Attribute> attributes_;
};

}  // namespace graft::onnx
