#include "onnx/ops/support/window.hpp"

#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

enum class Padding : std::uint8_t { given, valid, same_upper, same_lower };

// What the attributes say of each axis.
class Attributes {
 public:
  Attributes(const Inference& call, size_t rank) : call_(call), rank_(rank) {
    const std::string_view mode = call.text("auto_pad", "NOTSET");
    padding = mode == "VALID"        ? Padding::valid
              : mode == "SAME_UPPER" ? Padding::same_upper
              : mode == "SAME_LOWER" ? Padding::same_lower
                                     : Padding::given;
    if (padding == Padding::given && mode != "NOTSET" && !mode.empty())
      call.reject("auto_pad has no such mode");
  }

  Dim entry(std::string_view name, size_t index, Dim fallback, size_t per_axis = 1) const {
    const Shape list = call_.integers(name);
    if (list.empty()) return fallback;
    if (list.size() == per_axis * rank_) return list[index];
    call_.reject(std::string(name) + " has {} entries for {} spatial axes",
                 {std::ssize(list), static_cast<int64_t>(rank_)});
    return {};
  }

  WindowAxis axis(size_t index, Dim kernel) const {
    WindowAxis axis{.kernel = entry("kernel_shape", index, kernel),
                    .stride = entry("strides", index, 1),
                    .dilation = entry("dilations", index, 1),
                    .before = entry("pads", index, 0, 2),
                    .after = entry("pads", rank_ + index, 0, 2)};
    call_.expect_same(axis.kernel, kernel, "kernel_shape has {} where the weights have {}");
    for (Dim* size : {&axis.kernel, &axis.stride, &axis.dilation}) {
      if (!size->is_fixed() || size->fixed() > 0) continue;
      call_.reject("a kernel size, stride or dilation is {}", {*size});
      *size = {};
    }
    // The standard forbids both kinds of padding at once, and runtimes differ on which wins.
    if (padding != Padding::given && (axis.before != 0 || axis.after != 0))
      axis.before = axis.after = {};
    return axis;
  }

  bool is_same() const { return padding >= Padding::same_upper; }

  // Splits the padding that is needed. With less than `least`, runtimes start in different places.
  void split(WindowAxis& axis, Dim needed, int64_t least) const {
    const bool is_agreed = needed.is_fixed() && needed.fixed() >= least && axis.before.is_fixed();
    axis.before = axis.after = {};
    if (!is_agreed) return;
    const int64_t total = std::max<int64_t>(needed.fixed(), 0);
    axis.before = padding == Padding::same_upper ? total / 2 : total - total / 2;
    axis.after = total - axis.before.fixed();
  }

  Padding padding;

 private:
  const Inference& call_;
  size_t rank_;
};

// The length of the kernel once it is dilated.
Dim extent(DimTable& dims, const WindowAxis& axis) {
  return dims.add(dims.mul(dims.sub(axis.kernel, 1), axis.dilation), 1);
}

// The length that the stops cover, padding included.
Dim covered(DimTable& dims, const WindowAxis& axis) {
  return dims.add(dims.mul(dims.sub(axis.stops, 1), axis.stride), extent(dims, axis));
}

// Sets the stops of one axis, and returns by how much the padded image is longer than the kernel.
Dim slide(const Inference& call, const Attributes& attributes, WindowAxis& axis) {
  DimTable& dims = call.dims;
  if (attributes.is_same()) {
    axis.stops = call.ceil_div(axis.image, axis.stride);
    attributes.split(axis, dims.sub(covered(dims, axis), axis.image), -1);
    return 0;
  }
  const Dim slack =
      dims.sub(dims.add(axis.image, dims.add(axis.before, axis.after)), extent(dims, axis));
  axis.stops = dims.add(dims.floor_div(slack, axis.stride), 1);
  return slack;
}

void reject_as_too_small(const Inference& call, const WindowAxis& axis, Dim slack) {
  const Dim length = extent(call.dims, axis);
  call.reject("a window of {} is larger than its padded input of {}",
              {length, call.dims.add(length, slack)});
}

}  // namespace

Sizes spatial_sizes(DimList shape, size_t rank) {
  if (rank < 2) return {};
  return shape.size() == rank ? Sizes(shape.begin() + 2, shape.end()) : Sizes(rank - 2);
}

Window conv_window(const Inference& call, const Sizes& image, const Sizes& kernel) {
  const Attributes attributes(call, image.size());
  Window window;
  for (size_t i = 0; i < image.size(); ++i) {
    WindowAxis& axis = window.emplace_back(attributes.axis(i, kernel[i]));
    axis.image = image[i];
    if (const Dim slack = slide(call, attributes, axis); call.is_at_least(-1, slack)) {
      reject_as_too_small(call, axis, slack);
      axis.stops = {};
    }
    if (!attributes.is_same()) call.require_positive(axis.stops);
  }
  return window;
}

