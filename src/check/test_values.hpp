// Runs a test's graph on random inputs, before and after the rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/test_graph.hpp"

namespace graft {

class ValueCheck {
 public:
  /// Runs the graph as it is now, and keeps what it gives.
  ValueCheck(Context& context, const TestGraph& test);

  /// Runs it again. A failure shows the inputs on which the two differ.
  std::optional<Diagnostic> compare(Context& context);
  /// After `compare`: why nothing could be compared, or empty.
  const std::string& not_run() const { return not_run_; }

 private:
  struct Trial {
    std::vector<Tensor> inputs, outputs;
  };
  std::optional<std::vector<Tensor>> run(Context& context, const std::vector<Tensor>& inputs);
  Diagnostic failure(Context& context, const Trial& trial, std::string label) const;

  std::vector<std::string> names_;
  std::vector<Trial> trials_;
  std::string not_run_;
};

}  // namespace graft
