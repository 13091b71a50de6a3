// The constant evaluator for ONNX operators.
#pragma once

#include <span>

#include <graft/host.hpp>

namespace graft::onnx {

struct Kernel;

/// Null if the operator has none.
const Kernel* find_kernel(OpName op);
/// As Host::compute.
bool run_kernel(const Kernel& kernel, const Call& call, Computation& computation,
                std::span<Tensor> results);

}  // namespace graft::onnx
