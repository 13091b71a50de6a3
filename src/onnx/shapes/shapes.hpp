// Inference of types, symbolic shapes and the elements of shape tensors for ONNX operators.
#pragma once

#include <span>

#include <graft/host.hpp>

namespace graft::onnx {

struct ShapeRule;

/// Null if the operator has none.
const ShapeRule* find_shape_rule(OpName op);
/// As Host::infer.
void run_shape_rule(const ShapeRule& rule, const Graph& graph, const Call& call,
                    std::span<ValueType> results);
/// As Host::infer_body_input.
ValueType body_input_type(const Graph& graph, const Call& call, std::size_t position);

}  // namespace graft::onnx
