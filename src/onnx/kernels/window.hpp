// The geometry of a kernel that slides over the spatial axes of a tensor.
#pragma once

#include <vector>

#include "onnx/kernels/context.hpp"

namespace graft::onnx::kernels {

// NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates
class Window {
 public:
  /// For Conv and the pools, over an image of the given spatial shape.
  static Window over(const Context& context, Shape image, Shape kernel);
  /// For ConvTranspose, whose input has the stops and whose result is the image.
  static Window transposed(const Context& context, Shape stops, Shape kernel);

  /// A cell of the kernel and the cell of the image under it, both as flat indices.
  struct Tap {
    int64_t kernel, image;
  };
  struct Stop {
    std::vector<Tap> taps;
    int64_t padded_count = 0;  ///< The kernel's cells over the image or its padding.
  };
  /// Describes the stop with this flat index.
  void look(int64_t index, Stop& stop) const;

  Ints image, kernel, stops;

 private:
  Window(const Context& context, Shape kernel);

  Ints strides_, dilations_, pads_;
  Ints reaches_;  // The kernel's extent once dilated.
  std::string_view auto_pad_;
};

}  // namespace graft::onnx::kernels