Window pool_window(const Inference& call) {
  DimTable& dims = call.dims;
  const Sizes image = spatial_sizes(call.shape(0), call.shape(0).size());
  const Attributes attributes(call, image.size());
  const bool rounds_up = call.integer("ceil_mode", 0) != 0;
  Window window;
  for (size_t i = 0; i < image.size(); ++i) {
    WindowAxis& axis = window.emplace_back(attributes.axis(i, Dim()));
    axis.image = image[i];
    const Dim slack = slide(call, attributes, axis);
    if (attributes.is_same()) {
      // ONNX Runtime pads as if there were no dilation.
      if (axis.dilation != 1) axis.stops = {};
    } else if (rounds_up) {
      // A last window that would start in the padding is dropped.
      const Dim rounded = dims.add(call.ceil_div(slack, axis.stride), 1);
      Dim stops = dims.min(rounded, call.ceil_div(dims.add(axis.image, axis.before), axis.stride));
      // Before opset 22 runtimes drop it, and ONNX's checker counts it.
      const bool may_be_late =
          stops != rounded &&
          !call.is_at_least(dims.sub(extent(dims, axis), axis.stride), axis.after);
      if (may_be_late && call.is_before(22)) stops = {};
      // The standard ignores ceil_mode beside auto_pad, and ONNX Runtime does not.
      axis.stops = attributes.padding == Padding::given || stops == axis.stops ? stops : Dim();
    } else if (axis.stride != 1 && !call.is_at_least(slack, 0)) {
      // Runtimes round towards zero, so a window that overhangs by less than a stride stops once.
      axis.stops = dims.max(axis.stops, dims.min(dims.max(dims.add(slack, axis.stride), 0), 1));
    }
    if (call.checks_validity() && call.is_at_least(dims.mul(axis.stride, -2), slack))
      reject_as_too_small(call, axis, slack);
  }
  return window;
}

Window transposed_window(const Inference& call, const Sizes& stops, const Sizes& kernel) {
  DimTable& dims = call.dims;
  const Attributes attributes(call, stops.size());
  const Shape wanted = call.integers("output_shape");
  Window window;
  for (size_t i = 0; i < stops.size(); ++i) {
    WindowAxis& axis = window.emplace_back(attributes.axis(i, kernel[i]));
    axis.stops = stops[i];
    const Dim full = dims.add(covered(dims, axis), attributes.entry("output_padding", i, 0));
    if (wanted.empty() && !attributes.is_same()) {
      axis.image = dims.sub(full, dims.add(axis.before, axis.after));
      continue;
    }
    if (wanted.empty()) axis.image = dims.mul(axis.stops, axis.stride);
    if (wanted.size() == stops.size()) axis.image = wanted[i];
    const Dim needed = dims.sub(full, axis.image);
    // Runtimes disagree where SAME would need negative padding.
    if (wanted.empty() && !call.is_at_least(needed, 0)) axis.image = {};
    // Version 1 states the opposite split of an odd total.
    const bool is_disputed = call.is_before(11) && needed.is_fixed() && needed.fixed() % 2 == 1;
    attributes.split(axis, is_disputed ? Dim() : needed, attributes.is_same() ? 0 : -1);
  }
  return window;
}

DimList window_shape(const Inference& call, Dim channels, const Window& window,
                     Dim WindowAxis::*field) {
  if (window.empty()) return {};
  Sizes sizes{call.size(0, 0), channels};
  for (const WindowAxis& axis : window) sizes.push_back(axis.*field);
  return call.list(sizes);
}

Taps::Taps(const Evaluation& call, const Window& window, int64_t depth, int64_t planes)
    : window_(window) {
  require(!window.empty());
  for (const WindowAxis& axis : window) {
    // Within these bounds no position overflows.
    for (const Dim size : {axis.image, axis.kernel, axis.stride, axis.dilation, axis.stops})
      require(fixed(size) > 0 && fixed(size) <= INT32_MAX);
    for (const Dim pad : {axis.before, axis.after})
      require(fixed(pad) >= 0 && fixed(pad) <= INT32_MAX);
    image.push_back(axis.image.fixed());
    kernel.push_back(axis.kernel.fixed());
    stops.push_back(axis.stops.fixed());
  }
  area = product(image);
  cell_count = product(kernel);
  stop_count = product(stops);
  constexpr int64_t steps_per_axis = 8;  // to find where a cell lies in the image
  call.spend(
      times(times(stop_count, cell_count), plus(planes, steps_per_axis * std::ssize(kernel))));
  constexpr int64_t most_cells = 1 << 21, most_stops = 256;
  require(cell_count <= std::max<int64_t>(area, most_cells));
  longest_run_ = std::clamp<int64_t>(most_cells / times(cell_count, std::max<int64_t>(depth, 1)), 1,
                                     most_stops);
}

bool Taps::next() {
  first += count;
  count = std::min(longest_run_, stop_count - first);
  table_.assign(cell_count * count, 0);
  std::vector<int64_t> corners(count);
  int64_t later_stops = stop_count, later_cells = cell_count;
  for (size_t i = 0; i < window_.size(); ++i) {
    const WindowAxis& axis = window_[i];
    const int64_t size = image[i], padded_end = size + axis.after.fixed();
    later_stops /= stops[i];
    later_cells /= kernel[i];
    for (int64_t s = 0; s < count; ++s)
      corners[s] = (first + s) / later_stops % stops[i] * axis.stride.fixed() - axis.before.fixed();
    for (int64_t cell = 0; cell < cell_count; ++cell) {
      const int64_t shift = cell / later_cells % kernel[i] * axis.dilation.fixed();
      int64_t* places = table_.data() + cell * count;
      for (int64_t s = 0; s < count; ++s) {
        const int64_t at = corners[s] + shift;
        const bool is_inside = places[s] >= 0 && at >= 0 && at < size;
        places[s] = is_inside ? places[s] * size + at
                              : std::min(places[s], at < padded_end ? in_padding : beyond_padding);
      }
    }
  }
  return count > 0;
}

}  // namespace graft::onnx::ops
