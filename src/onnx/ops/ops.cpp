#include "onnx/ops/ops.hpp"

#include <algorithm>

#include "base/spill.hpp"
#include "onnx/ops/family.hpp"

namespace graft::onnx::ops {
namespace {

bool has_word(std::string_view words, std::string_view word) {
  for (size_t at = words.find(word); at != words.npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

constexpr Family all_families[] = {
    {"", &binary_ops},
    {"", &reshape_ops},
    {"", &slice_ops},
    {"", &generator_ops},
    {"", &cast_ops},
    {"", &unary_ops},
    {"", &indexing_ops},
    {"", &layout_ops},
    {"", &product_ops},
    {"", &reduction_ops},
    {"", &layer_ops},
    {"", &convolution_ops},
    {"", &pooling_ops},
    {"", &resize_ops},
    {"", &quantization_ops},
    {"", &ordering_ops},
    {"", &control_ops},
    {"", &sequence_ops},
    {"", &einsum_ops},
    {"", &recurrent_ops},
    {"", &sampling_ops},
    {"", &signal_ops},
    {"com.microsoft", &ort_fused_ops},
    {"com.microsoft", &ort_quantization_ops},
    {"ai.onnx.ml", &machine_learning_ops},
    {"ai.onnx.preview", &preview_ops},
};

}  // namespace

std::span<const Family> families() { return all_families; }

const Implementation* find(OpName op) {
  if (op.name.empty() || op.name.find(' ') != op.name.npos) return nullptr;
  for (const Family& family : all_families) {
    if (family.domain != op.domain) continue;
    for (const Implementation& entry : *family.table) {
      if (has_word(entry.names, op.name)) return &entry;
    }
  }
  return nullptr;
}

void infer(const Implementation& op, const Graph& graph, const Call& call,
           std::span<ValueType> results) {
  Inference(call, graph.dims(), &graph, results).run(op.shape_rule);
}

bool compute(const Implementation& op, const Call& call, Computation& computation,
             std::span<Tensor> results) {
  if (op.kernel == nullptr || results.empty()) return false;
  const Evaluation evaluation(call, op.shape_rule, computation, results);
  if (evaluation.is_before(op.kernel_since)) return false;
  std::fill(results.begin(), results.end(), Tensor());
  try {
    results[0] = op.kernel(evaluation);
  } catch (const Declined&) {
    return false;
  }
  if (computation.is_folding()) std::ranges::transform(results, results.begin(), spilled_if_needed);
  return std::all_of(results.begin(), results.end(),
                     [](const Tensor& result) { return static_cast<bool>(result); });
}

}  // namespace graft::onnx::ops
