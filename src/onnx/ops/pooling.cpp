// Pools.
#include <cmath>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/window.hpp"

namespace graft::onnx::ops {
namespace {

void infer_pool(Inference& call) {
  const DimList shape = pool_shape(call);
  call.set(0, call.dtype(0), shape);
  call.set(1, DType::i64, shape);
}

// What lies under one stop of the window.
struct Patch {
  std::vector<int64_t> places;  // In a plane of the image.
  int64_t padded_count = 0;     // Its cells over the image or the padding.
};

// `summarize` gets a function from a place to its number, a patch, and the flat index of the
// result.
template <class Summarize>
Tensor pool(const Evaluation& call, Summarize summarize) {
  const Tensor& x = call.input(0);
  require(is_real(x.dtype()) || (is_number(x.dtype()) && bit_width(x.dtype()) == 8));
  Tensor result = zero_sums(call, x.dtype(), call.result_shape());
  const int64_t planes = x.shape()[0] * x.shape()[1];
  const Window window = pool_window(call.inference());
  Taps taps(call, window, 1, planes);
  for (const WindowAxis& axis : window) {
    // The standard gives no result where the window overhangs.
    const int64_t room = fixed(axis.before) + fixed(axis.image) + fixed(axis.after);
    require(!call.is_folding() || (fixed(axis.kernel) - 1) * fixed(axis.dilation) < room);
  }
  const Reals image(x);
  std::vector<Patch> patches;
  while (taps.next()) {
    patches.resize(taps.count);
    for (int64_t s = 0; s < taps.count; ++s) {
      Patch& patch = patches[s];
      patch.places.clear();
      patch.padded_count = 0;
      for (int64_t cell = 0; cell < taps.cell_count; ++cell) {
        const int64_t place = taps.under(cell)[s];
        if (place >= 0) patch.places.push_back(place);
        if (place != Taps::beyond_padding) ++patch.padded_count;
      }
      require(!patch.places.empty());
    }
    for (int64_t plane = 0; plane < planes; ++plane) {
      const auto number = [&, start = plane * taps.area](int64_t place) {
        return image[start + place];
      };
      int64_t at = plane * taps.stop_count + taps.first;
      for (const Patch& patch : patches) {
        result.writable<double>()[at] = summarize(number, patch, at);
        ++at;
      }
    }
  }
  return converted(result, x.dtype());
}

Tensor average_pool(const Evaluation& call) {
  call.real_input(0);
  const bool counts_padding = call.flag("count_include_pad");
  return pool(call, [&](auto number, const Patch& patch, int64_t) {
    double sum = 0;
    for (const int64_t place : patch.places) sum += number(place);
    return sum /
           static_cast<double>(counts_padding ? patch.padded_count : std::ssize(patch.places));
  });
}

Tensor lp_pool(const Evaluation& call) {
  call.real_input(0);
  const auto power = static_cast<double>(call.integer("p", 2));
  require(power > 0);
  return pool(call, [&](auto number, const Patch& patch, int64_t) {
    double sum = 0;
    for (const int64_t place : patch.places) sum += std::pow(std::abs(number(place)), power);
    return std::pow(sum, 1 / power);
  });
}

int64_t column_major(int64_t index, Shape shape) {
  int64_t flipped = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    flipped = flipped * shape[axis] + index % shape[axis];
  return flipped;
}

Tensor max_pool(const Evaluation& call) {
  const Ints shape = call.result_shape();
  const Shape image = call.input(0).shape().subspan(2);
  const int64_t stops = product(Shape(shape).subspan(2)), area = product(image);
  const bool is_column_major = call.flag("storage_order"), is_folding = call.is_folding();
  Tensor indices = call.result_count() > 1 ? call.allocate(DType::i64, shape) : Tensor();
  Tensor result = pool(call, [&](auto number, const Patch& patch, int64_t at) {
    int64_t best = patch.places[0];
    for (const int64_t place : patch.places) {
      if (number(place) > number(best) || std::isnan(number(place))) best = place;
    }
    // Runtimes differ on NaN, and ONNX Runtime never goes below the lowest finite number.
    require(number(best) > -HUGE_VAL || !(is_folding || indices));
    if (indices)
      indices.writable<int64_t>()[at] =
          at / stops * area + (is_column_major ? column_major(best, image) : best);
    return number(best);
  });
  call.set_result(1, std::move(indices));
  return result;
}

void infer_max_unpool(Inference& call) {
  if (call.has(2)) {
    const std::optional<Sizes> sizes = call.items(2);
    return call.set(0, call.dtype(0), sizes ? call.list(*sizes) : DimList());
  }
  const Sizes stops = spatial_sizes(call.shape(0), call.shape(0).size());
  const Window window = transposed_window(call, stops, Sizes(stops.size()));
  call.set(0, call.dtype(0), window_shape(call, call.size(0, 1), window, &WindowAxis::image));
}

constexpr Implementation table[] = {
    {"MaxPool", infer_pool, max_pool},
    {"AveragePool", infer_pool, average_pool},
    {"LpPool", infer_pool, lp_pool, 2},
    {"GlobalAveragePool GlobalMaxPool GlobalLpPool",
     [](Inference& call) { call.set(0, call.dtype(0), global_pool_shape(call)); }},
    {"MaxUnpool", infer_max_unpool},
};

}  // namespace

DimList pool_shape(const Inference& call) {
  return window_shape(call, call.size(0, 1), pool_window(call), &WindowAxis::stops);
}

DimList global_pool_shape(const Inference& call) {
  if (call.shape(0).size() < 3) return {};
  Sizes sizes = sizes_of(call.shape(0));
  std::fill(sizes.nth(2), sizes.end(), 1);
  return call.list(sizes);
}

constexpr Table pooling_ops = table;

}  // namespace graft::onnx::ops
