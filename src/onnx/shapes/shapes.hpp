// The old names of onnx/ops/ops.hpp.
#pragma once

#include "onnx/ops/ops.hpp"

namespace graft::onnx {

struct ShapeRule;

using ops::body_input_type;
inline const ShapeRule* find_shape_rule(OpName op) {
  return reinterpret_cast<const ShapeRule*>(ops::find(op));
}
inline void run_shape_rule(const ShapeRule& rule, const Graph& graph, const Call& call,
                           std::span<ValueType> results) {
  ops::infer(reinterpret_cast<const ops::Implementation&>(rule), graph, call, results);
}

}  // namespace graft::onnx
