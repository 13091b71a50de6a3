// Resize, one axis at a time.
#include <cmath>
#include <vector>

#include "onnx/kernels/convert.hpp"
#include "onnx/kernels/strided.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
namespace {

struct Axis {
  int64_t index = 0, old_size = 0, size = 0;
  double scale = 1;
  double start = 0, end = 1;  // The region of interest.

  // Where a position of the result lies in the input.
  template <class Real>
  Real source(std::string_view mode, int64_t position) const {
    const auto x = static_cast<Real>(position), factor = static_cast<Real>(scale);
    const auto from = static_cast<Real>(old_size), to = static_cast<Real>(size);
    const Real half = 0.5, centred = (x + half) / factor - half;
    if (mode == "half_pixel") return centred;
    if (mode == "asymmetric") return x / factor;
    if (mode == "tf_half_pixel_for_nn") return (x + half) / factor;
    if (mode == "half_pixel_symmetric") return from / 2 * (1 - to / (factor * from)) + centred;
    if (mode == "pytorch_half_pixel" && size > 1) return centred;
    // The rest use the new length, which some runtimes round down and others do not.
    require(std::abs(scale * static_cast<double>(old_size) - static_cast<double>(size)) < 1e-6);
    if (mode == "pytorch_half_pixel") return 0;
    require(mode == "align_corners" || mode == "tf_crop_and_resize");
    const auto first = static_cast<Real>(start), last = static_cast<Real>(end);
    if (size == 1) return mode == "align_corners" ? 0 : (first + last) * (from - 1) / 2;
    return first * (from - 1) + x * (last - first) * (from - 1) / (to - 1);
  }
};

bool is_given(const Context& context, size_t index) {
  return context.has(index) && context.input(index).size() > 0;
}

int64_t whole(double number) {
  require(std::abs(number) < 0x1p53);
  return static_cast<int64_t>(number);
}

void apply_scales(const Tensor& scales, std::vector<Axis>& axes) {
  require(scales.size() == std::ssize(axes));
  for (int64_t i = 0; i < scales.size(); ++i) {
    Axis& axis = axes[i];
    axis.scale = scales.real(i);
    const double length = axis.scale * static_cast<double>(axis.old_size);
    axis.size = whole(length);
    require(axis.size == whole(round_to(DType::f32, length)));
  }
}

void apply_sizes(Shape sizes, std::string_view policy, std::vector<Axis>& axes) {
  require(sizes.size() == axes.size());
  double least = HUGE_VAL, most = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    axes[i].size = sizes[i];
    axes[i].scale = static_cast<double>(sizes[i]) / static_cast<double>(axes[i].old_size);
    least = std::min(least, axes[i].scale);
    most = std::max(most, axes[i].scale);
  }
  if (policy == "stretch") return;
  require(policy == "not_larger" || policy == "not_smaller");
  for (Axis& axis : axes) {
    axis.scale = policy == "not_larger" ? least : most;
    axis.size = whole(std::round(axis.scale * static_cast<double>(axis.old_size)));
  }
}

class Resizer {
 public:
  explicit Resizer(const Context& context)
      : context_(context),
        mode_(context.text("mode", "nearest")),
        coordinates_(context.text("coordinate_transformation_mode", "half_pixel")),
        crops_(coordinates_ == "tf_crop_and_resize") {}

  Tensor run() const {
    const Tensor& x = context_.input(0);
    const bool is_nearest = mode_ == "nearest";
    require(x.size() > 0 && (is_nearest ? !crops_ : is_real(x.dtype())));
    Tensor result = is_nearest ? x : converted(x, DType::f64);
    const std::vector<Axis> all_axes = axes(x.shape());
    for (const Axis& axis : all_axes) {
      if (axis.scale == 1 && axis.start == 0 && axis.end == 1) continue;
      // ONNX Runtime leaves an axis alone if its length stays, whatever its scale or region.
      require(axis.size > 0 && axis.size != axis.old_size);
      Ints shape(result.shape());
      shape[axis.index] = axis.size;
      context_.reserve(x.dtype(), shape);
      result = is_nearest ? taken(context_, result, axis.index, nearest(axis))
                          : interpolated(result, axis, shape);
    }
    return converted(result, x.dtype());
  }

