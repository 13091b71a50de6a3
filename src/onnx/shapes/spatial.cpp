// Convolution, pooling and resampling.
#include <cmath>

#include "onnx/shapes/site.hpp"

namespace graft::onnx {
namespace {

Dim entry(std::span<const std::int64_t> list, std::size_t index, Dim otherwise) {
  if (list.empty()) return otherwise;
  return index < list.size() ? list[index] : Dim();
}

/// How a kernel slides along one spatial axis.
struct Window {
  Window(const Site& site, std::size_t axis, std::size_t axes, Dim kernel)
      : stride(entry(site.integers("strides"), axis, 1)),
        dilation(entry(site.integers("dilations"), axis, 1)) {
    DimTable& dims = site.dims;
    kernel = entry(site.integers("kernel_shape"), axis, kernel);
    extent = dims.add(dims.mul(dims.sub(kernel, 1), dilation), 1);
    const std::string_view automatic = site.text("auto_pad", "NOTSET");
    is_same = automatic.starts_with("SAME");
    if (automatic == "VALID") return;
    before = entry(site.integers("pads"), axis, 0);
    padding = dims.add(before, entry(site.integers("pads"), axes + axis, 0));
  }

  Dim positions(const Site& site, Dim size) const {
    DimTable& dims = site.dims;
    if (is_same) return site.ceil_div(size, stride);
    const Dim slack = dims.sub(dims.add(size, padding), extent);
    // Runtimes round in different directions where the kernel is wider than the input.
    if (dims.less(slack, 0) == Truth::yes) return {};
    if (site.integer("ceil_mode", 0) == 0) return dims.add(dims.floor_div(slack, stride), 1);
    // A last window that would start in the padding is dropped.
    return dims.min(dims.add(site.ceil_div(slack, stride), 1),
                    site.ceil_div(dims.add(size, before), stride));
  }

  /// The size that gives `count` positions.
  Dim covered(const Site& site, Dim count) const {
    DimTable& dims = site.dims;
    return dims.sub(dims.add(dims.mul(dims.sub(count, 1), stride), extent), padding);
  }

