// Resize and Upsample, one axis at a time.
#include <algorithm>
#include <cmath>
#include <vector>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/interpolation.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

// Upsample and the Resize of opset 10 had no attribute for either of these.
std::string_view coordinate_mode(const CallView& call) {
  return call.text("coordinate_transformation_mode",
                   call.is_before(11) ? "asymmetric" : "half_pixel");
}
std::string_view rounding_mode(const CallView& call) {
  return call.text("nearest_mode", call.is_before(11) ? "floor" : "round_prefer_floor");
}

Dim scaled_size(const Inference& call, Dim size, double scale) {
  if (!(scale > 0 && scale < 1e9)) return {};
  if (size.is_fixed()) {
    // The size must not depend on the precision in which a runtime computes it.
    const double exact = static_cast<double>(size.fixed()) * scale;
    const bool is_robust = std::floor(exact) == std::floor(round_to(DType::f32, exact));
    return is_robust && std::abs(exact) < 1e15 ? static_cast<int64_t>(exact) : Dim();
  }
  constexpr int denominator = 64;
  const double numerator = scale * denominator;
  if (numerator != std::floor(numerator)) return {};
  return call.dims.floor_div(call.dims.mul(size, static_cast<int64_t>(numerator)), denominator);
}

struct Axis {
  int64_t index = 0;
  Dim old_size, size;
  double scale = 0;           // 0 if it is unknown.
  double start = 0, end = 1;  // The region of interest.

  // Where a position of the result lies in the input.
  template <class Real>
  Real source(std::string_view mode, int64_t position) const {
    const auto x = static_cast<Real>(position), factor = static_cast<Real>(scale);
    const auto from = static_cast<Real>(fixed(old_size)), to = static_cast<Real>(fixed(size));
    const Real half = 0.5, centred = (x + half) / factor - half;
    if (mode == "half_pixel") return centred;
    if (mode == "asymmetric") return x / factor;
    if (mode == "tf_half_pixel_for_nn") return (x + half) / factor;
    if (mode == "half_pixel_symmetric") return from / 2 * (1 - to / (factor * from)) + centred;
    if (mode == "pytorch_half_pixel" && size != 1) return centred;
    // The rest use the new length, which some runtimes round down and others do not.
    require(std::abs(scale * static_cast<double>(fixed(old_size)) -
                     static_cast<double>(fixed(size))) < 1e-6);
    if (mode == "pytorch_half_pixel") return 0;
    require(mode == "align_corners" || mode == "tf_crop_and_resize");
    const auto first = static_cast<Real>(start), last = static_cast<Real>(end);
    if (size == 1) return mode == "align_corners" ? 0 : (first + last) * (from - 1) / 2;
    return first * (from - 1) + x * (last - first) * (from - 1) / (to - 1);
  }
};

// Where the ratio of the sides is kept, all take the least or the greatest of their scales.
void keep_aspect_ratio(std::vector<Axis>& axes, bool may_be_larger) {
  const auto by_scale = [](const Axis& a, const Axis& b) { return a.scale < b.scale; };
  const auto [least, most] = std::minmax_element(axes.begin(), axes.end(), by_scale);
  const bool is_known =
      std::all_of(axes.begin(), axes.end(), [](const Axis& axis) { return axis.scale > 0; });
  const double scale = axes.empty() ? 1 : may_be_larger ? most->scale : least->scale;
  for (Axis& axis : axes) {
    const double length = std::round(scale * static_cast<double>(axis.old_size.fixed()));
    axis.scale = scale;
    axis.size = is_known && length < 1e15 ? static_cast<int64_t>(length) : Dim();
  }
}

// The axes that may change. `scales_at` is the operand that has the scales.
std::optional<std::vector<Axis>> resized_axes(const Inference& call, size_t scales_at) {
  const Shape listed = call.integers("axes");
  const auto places =
      call.places(listed.empty() ? first_axes(call.shape(0).size()) : Ints(listed), call.shape(0));
  if (!places) return {};
  const bool has_sizes = call.has(3) && call.size(3, 0) != 0;
  call.expect_same(call.size(has_sizes ? 3 : scales_at, 0), std::ssize(*places),
                   "it has {} scales or sizes for {} axes");
  const Sizes sizes = call.items(3).value_or(Sizes());
  const Tensor* scales = call.constant(scales_at);
  std::vector<Axis> axes;
  for (int64_t i = 0; i < std::ssize(*places); ++i) {
    Axis& axis = axes.emplace_back(Axis{(*places)[i], call.size(0, (*places)[i])});
    if (has_sizes && sizes.size() == places->size()) {
      axis.size = sizes[i];
      if (axis.size.is_fixed() && axis.old_size.is_fixed() && axis.old_size != 0)
        axis.scale =
            static_cast<double>(axis.size.fixed()) / static_cast<double>(axis.old_size.fixed());
    } else if (!has_sizes && scales != nullptr && scales->size() == std::ssize(*places)) {
      axis.scale = scales->real(i);
      // The standard scales the region of interest, and ONNX Runtime the whole axis.
      if (coordinate_mode(call) != "tf_crop_and_resize")
        axis.size = scaled_size(call, axis.old_size, axis.scale);
    }
  }
  const std::string_view policy = call.text("keep_aspect_ratio_policy", "stretch");
  if (has_sizes && policy != "stretch") keep_aspect_ratio(axes, policy == "not_smaller");
  return axes;
}

template <size_t scales_at>
void infer_resize(Inference& call) {
  const auto axes = resized_axes(call, scales_at);
  if (!axes) return call.keep_rank();
  Sizes sizes = sizes_of(call.shape(0));
  for (const Axis& axis : *axes) sizes[axis.index] = axis.size;
  call.set(0, call.dtype(0), sizes);
}

