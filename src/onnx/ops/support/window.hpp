// The geometry of a kernel that slides over the spatial axes of an image, for shapes and values
// alike.
#pragma once

#include <vector>

#include "onnx/ops/support/evaluation.hpp"

namespace graft::onnx::ops {

/// One spatial axis. What runtimes disagree on is unknown.
struct WindowAxis {
  Dim image, kernel, stride, dilation;
  Dim before, after;  ///< The padding.
  Dim stops;          ///< The number of places where the kernel stops.
};
using Window = boost::container::small_vector<WindowAxis, 3>;

/// The sizes after the batch and the channels, for a shape that must have rank `rank`.
Sizes spatial_sizes(DimList shape, size_t rank);
/// For Conv. A size of `kernel` may be unknown, if the attribute "kernel_shape" gives it.
Window conv_window(const Inference& call, const Sizes& image, const Sizes& kernel);
Window pool_window(const Inference& call);
/// For ConvTranspose, whose input has the stops and whose result is the image.
Window transposed_window(const Inference& call, const Sizes& stops, const Sizes& kernel);
/// The batch size of operand 0, `channels`, and one field of each axis. None for an empty window.
DimList window_shape(const Inference& call, Dim channels, const Window& window,
                     Dim WindowAxis::*field);

/// Where each cell of the kernel lies in the image, for a run of stops at a time.
class Taps {
 public:
  static constexpr int64_t in_padding = -1, beyond_padding = -2;

  /// Each stop reads `depth` planes of the image, and all are charged for `planes`.
  Taps(const Evaluation& call, const Window& window, int64_t depth, int64_t planes);

  /// Moves to the next run. False after the last.
  bool next();
  /// For each stop of the run, the flat index in the image under this cell, or one of the above.
  const int64_t* under(int64_t cell) const { return table_.data() + cell * count; }

  Ints image, kernel, stops;
  int64_t area = 1, cell_count = 1, stop_count = 1;  ///< The products of those.
  int64_t first = 0, count = 0;                      ///< The run.

 private:
  Window window_;
  int64_t longest_run_ = 1;
  std::vector<int64_t> table_;
};

}  // namespace graft::onnx::ops
