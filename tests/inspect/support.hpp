#pragma once

#include <graft/graft.hpp>

#include "../onnx/protos.hpp"

namespace graft::onnx::testing {

/// As `node`, and named "n" and its first output: `na` for "Relu(x) -> a".
Bytes step(std::string_view text, const Bytes& more = {});
Bytes scalar(std::string_view name, float number);
/// With the input `x`, an f32[2, 3], and the output `y`.
Model model_of(const Bytes& graph, int opset = 18);
Pack pack_of(std::string_view rules);

/// The example model, and those in the folder that GRAFT_MODELS names.
std::vector<std::filesystem::path> real_models();

}  // namespace graft::onnx::testing