class Resizer {
 public:
  explicit Resizer(const Evaluation& call)
      : call_(call),
        mode_(call.text("mode", "nearest")),
        coordinates_(coordinate_mode(call)),
        crops_(coordinates_ == "tf_crop_and_resize") {}

  Tensor run(size_t scales_at) const {
    const Tensor& x = call_.input(0);
    const Ints result_shape = call_.result_shape();
    const bool is_nearest = mode_ == "nearest";
    require(is_nearest ? !crops_ : is_real(x.dtype()));
    require(!call_.has(2) || !call_.has(3) || call_.input(2).size() == 0 ||
            call_.input(3).size() == 0);
    if (product(result_shape) == 0) return call_.allocate(x.dtype(), result_shape);
    require(x.size() > 0);
    Tensor result = is_nearest ? x : converted(x, DType::f64);
    std::vector<Axis> axes =
        resized_axes(call_.inference(), scales_at).value_or(std::vector<Axis>());
    for (int64_t i = 0, count = std::ssize(axes); i < count; ++i) {
      Axis& axis = axes[i];
      if (crops_) {
        const Tensor& region = call_.real_input(1);
        require(region.size() == 2 * count);
        axis.start = region.real(i);
        axis.end = region.real(count + i);
      }
      if (axis.scale == 1 && axis.start == 0 && axis.end == 1) continue;
      // ONNX Runtime leaves an axis alone if its length stays, whatever its scale or region.
      require(axis.size != axis.old_size);
      // The old versions do not say how positions are mapped, and runtimes agree only on enlarging.
      require(!call_.is_before(11) || (axis.scale > 1 && (is_nearest || !call_.is_folding())));
      Ints shape(result.shape());
      shape[axis.index] = fixed(axis.size);
      call_.reserve(x.dtype(), shape);
      result = is_nearest ? taken(call_, result, axis.index, nearest(axis))
                          : interpolated(result, axis, shape);
    }
    return converted(result, x.dtype());
  }

 private:
  Ints nearest(const Axis& axis) const {
    const std::string_view rounding = rounding_mode(call_);
    const auto rounded = [&](double at) {
      at = std::clamp(at, 0.0, static_cast<double>(fixed(axis.old_size) - 1));
      if (rounding == "floor") return whole(std::floor(at));
      if (rounding == "ceil") return whole(std::ceil(at));
      if (rounding == "round_prefer_ceil") return whole(std::floor(at + 0.5));
      require(rounding == "round_prefer_floor");
      return whole(std::ceil(at - 0.5));
    };
    Ints positions(fixed(axis.size));
    for (int64_t i = 0; i < std::ssize(positions); ++i) {
      positions[i] = rounded(axis.source<float>(coordinates_, i));
      if (!call_.is_folding()) continue;
      // Runtimes find positions in f32 or f64, so a model must not hang on which.
      const auto at = axis.source<double>(coordinates_, i);
      require(positions[i] == rounded(at));
      // For this mode ONNX Runtime mixes the two, and may land on either side of a tie.
      require(coordinates_ != "half_pixel_symmetric" || rounded(at - 1e-4) == rounded(at + 1e-4));
    }
    return positions;
  }

  double filter(double distance) const {
    if (mode_ == "linear") return std::max(1 - distance, 0.0);
    return cubic_weight(distance, call_.real("cubic_coeff_a", usual_cubic_coefficient));
  }

  struct Tap {
    int64_t position;
    double weight;
  };

  // None for a position outside the region of interest.
  std::vector<Tap> taps(const Axis& axis, int64_t position) const {
    const auto at = axis.source<double>(coordinates_, position);
    if (crops_ && (at < 0 || at > static_cast<double>(fixed(axis.old_size) - 1))) return {};
    const double squeeze = call_.flag("antialias") ? std::min(axis.scale, 1.0) : 1;
    const double radius = (mode_ == "linear" ? 1 : 2) / squeeze;
    const bool excludes_outside = call_.flag("exclude_outside");
    std::vector<Tap> taps;
    double total = 0;
    for (int64_t i = whole(std::ceil(at - radius)); i <= whole(std::floor(at + radius)); ++i) {
      const int64_t inside = std::clamp<int64_t>(i, 0, fixed(axis.old_size) - 1);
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
    const double beyond = call_.real("extrapolation_value", 0);
    for (int64_t position = 0; position < around.length; ++position) {
      const std::vector<Tap> blend = taps(axis, position);
      call_.spend(around.outer * around.inner * std::ssize(blend));
      for (int64_t outer = 0; outer < around.outer; ++outer) {
        double* to = result.writable<double>() + (outer * around.length + position) * around.inner;
        std::fill_n(to, around.inner, blend.empty() ? beyond : 0);
        for (const Tap tap : blend) {
          const int64_t from = (outer * fixed(axis.old_size) + tap.position) * around.inner;
          for (int64_t i = 0; i < around.inner; ++i) to[i] += tap.weight * in[from + i];
        }
      }
    }
    return result;
  }

  const Evaluation& call_;
  std::string_view mode_, coordinates_;
  bool crops_;
};

template <size_t scales_at>
Tensor resize(const Evaluation& call) {
  return Resizer(call).run(scales_at);
}

constexpr Implementation table[] = {
    {"Resize", infer_resize<2>, resize<2>},
    {"Upsample", infer_resize<1>, resize<1>},
};

}  // namespace

constexpr Table resize_ops = table;

}  // namespace graft::onnx::ops
