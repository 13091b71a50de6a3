// Each file of kernels lists them in a table, sorted by name.
#pragma once

#include "onnx/kernels/context.hpp"

namespace graft::onnx {

struct Kernel {
  std::string_view name;
  /// Returns the first result, and gives the others to Context::set_result.
  Tensor (*run)(const kernels::Context&);
  int since = 1;             ///< Older versions mean something else, and are declined.
  bool dequantizes = false;  ///< Folding it would undo a model's quantization.
};

namespace kernels {

using Table = std::span<const Kernel>;

consteval Table sorted(Table table) {
  for (size_t i = 1; i < table.size(); ++i) {
    if (table[i - 1].name >= table[i].name) decline();
  }
  return table;
}

extern const Table binary_kernels;
extern const Table cast_kernels;
extern const Table control_kernels;
extern const Table generator_kernels;
extern const Table indexing_kernels;
extern const Table movement_kernels;
extern const Table ordering_kernels;
extern const Table product_kernels;
extern const Table reduction_kernels;
extern const Table resize_kernels;
extern const Table sequence_kernels;
extern const Table sliding_kernels;
extern const Table unary_kernels;
extern const Table view_kernels;

inline constexpr const Table* all_tables[] = {
    &binary_kernels,   &cast_kernels,     &control_kernels, &generator_kernels, &indexing_kernels,
    &movement_kernels, &ordering_kernels, &product_kernels, &reduction_kernels, &resize_kernels,
    &sequence_kernels, &sliding_kernels,  &unary_kernels,   &view_kernels,
};

}  // namespace kernels
}  // namespace graft::onnx