  Dim stride, dilation, extent, before = 0, padding = 0;
  bool is_same = false;
};

/// The batch size, `channels`, and `length(window, axis, size)` for each spatial axis.
template <class Length>
DimList slide(const Site& site, DimList input, DimList weights, Dim channels, Length length) {
  const std::size_t rank = input ? input.size() : weights.size();
  if (rank < 3) return {};
  Sizes sizes{size_at(input, 0), channels};
  for (std::size_t axis = 0; axis + 2 < rank; ++axis) {
    const auto place = static_cast<std::int64_t>(axis + 2);
    sizes.push_back(
        length(Window(site, axis, rank - 2, size_at(weights, place)), axis, size_at(input, place)));
  }
  return site.list(sizes);
}

void infer_conv_transpose(Site& site) {
  DimTable& dims = site.dims;
  const auto length = [&](const Window& window, std::size_t axis, Dim size) {
    const std::span<const std::int64_t> given = site.integers("output_shape");
    if (!given.empty()) return given.size() + 2 == site.shape(0).size() ? given[axis] : Dim();
    const Dim extra = entry(site.integers("output_padding"), axis, 0);
    if (!window.is_same) return dims.add(window.covered(site, size), extra);
    // Runtimes disagree where SAME would need negative padding.
    const bool is_plain = extra == 0 && site.is_at_least(window.extent, window.stride);
    return is_plain ? dims.mul(size, window.stride) : Dim();
  };
  const Dim channels = dims.mul(site.size(1, 1), site.integer("group", 1));
  site.set(0, site.dtype(0), slide(site, site.shape(0), site.shape(1), channels, length));
}

void infer_pool(Site& site) {
  const DimList shape = pool_shape(site);
  site.set(0, site.dtype(0), shape);
  site.set(1, DType::i64, shape);
}

void infer_max_unpool(Site& site) {
  if (site.has(2)) {
    const std::optional<Sizes> sizes = site.items(2);
    return site.set(0, site.dtype(0), sizes ? site.list(*sizes) : DimList());
  }
  const auto length = [&](const Window& window, std::size_t, Dim size) {
    return window.covered(site, size);
  };
  site.set(0, site.dtype(0), slide(site, site.shape(0), {}, site.size(0, 1), length));
}

Dim scaled_size(const Site& site, Dim size, double scale) {
  if (!(scale > 0 && scale < 1e9)) return {};
  if (size.is_fixed()) {
    // The size must not depend on the precision in which a runtime computes it.
    const double exact = static_cast<double>(size.fixed()) * scale;
    const bool is_robust = std::floor(exact) == std::floor(round_to(DType::f32, exact));
    return is_robust && std::abs(exact) < 1e15 ? static_cast<std::int64_t>(exact) : Dim();
  }
  constexpr int denominator = 64;
  const double numerator = scale * denominator;
  if (numerator != std::floor(numerator)) return {};
  return site.dims.floor_div(site.dims.mul(size, static_cast<std::int64_t>(numerator)),
                             denominator);
}

/// The new size of each resized axis, if their number is known.
std::optional<Sizes> resized_sizes(const Site& site, const Numbers& axes, std::size_t scales_at) {
  if (site.has(3) && site.size(3, 0) != 0) {
    const bool stretches = site.text("keep_aspect_ratio_policy", "stretch") == "stretch";
    return stretches ? site.items(3) : std::nullopt;
  }
  const Tensor* scales = site.constant(scales_at);
  if (scales == nullptr || scales->size() != std::ssize(axes) ||
      site.text("coordinate_transformation_mode", "") == "tf_crop_and_resize") {
    return {};
  }
  Sizes sizes;
  for (std::int64_t i = 0; i < scales->size(); ++i) {
    sizes.push_back(scaled_size(site, site.size(0, axes[i]), scales->real(i)));
  }
  return sizes;
}

template <std::size_t scales_at>
void infer_resize(Site& site) {
  site.set(0, site.dtype(0));
  Sizes sizes = sizes_of(site.shape(0));
  const std::span<const std::int64_t> given = site.integers("axes");
  Numbers axes(given.begin(), given.end());
  while (given.empty() && axes.size() < sizes.size()) axes.push_back(std::ssize(axes));
  const std::optional<Sizes> changed = resized_sizes(site, axes, scales_at);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::optional<std::size_t> axis = front_axis(axes[i], sizes.size());
    if (!axis) return;
    sizes[*axis] = changed && changed->size() == axes.size() ? (*changed)[i] : Dim();
  }
  if (site.shape(0)) site.set(0, site.dtype(0), sizes);
}

void infer_grid_sample(Site& site) {
  const DimList grid = site.shape(1);
  if (grid.size() < 2) return site.set(0, site.dtype(0));
  Sizes sizes{site.size(0, 0), site.size(0, 1)};
  sizes.insert(sizes.end(), grid.begin() + 1, grid.end() - 1);
  site.set(0, site.dtype(0), sizes);
}

void infer_affine_grid(Site& site) {
  std::optional<Sizes> sizes = site.items(1);
  if (!sizes || sizes->size() < 3) return site.set(0, site.dtype(0));
  sizes->erase(sizes->begin() + 1);
  sizes->emplace_back(std::ssize(*sizes) - 1);
  site.set(0, site.dtype(0), *sizes);
}

void infer_col_to_image(Site& site) {
  std::optional<Sizes> sizes = site.items(1);
  const std::optional<Sizes> block = site.items(2);
  if (!sizes) return site.set(0, site.dtype(0));
  const Dim channels = block ? site.dims.floor_div(site.size(0, 1), site.product(*block)) : Dim();
  sizes->insert(sizes->begin(), {site.size(0, 0), channels});
  site.set(0, site.dtype(0), *sizes);
}

void set_regions(Site& site, Dim height, Dim width) {
  site.set(0, site.dtype(0), Sizes{site.size(1, 0), site.size(0, 1), height, width});
}

constexpr ShapeRule rules[] = {
    {"Conv DeformConv", infer_conv},
    {"ConvInteger",
     [](Site& site) { site.set(0, DType::i32, conv_shape(site, site.shape(0), site.shape(1))); }},
    {"QLinearConv",
     [](Site& site) {
       site.set(0, site.dtype(7), conv_shape(site, site.shape(0), site.shape(3)));
     }},
    {"ConvTranspose", infer_conv_transpose},
    {"MaxPool AveragePool LpPool", infer_pool},
    {"GlobalAveragePool GlobalMaxPool GlobalLpPool",
     [](Site& site) { site.set(0, site.dtype(0), global_pool_shape(site)); }},
    {"MaxUnpool", infer_max_unpool},
    {"Resize", infer_resize<2>},
    {"Upsample", infer_resize<1>},
    {"GridSample", infer_grid_sample},
    {"AffineGrid", infer_affine_grid},
    {"Col2Im", infer_col_to_image},
    {"RoiAlign",
     [](Site& site) {
       set_regions(site, site.integer("output_height", 1), site.integer("output_width", 1));
     }},
    {"MaxRoiPool",
     [](Site& site) {
       const std::span<const std::int64_t> pooled = site.integers("pooled_shape");
       set_regions(site, entry(pooled, 0, Dim()), entry(pooled, 1, Dim()));
     }},
};

}  // namespace

DimList conv_shape(const Site& site, DimList input, DimList weights) {
  return slide(
      site, input, weights, size_at(weights, 0),
      [&](const Window& window, std::size_t, Dim size) { return window.positions(site, size); });
}

void infer_conv(Site& site) {
  site.set(0, site.dtype(0), conv_shape(site, site.shape(0), site.shape(1)));
}

DimList pool_shape(const Site& site) {
  const auto length = [&](const Window& window, std::size_t, Dim size) {
    // ONNX Runtime pads for SAME as if there were no dilation, and the standard ignores ceil_mode
    // beside auto_pad.
    const bool is_disputed =
        (window.is_same && window.dilation != 1) ||
        (site.text("auto_pad", "") == "VALID" && site.integer("ceil_mode", 0) != 0);
    return is_disputed ? Dim() : window.positions(site, size);
  };
  return slide(site, site.shape(0), {}, site.size(0, 1), length);
}

DimList global_pool_shape(const Site& site) {
  return slide(site, site.shape(0), {}, site.size(0, 1),
               [](const Window&, std::size_t, Dim) { return Dim(1); });
}

std::span<const ShapeRule> spatial_rules() { return rules; }

}  // namespace graft::onnx
