// What ONNX's operators mean: the types and symbolic shapes of their results, and their values.
#pragma once

#include <span>

#include <graft/host.hpp>

namespace graft::onnx::ops {

struct Implementation;

/// Null if nothing is known of the operator.
const Implementation* find(OpName op);
/// As Host::infer.
void infer(const Implementation& op, const Graph& graph, const Call& call,
           std::span<ValueType> results);
/// As Host::infer_body_input.
ValueType body_input_type(const Graph& graph, const Call& call, std::size_t position);
/// As Host::compute.
bool compute(const Implementation& op, const Call& call, Computation& computation,
             std::span<Tensor> results);

}  // namespace graft::onnx::ops
