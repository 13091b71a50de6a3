// One node of a graph, with tensors in place of its operands.
#pragma once

#include <string>

#include "interp/node_view.hpp"

namespace graft::check {

class NodeCall {
 public:
  /// `operands` go by the node's own positions, and must outlive this. With `is_wide`, attributes
  /// that name a float type or hold floats say f64.
  NodeCall(Context& context, NodeId node, std::span<const Tensor> operands, bool is_wide = false);

  bool compute(Computation& computation, std::span<Tensor> results);
  /// What the host can tell of the results, and why they cannot exist, if it knows.
  std::vector<ValueType> infer(std::string& fault);

  const Invocation& invocation() const { return invocation_; }

 private:
  Call call();

  Context& context_;
  Invocation invocation_;
  Form form_;
  SmallVector<Operand, 4> operands_;
  SmallVector<Attribute, 4> attributes_;
};

}  // namespace graft::check
