// Convolutions and pools.
#include <cmath>

#include "onnx/kernels/map.hpp"
#include "onnx/kernels/strided.hpp"
#include "onnx/kernels/table.hpp"
#include "onnx/kernels/window.hpp"

namespace graft::onnx::kernels {
namespace {

Shape spatial(const Tensor& tensor) {
  require(tensor.rank() >= 3);
  return tensor.shape().subspan(2);
}

void spend_on(const Context& context, const Window& window, int64_t planes) {
  const int64_t cells = times(product(window.stops), product(window.kernel));
  constexpr int64_t steps_per_axis = 8;  // to find where a cell lies in the image
  context.spend(times(cells, plus(planes, steps_per_axis * std::ssize(window.kernel))));
}

// The result before any product is added to it, in f64.
Tensor biases(const Context& context, Shape shape) {
  const DType type = context.input(0).dtype();
  context.reserve(type, shape);
  Ints strides(shape.size(), 0);
  Tensor bias = scalar_of(DType::f64, 0);
  if (context.has(2)) {
    bias = converted(context.input(2, type), DType::f64);
    require(same(bias.shape(), shape.subspan(1, 1)));
    strides[1] = 1;
  }
  Tensor result = Tensor::allocate(DType::f64, shape);
  StridedReader(bias, shape, strides).read(result.writable(), result.size());
  return result;
}

// Weights are [channels with stops, channels with an image in each group, kernel...] for both Conv
// and ConvTranspose. They differ in which side is the input.
Tensor convolve(const Context& context, bool is_transposed) {
  const Tensor& x = context.real_input(0);
  const Tensor& w = context.input(1, x.dtype());
  const Window window = is_transposed ? Window::transposed(context, spatial(x), spatial(w))
                                      : Window::over(context, spatial(x), spatial(w));
  const int64_t batch = x.shape()[0], filters = w.shape()[0], depth = w.shape()[1];
  const int64_t groups = context.integer("group", 1);
  require(groups > 0 && filters % groups == 0);
  const int64_t channels = times(depth, groups);
  require(x.shape()[1] == (is_transposed ? filters : channels));
  spend_on(context, window, times(batch, filters * depth));
  Ints shape{batch, is_transposed ? channels : filters};
  Tensor result = biases(context, shape.append(is_transposed ? window.image : window.stops));

  const Tensor wide_x = converted(x, DType::f64), wide_w = converted(w, DType::f64);
  const auto in = wide_x.elements<double>(), weights = wide_w.elements<double>();
  auto* out = result.writable<double>();
  const int64_t stops = product(window.stops), area = product(window.image),
                cells = product(window.kernel);
  Window::Stop stop;
  for (int64_t index = 0; index < stops; ++index) {
    window.look(index, stop);
    for (int64_t plane = 0; plane < batch * filters; ++plane) {
      const int64_t filter = plane % filters, at = plane * stops + index;
      const int64_t first_channel =
          plane / filters * channels + filter / (filters / groups) * depth;
      for (int64_t c = 0; c < depth; ++c) {
        const int64_t image = (first_channel + c) * area, kernel = (filter * depth + c) * cells;
        for (const Window::Tap tap : stop.taps) {
          const int64_t pixel = image + tap.image;
          out[is_transposed ? pixel : at] +=
              in[is_transposed ? at : pixel] * weights[kernel + tap.kernel];
        }
      }
    }
  }
  return converted(result, x.dtype());
}
Tensor conv(const Context& context) { return convolve(context, false); }
Tensor conv_transpose(const Context& context) { return convolve(context, true); }

struct Pool {
  explicit Pool(const Context& context)
      : x(context.input(0)),
        window(Window::over(context, spatial(x), context.get<Shape>("kernel_shape"))),
        shape(x.shape().first(2)) {
    require(is_real(x.dtype()) || (is_number(x.dtype()) && bit_width(x.dtype()) == 8));
    spend_on(context, window, product(shape));
    context.reserve(x.dtype(), shape.append(window.stops));
  }

  // `summarize` gets a plane of the image, a stop, and the flat index of the result.
  template <class Summarize>
  Tensor run(Summarize summarize) const {
    const Tensor wide = converted(x, DType::f64);
    Tensor result = Tensor::allocate(DType::f64, shape);
    const int64_t stops = product(window.stops), area = product(window.image);
    Window::Stop stop;
    for (int64_t index = 0; index < stops; ++index) {
      window.look(index, stop);
      require(!stop.taps.empty());
      for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
        const int64_t at = plane * stops + index;
        result.writable<double>()[at] =
            summarize(Elements<double>(wide.data() + plane * area * sizeof(double)), stop, at);
      }
    }
    return converted(result, x.dtype());
  }

  const Tensor& x;
  Window window;
  Ints shape;
};

Tensor average_pool(const Context& context) {
  context.real_input(0);
  const bool counts_padding = context.flag("count_include_pad");
  return Pool(context).run([&](Elements<double> plane, const Window::Stop& stop, int64_t) {
    double sum = 0;
    for (const Window::Tap tap : stop.taps) sum += plane[tap.image];
    return sum / static_cast<double>(counts_padding ? stop.padded_count : std::ssize(stop.taps));
  });
}

Tensor lp_pool(const Context& context) {
  context.real_input(0);
  const auto power = static_cast<double>(context.integer("p", 2));
  require(power > 0);
  return Pool(context).run([&](Elements<double> plane, const Window::Stop& stop, int64_t) {
    double sum = 0;
    for (const Window::Tap tap : stop.taps) sum += std::pow(std::abs(plane[tap.image]), power);
    return std::pow(sum, 1 / power);
  });
}

int64_t column_major(int64_t index, Shape shape) {
  int64_t flipped = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    flipped = flipped * shape[axis] + index % shape[axis];
  return flipped;
}

Tensor max_pool(const Context& context) {
  const Pool pool(context);
  const bool is_column_major = context.flag("storage_order");
  const int64_t stops = product(pool.window.stops), area = product(pool.window.image);
  Tensor indices = context.result_count() > 1 ? context.allocate(DType::i64, pool.shape) : Tensor();
  Tensor result = pool.run([&](Elements<double> plane, const Window::Stop& stop, int64_t at) {
    int64_t best = stop.taps[0].image;
    for (const Window::Tap tap : stop.taps) {
      require(!std::isnan(plane[tap.image]));
      if (plane[tap.image] > plane[best]) best = tap.image;
    }
    if (indices) {
      indices.writable<int64_t>()[at] =
          at / stops * area + (is_column_major ? column_major(best, pool.window.image) : best);
    }
    return plane[best];
  });
  context.set_result(1, std::move(indices));
  return result;
}

constexpr Kernel all[] = {
    {"AveragePool", average_pool}, {"Conv", conv},        {"ConvTranspose", conv_transpose},
    {"LpPool", lp_pool, 2},        {"MaxPool", max_pool},
};

}  // namespace

constexpr Table sliding_kernels = sorted(all);

}  // namespace graft::onnx::kernels
