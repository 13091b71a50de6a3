// Brings the nodes of a model to one opset.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "onnx/state.hpp"
#include "program/program.hpp"

namespace graft::onnx {

/// A node of the model as it was, which the other opset cannot express.
struct Inconvertible {
  NodeId node;
  std::string reason;
};

/// Null if the opset lacks the operator.
const OperatorVersion* version_in(const Program& program, std::string_view op, int opset);

/// Whether every node of one version is, as it stands, one of the other with the same meaning.
bool is_valid_unchanged(const Program& program, const OperatorVersion* before,
                        const OperatorVersion* after);

/// Replaces every call of the functions whose bodies are marked, where that is possible.
void inline_calls(Model& model, Model::State& state, const std::vector<bool>& bodies,
                  std::span<Observer* const> observers);

/// Converts the nodes of the marked graphs and functions, and sets the opset of all. If some node
/// cannot be converted, the model is left half done.
std::vector<Inconvertible> convert_nodes(Model& model, Model::State& state,
                                         const std::vector<bool>& roots, int opset,
                                         std::span<Observer* const> observers);

}  // namespace graft::onnx
