// The old names of onnx/ops/ops.hpp.
#pragma once

#include "onnx/ops/ops.hpp"

namespace graft::onnx {

struct Kernel;

inline const Kernel* find_kernel(OpName op) {
  return reinterpret_cast<const Kernel*>(ops::find(op));
}
inline bool run_kernel(const Kernel& kernel, const Call& call, Computation& computation,
                       std::span<Tensor> results) {
  return ops::compute(reinterpret_cast<const ops::Implementation&>(kernel), call, computation,
                      results);
}

}  // namespace graft::onnx