 private:
  std::vector<Axis> axes(Shape shape) const {
    const auto* listed = context_.find<Shape>("axes");
    if (listed != nullptr) axis_flags(*listed, std::ssize(shape));
    std::vector<Axis> axes(listed != nullptr ? listed->size() : shape.size());
    const int64_t count = std::ssize(axes);
    for (int64_t i = 0; i < count; ++i) {
      axes[i].index = listed != nullptr ? wrapped((*listed)[i], std::ssize(shape)) : i;
      axes[i].old_size = shape[axes[i].index];
      if (!crops_) continue;
      const Tensor& region = context_.real_input(1);
      require(region.size() == 2 * count && is_given(context_, 3));
      axes[i].start = region.real(i);
      axes[i].end = region.real(count + i);
    }
    require(is_given(context_, 2) != is_given(context_, 3));
    if (is_given(context_, 2)) {
      apply_scales(context_.input(2, DType::f32), axes);
    } else {
      apply_sizes(context_.list(3), context_.text("keep_aspect_ratio_policy", "stretch"), axes);
    }
    return axes;
  }

  Ints nearest(const Axis& axis) const {
    const std::string_view rounding = context_.text("nearest_mode", "round_prefer_floor");
    const auto rounded = [&](double at) {
      at = std::clamp(at, 0.0, static_cast<double>(axis.old_size - 1));
      if (rounding == "floor") return whole(std::floor(at));
      if (rounding == "ceil") return whole(std::ceil(at));
      if (rounding == "round_prefer_ceil") return whole(std::floor(at + 0.5));
      require(rounding == "round_prefer_floor");
      return whole(std::ceil(at - 0.5));
    };
    Ints positions(axis.size);
    for (int64_t i = 0; i < axis.size; ++i) {
      const auto at = axis.source<double>(coordinates_, i);
      positions[i] = rounded(at);
      // Runtimes find positions in f32 or f64, so the choice must not hang on which.
      require(positions[i] == rounded(axis.source<float>(coordinates_, i)));
      // For this mode ONNX Runtime mixes the two, and may land on either side of a tie.
      require(coordinates_ != "half_pixel_symmetric" || rounded(at - 1e-4) == rounded(at + 1e-4));
    }
    return positions;
  }

  double filter(double distance) const {
    if (mode_ == "linear") return std::max(1 - distance, 0.0);
    const double a = context_.real("cubic_coeff_a", -0.75), d = distance;
    if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
  }

  struct Tap {
    int64_t position;
    double weight;
  };

  // None for a position outside the region of interest.
  std::vector<Tap> taps(const Axis& axis, int64_t position) const {
    const auto at = axis.source<double>(coordinates_, position);
    if (crops_ && (at < 0 || at > static_cast<double>(axis.old_size - 1))) return {};
    const double squeeze = context_.flag("antialias") ? std::min(axis.scale, 1.0) : 1;
    const double radius = (mode_ == "linear" ? 1 : 2) / squeeze;
    const bool excludes_outside = context_.flag("exclude_outside");
    std::vector<Tap> taps;
    double total = 0;
    for (int64_t i = whole(std::ceil(at - radius)); i <= whole(std::floor(at + radius)); ++i) {
      const int64_t inside = std::clamp<int64_t>(i, 0, axis.old_size - 1);
      const double weight = filter(std::abs(static_cast<double>(i) - at) * squeeze);
      if (weight == 0 || (excludes_outside && inside != i)) continue;
      taps.push_back({inside, weight});
      total += weight;
    }
    require(total != 0);
    for (Tap& tap : taps) tap.weight /= total;
    return taps;
  }

  Tensor interpolated(const Tensor& x, const Axis& axis, Shape shape) const {
    require(mode_ == "linear" || mode_ == "cubic");
    Tensor result = Tensor::allocate(DType::f64, shape);
    const AroundAxis around(shape, axis.index);
    const auto in = x.elements<double>();
    const double beyond = context_.real("extrapolation_value", 0);
    for (int64_t position = 0; position < axis.size; ++position) {
      const std::vector<Tap> blend = taps(axis, position);
      context_.spend(around.outer * around.inner * std::ssize(blend));
      for (int64_t outer = 0; outer < around.outer; ++outer) {
        double* to = result.writable<double>() + (outer * axis.size + position) * around.inner;
        std::fill_n(to, around.inner, blend.empty() ? beyond : 0);
        for (const Tap tap : blend) {
          const int64_t from = (outer * axis.old_size + tap.position) * around.inner;
          for (int64_t i = 0; i < around.inner; ++i) to[i] += tap.weight * in[from + i];
        }
      }
    }
    return result;
  }

  const Context& context_;
  std::string_view mode_, coordinates_;
  bool crops_;
};

Tensor resize(const Context& context) { return Resizer(context).run(); }

// Version 10 does not say how positions are mapped.
constexpr Kernel all[] = {{"Resize", resize, 11}};

}  // namespace

constexpr Table resize_kernels = sorted(all);

}  // namespace graft::onnx::kernels
