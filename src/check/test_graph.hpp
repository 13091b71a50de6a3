// Builds the graphs that a test describes.
#pragma once

#include <string>
#include <vector>

#include "interp/context.hpp"

namespace graft::check {

class TestGraph {
 public:
  /// Adds the test's `given`s to the main region of an empty host.
  TestGraph(Context& context, const Test& test);

  /// Makes the `input` expressions the graph's outputs, node for node.
  void build_input();
  /// Drafts for the `expect` expressions, over the same inputs.
  std::vector<ValueId> build_expected(bool computes);

  /// In the order of the graph's inputs.
  std::vector<std::string> input_names() const;
  /// The `given` that a value is, or equals if it is a constant; otherwise empty.
  std::string_view name_of(ValueId value) const;

 private:
  std::vector<ValueId> build(Slice expressions, bool computes);

  Context& context_;
  const Test& test_;
  std::vector<ValueId> inputs_;    // for each given; none for a constant
  std::vector<Tensor> constants_;  // likewise; empty for an input
};

}  // namespace graft::check
