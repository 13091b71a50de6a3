// Builds a node again in the form that another opset has for it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "interp/node_view.hpp"
#include "rewrite/editor.hpp"
#include "rewrite/planner.hpp"

namespace graft::onnx {

/// A node is read in its own opset, Node::opset, and built in that of its region.
class Rebuilder {
 public:
  Rebuilder(const Pack& pack, Host& host, std::span<Observer* const> observers);

  /// Replaces the node, unless it can stay as it is. Otherwise says why it cannot be built.
  std::optional<std::string> rebuild(NodeId node);

 private:
  NodeId build_draft(NodeId node);
  Invocation read_call(NodeId node, const Form& source, const Form& target);
  void move_input(Invocation& call, NodeId node, std::uint32_t position, bool to_attribute);
  NodeId scan_over_batch(NodeId node);
  bool is_copy(NodeId draft, NodeId node) const;

  Context context_;
  Graph& graph_;
  Planner planner_;
  Editor editor_;
};

}  // namespace graft::onnx
