#include "onnx/kernels/window.hpp"

#include "onnx/kernels/strided.hpp"

namespace graft::onnx::kernels {

Window::Window(const Context& context, Shape kernel)
    : kernel(kernel),
      strides_(context.integers("strides", kernel.size(), 1)),
      dilations_(context.integers("dilations", kernel.size(), 1)),
      pads_(context.integers("pads", 2 * kernel.size(), 0)),
      auto_pad_(context.text("auto_pad", "NOTSET")) {
  require(!kernel.empty() &&
          same(kernel, context.has("kernel_shape") ? context.get<Shape>("kernel_shape") : kernel));
  require(auto_pad_ == "NOTSET" || auto_pad_ == "VALID" || auto_pad_ == "SAME_UPPER" ||
          auto_pad_ == "SAME_LOWER");
  for (const int64_t pad : pads_) require(pad == 0 || (pad > 0 && auto_pad_ == "NOTSET"));
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    require(kernel[axis] > 0 && strides_[axis] > 0 && dilations_[axis] > 0);
    reaches_.push_back(plus(times(kernel[axis] - 1, dilations_[axis]), 1));
  }
}

Window Window::over(const Context& context, Shape image, Shape kernel) {
  require(image.size() == kernel.size());
  Window window(context, kernel);
  window.image = Ints(image);
  const bool rounds_up = context.flag("ceil_mode");
  for (size_t axis = 0; axis < image.size(); ++axis) {
    const int64_t size = image[axis], stride = window.strides_[axis], reach = window.reaches_[axis];
    int64_t& before = window.pads_[axis];
    int64_t& after = window.pads_[image.size() + axis];
    if (window.auto_pad_.starts_with("SAME")) {
      const int64_t total = plus((divide_up(size, stride) - 1) * stride, reach) - size;
      // Where less than no padding is needed, runtimes differ on where the first window starts.
      require(total >= -1);
      const int64_t padding = std::max<int64_t>(total, 0);
      before = window.auto_pad_ == "SAME_UPPER" ? padding / 2 : padding - padding / 2;
      after = padding - before;
    }
    const int64_t room = plus(plus(size, before), after) - reach;
    require(size > 0 && room >= 0);
    int64_t last = room / stride;
    if (rounds_up && room % stride != 0 && times(last + 1, stride) < size + before) {
      require(window.auto_pad_ == "NOTSET");
      plus(times(++last, stride), reach);
    }
    window.stops.push_back(last + 1);
  }
  return window;
}

Window Window::transposed(const Context& context, Shape stops, Shape kernel) {
  require(stops.size() == kernel.size());
  Window window(context, kernel);
  window.stops = Ints(stops);
  window.image = context.integers("output_shape", stops.size(), 0);
  const Ints extras = context.integers("output_padding", stops.size(), 0);
  for (size_t axis = 0; axis < stops.size(); ++axis) {
    const int64_t stride = window.strides_[axis];
    require(stops[axis] > 0 && extras[axis] >= 0);
    const int64_t full =
        plus(plus(times(stops[axis] - 1, stride), window.reaches_[axis]), extras[axis]);
    int64_t& size = window.image[axis];
    if (!context.has("output_shape")) {
      if (!window.auto_pad_.starts_with("SAME")) {
        size = full - plus(window.pads_[axis], window.pads_[stops.size() + axis]);
        require(size > 0);
        continue;
      }
      size = times(stops[axis], stride);
    }
    // Version 1 states the opposite split of an odd total, and no runtime pads by less than none.
    require(size > 0 && full - size >= (window.auto_pad_.starts_with("SAME") ? 0 : -1));
    const int64_t total = std::max<int64_t>(full - size, 0);
    require(total % 2 == 0 || !context.is_before(11));
    window.pads_[axis] = window.auto_pad_ == "SAME_UPPER" ? total / 2 : total - total / 2;
    window.pads_[stops.size() + axis] = total - window.pads_[axis];
  }
  return window;
}

void Window::look(int64_t index, Stop& stop) const {
  const size_t rank = image.size();
  Ints corner(rank), cell(rank, 0);
  for (size_t axis = rank; axis-- > 0; index /= stops[axis]) {
    corner[axis] = index % stops[axis] * strides_[axis] - pads_[axis];
  }
  stop.taps.clear();
  stop.padded_count = 0;
  int64_t kernel_index = 0;
  do {
    int64_t image_index = 0;
    bool is_inside = true, is_padded = true;
    for (size_t axis = 0; axis < rank; ++axis) {
      const int64_t at = corner[axis] + cell[axis] * dilations_[axis];
      is_inside &= at >= 0 && at < image[axis];
      is_padded &= at < image[axis] + pads_[rank + axis];
      if (is_inside) image_index = image_index * image[axis] + at;
    }
    if (is_inside) stop.taps.push_back({kernel_index, image_index});
    stop.padded_count += is_padded ? 1 : 0;
    ++kernel_index;
  } while (advance(cell, kernel));
}

}  // namespace graft::onnx::kernels
