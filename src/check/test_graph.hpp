// Builds the graphs that a test describes.
#pragma once

#include <string>
#include <vector>

#include "rewrite/plan.hpp"

namespace graft::check {

/// What a graph gives and does.
struct Results {
  std::vector<ValueId> outputs;
  /// The nodes that read or write, in order.
  std::vector<NodeId> ordered;
};

class TestGraph {
 public:
  /// Adds the test's `given`s to the main region of an empty host.
  TestGraph(Context& context, const Test& test);

  /// Makes the `input` expressions the graph's outputs, node for node.
  void build_input();
  /// Drafts for the `expect` expressions, over the same inputs.
  Results build_expected(bool computes);
  /// Of the graph as it is now.
  Results found() const;

  /// In the order of the graph's inputs.
  std::vector<std::string> input_names() const;
  /// The `given` that a value is, or equals if it is a constant; otherwise empty.
  std::string_view name_of(ValueId value) const;

 private:
  std::vector<ValueId> build(Slice expressions, bool computes, Plan& plan);
  Results results(std::vector<ValueId> outputs, std::vector<NodeId> nodes) const;

  Context& context_;
  const Test& test_;
  std::vector<ValueId> inputs_;    // for each given; none for a constant
  std::vector<Tensor> constants_;  // likewise; empty for an input
};

}  // namespace graft::check
