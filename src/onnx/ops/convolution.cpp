// Convolutions, as products of their weights with the patches of the image.
#include "onnx/ops/family.hpp"
#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/matrix.hpp"
#include "onnx/ops/support/strided.hpp"
#include "onnx/ops/support/window.hpp"

namespace graft::onnx::ops {
namespace {

constexpr std::string_view channels_differ = "its input has {} channels, and its weights take {}";

int64_t group_count(const CallView& call) { return call.integer("group", 1); }

// `make` is conv_window or transposed_window.
Window window_of(const Inference& call, size_t weights, decltype(conv_window) make) {
  const DimList x = call.shape(0), w = call.shape(weights);
  call.expect_same(rank_of(x), rank_of(w), "its input has rank {}, and its weights rank {}");
  if (x && x.size() < 3) call.reject("an input of rank {} has no spatial axis", {rank_of(x)});
  const Dim filters = call.size(weights, 0), groups = group_count(call);
  if (groups.fixed() < 1 || call.is_at_least(call.dims.mod(filters, groups), 1))
    call.reject("{} filters do not make {} groups", {filters, groups});
  const size_t rank = x ? x.size() : w.size();
  return make(call, spatial_sizes(x, rank), spatial_sizes(w, rank));
}

void expect_bias(const Inference& call, Dim channels) {
  if (call.shape(2).size() == 1)
    call.expect_same(channels, call.size(2, 0), "its result has {} channels, and its bias {}");
}

void infer_conv_transpose(Inference& call) {
  call.expect_same(call.size(0, 1), call.size(1, 0), channels_differ);
  const Dim channels = call.dims.mul(call.size(1, 1), group_count(call));
  expect_bias(call, channels);
  Window window = window_of(call, 1, transposed_window);
  // Under SAME, ONNX's own inference adds the output padding, and its runtimes do not.
  const Shape extras = call.integers("output_padding");
  const bool is_disputed =
      call.text("auto_pad", "").starts_with("SAME") && !call.has("output_shape");
  for (size_t i = 0; is_disputed && i < std::min(extras.size(), window.size()); ++i) {
    if (extras[i] != 0) window[i].image = {};
  }
  call.set(0, call.dtype(0), window_shape(call, channels, window, &WindowAxis::image));
}

// The result before any product is added to it, in f64.
Tensor biases(const Evaluation& call, Shape shape) {
  const DType type = call.input(0).dtype();
  Tensor sums = zero_sums(call, type, shape);
  if (!call.has(2)) return sums;
  require(same(call.input(2, type).shape(), shape.subspan(1, 1)));
  const Reals bias(call.input(2));
  const int64_t area = product(shape.subspan(2));
  for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane)
    std::fill_n(sums.writable<double>() + plane * area, area, bias[plane % shape[1]]);
  return sums;
}

// Adds the patches of a run of stops, [planes, cells, stops], to where they lie in those planes.
void add_patches(const Taps& taps, const void* data, int64_t planes, double* image) {
  const Elements<double> patches(static_cast<const std::byte*>(data));
  for (int64_t plane = 0, row = 0; plane < planes; ++plane, image += taps.area) {
    for (int64_t cell = 0; cell < taps.cell_count; ++cell, row += taps.count) {
      const int64_t* under = taps.under(cell);
      for (int64_t s = 0; s < taps.count; ++s) {
        if (under[s] >= 0) image[under[s]] += patches[row + s];
      }
    }
  }
}

Tensor conv(const Evaluation& call) {
  const Tensor& x = call.real_input(0);
  const Tensor& w = call.input(1, x.dtype());
  Tensor sums = biases(call, call.result_shape());
  const int64_t groups = group_count(call), filters = w.shape()[0] / groups, depth = w.shape()[1];
  Taps taps(call, window_of(call.inference(), 1, conv_window), depth,
            times(x.shape()[0], w.shape()[0] * depth));
  const int64_t patch_size = depth * taps.cell_count;
  const Reals image(x);
  std::vector<double> patches;
  while (sums.size() > 0 && taps.next()) {
    patches.resize(patch_size * taps.count);
    for (int64_t group = 0; group < x.shape()[0] * groups; ++group) {
      for (int64_t row = 0; row < patch_size; ++row) {
        const int64_t plane = (group * depth + row / taps.cell_count) * taps.area;
        const int64_t* under = taps.under(row % taps.cell_count);
        double* to = patches.data() + row * taps.count;
        for (int64_t s = 0; s < taps.count; ++s)
          to[s] = under[s] >= 0 ? image[plane + under[s]] : 0;
      }
      add_product({w, group % groups, filters, patch_size},
                  {patches.data(), patch_size, taps.count},
                  sums.writable<double>() + group * filters * taps.stop_count + taps.first,
                  taps.stop_count);
    }
  }
  return converted(sums, x.dtype());
}

Tensor conv_transpose(const Evaluation& call) {
  const Tensor& x = call.real_input(0);
  const Tensor& w = call.input(1, x.dtype());
  const Window window = window_of(call.inference(), 1, transposed_window);
  const int64_t groups = group_count(call), filters = w.shape()[0] / groups, depth = w.shape()[1];
  Taps taps(call, window, depth, times(x.shape()[0], w.shape()[0] * depth));
  Tensor sums = biases(call, Ints{x.shape()[0], times(depth, groups)}.append(taps.image));
  const int64_t patch_size = depth * taps.cell_count;
  const Tensor weights = moved_axis(w.reshaped(Ints{groups, filters, patch_size}), 1, 2);
  std::vector<double> patches;
  while (sums.size() > 0 && taps.next()) {
    for (int64_t group = 0; group < x.shape()[0] * groups; ++group) {
      patches.assign(patch_size * taps.count, 0);
      const Matrix stops =
          Matrix(x, group, filters, taps.stop_count).part(0, taps.first, filters, taps.count);
      add_product({weights, group % groups, patch_size, filters}, stops, patches.data(),
                  taps.count);
      add_patches(taps, patches.data(), depth, sums.writable<double>() + group * depth * taps.area);
    }
  }
  return converted(sums, x.dtype());
}

void infer_col_to_image(Inference& call) {
  std::optional<Sizes> sizes = call.items(1);
  const std::optional<Sizes> block = call.items(2);
  if (!sizes) return call.set(0, call.dtype(0));
  const Dim channels = block ? call.dims.floor_div(call.size(0, 1), call.product(*block)) : Dim();
  sizes->insert(sizes->begin(), {call.size(0, 0), channels});
  call.set(0, call.dtype(0), *sizes);
}

Tensor col_to_image(const Evaluation& call) {
  const Tensor& x = call.real_input(0);
  const Ints shape = call.result_shape(), image = call.list(1), block = call.list(2);
  require(image.size() == block.size());
  const int64_t planes = times(shape[0], shape[1]);
  Taps taps(call, conv_window(call.inference(), sizes_of(image), sizes_of(block)), planes, planes);
  require(same(x.shape(), Ints{shape[0], times(shape[1], taps.cell_count), taps.stop_count}));
  Tensor sums = zero_sums(call, x.dtype(), shape);
  while (taps.next()) {
    const Tensor run = converted(narrowed(x, 2, taps.first, taps.count), DType::f64);
    add_patches(taps, run.data(), planes, sums.writable<double>());
  }
  return converted(sums, x.dtype());
}

void infer_causal_conv(Inference& call) {
  call.set_like(0, 0);
  call.set(1, call.dtype(0),
           Sizes{call.size(0, 0), call.size(0, 1), call.dims.sub(call.size(1, 2), 1)});
}

constexpr Implementation table[] = {
    {"Conv", infer_conv, conv},
    {"ConvTranspose", infer_conv_transpose, conv_transpose},
    {"Col2Im", infer_col_to_image, col_to_image},
    {"DeformConv", [](Inference& call) { call.set(0, call.dtype(0), conv_shape(call, 1)); }},
    {"CausalConvWithState", infer_causal_conv},
};

}  // namespace

DimList conv_shape(const Inference& call, size_t weights) {
  const Window window = window_of(call, weights, conv_window);
  call.expect_same(call.size(0, 1), call.dims.mul(call.size(weights, 1), group_count(call)),
                   channels_differ);
  return window_shape(call, call.size(weights, 0), window, &WindowAxis::stops);
}

void infer_conv(Inference& call) {
  call.set(0, call.dtype(0), conv_shape(call, 1));
  expect_bias(call, call.size(1, 0));
}

constexpr Table convolution_ops = table;

}  // namespace graft::onnx::ops
