#include "onnx/kernels/kernels.hpp"

#include "onnx/kernels/table.hpp"

namespace graft::onnx {

const Kernel* find_kernel(OpName op) {
  using namespace kernels;
  if (!op.domain.empty()) return nullptr;
  for (const Table* table : all_tables) {
    const auto found = std::partition_point(
        table->begin(), table->end(), [&](const Kernel& kernel) { return kernel.name < op.name; });
    if (found != table->end() && found->name == op.name) return &*found;
  }
  return nullptr;
}

bool run_kernel(const Kernel& kernel, const Call& call, Computation& computation,
                std::span<Tensor> results) {
  const kernels::Context context(call, computation, results);
  if (results.empty() || context.is_before(kernel.since)) return false;
  if (kernel.dequantizes && computation.is_folding()) return false;
  std::fill(results.begin(), results.end(), Tensor());
  try {
    results[0] = kernel.run(context);
  } catch (const kernels::Declined&) {
    return false;
  }
  return std::all_of(results.begin(), results.end(),
                     [](const Tensor& result) { return static_cast<bool>(result); });
}

}  // namespace graft::onnx
