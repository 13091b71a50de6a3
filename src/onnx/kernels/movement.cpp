// Operators that rearrange elements by a fixed pattern.
#include <limits>

#include "base/streamed.hpp"
#include "onnx/kernels/convert.hpp"
#include "onnx/kernels/strided.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
namespace {

Ints first_axes(size_t count) {
  Ints axes(count);
  for (size_t axis = 0; axis < count; ++axis) axes[axis] = static_cast<int64_t>(axis);
  return axes;
}

// The axes in an input, counted from the front; without that input, the first `count`.
Ints listed_axes(const Context& context, size_t index, size_t count, int64_t rank) {
  Ints axes = context.has(index) ? context.list(index) : first_axes(count);
  axis_flags(axes, rank);
  for (int64_t& axis : axes) axis = wrapped(axis, rank);
  return axes;
}

// Exporters leave a Transpose on every linear layer's weight. Doing each as the model is written
// keeps them out of memory.
class TransposedWeight final : public StreamedSource {
 public:
  explicit TransposedWeight(const Tensor& weight)
      : StreamedSource(weight.shape()[1], weight.shape()[0] * width_of(weight.dtype())),
        weight_(weight) {
    weight_.data();  // any fault in the file shows now
  }

 private:
  void produce(size_t first_row, size_t count, std::byte* to) const override {
    const Ints shape{static_cast<int64_t>(count), weight_.shape()[0]},
        strides{1, weight_.shape()[1]};
    StridedReader(weight_, shape, strides, static_cast<int64_t>(first_row)).read_all(to);
  }

  Tensor weight_;
};

bool is_large_stored_matrix(const Tensor& x) {
  constexpr size_t large = size_t{256} << 10;
  return x.rank() == 2 && x.byte_size() >= large && x.shape()[0] > 1 && x.shape()[1] > 1 &&
         x.source() != nullptr && StreamedSource::of(x) == nullptr;
}

Tensor transpose(const Context& context) {
  const Tensor& x = context.input(0);
  Ints order = first_axes(x.rank());
  if (const auto* given = context.find<Shape>("perm")) {
    require(std::is_permutation(given->begin(), given->end(), order.begin(), order.end()));
    order = Ints(*given);
  } else {
    std::reverse(order.begin(), order.end());
  }
  if (!is_large_stored_matrix(x) || order[0] == 0) return transposed(x, order);
  return Tensor::stored(x.dtype(), Ints{x.shape()[1], x.shape()[0]},
                        std::make_shared<TransposedWeight>(x));
}

Tensor concat(const Context& context) {
  boost::container::small_vector<Tensor, 8> parts;
  for (size_t i = 0; i < context.input_count(); ++i) parts.push_back(context.input(i));
  const int64_t axis =
      context.is_before(4) ? context.integer("axis", 1) : context.get<int64_t>("axis");
  return joined(context, {parts.data(), parts.size()}, axis, false);
}

Tensor split(const Context& context) {
  const Tensor& x = context.input(0);
  const int64_t axis = context.axis(0, x.rank());
  const int64_t length = x.shape()[axis];
  const auto count = static_cast<int64_t>(context.result_count());
  Ints lengths(count, divide_up(length, count));
  if (context.has(1)) {
    lengths = context.list(1);
  } else if (context.has("num_outputs")) {
    require(context.integer("num_outputs", 0) == count);
    lengths.back() = length - (count - 1) * lengths[0];
  }
  return context.set_results(pieces(x, axis, lengths));
}

Tensor slice(const Context& context) {
  const Tensor& x = context.input(0);
  const Ints starts = context.list(1), ends = context.list(2);
  const Ints axes = listed_axes(context, 3, starts.size(), x.rank());
  const Ints steps = context.has(4) ? context.list(4) : Ints(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() &&
          steps.size() == starts.size());
  Ints shape(x.shape()), strides = strides_of(shape);
  int64_t offset = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    int64_t& size = shape[axes[i]];
    require(steps[i] != 0);
    if (size == 0) continue;
    const int64_t step = std::clamp(steps[i], -size, size);
    const int64_t back = step < 0 ? 1 : 0;
    // Going backwards, ONNX Runtime reads these two ends as "to the front", and the spec does not.
    require(step > 0 || (ends[i] != std::numeric_limits<std::int32_t>::max() &&
                         ends[i] != std::numeric_limits<int64_t>::max()));
    const int64_t start =
        std::clamp<int64_t>(starts[i] < 0 ? starts[i] + size : starts[i], 0, size - back);
    const int64_t end = std::clamp(ends[i] < 0 ? ends[i] + size : ends[i], -back, size - back);
    size = divide_up(std::max<int64_t>(step < 0 ? start - end : end - start, 0), std::abs(step));
    offset += start * strides[axes[i]];
    strides[axes[i]] *= step;
  }
  return strided(x, shape, strides, offset);
}

Tensor expand(const Context& context) {
  const Tensor& x = context.input(0);
  const Ints shape = broadcast(x.shape(), context.list(1));
  context.reserve(x.dtype(), shape);
  return expanded(x, shape);
}

Tensor tile(const Context& context) {
  const Tensor& x = context.input(0);
  const Ints repeats = context.list(1), old_strides = strides_of(x.shape());
  require(std::ssize(repeats) == x.rank());
  Ints shape, pairs, strides;
  for (int axis = 0; axis < x.rank(); ++axis) {
    require(repeats[axis] >= 0);
    shape.push_back(times(repeats[axis], x.shape()[axis]));
    pairs.append(Ints{repeats[axis], x.shape()[axis]});
    strides.append(Ints{0, old_strides[axis]});
  }
  context.reserve(x.dtype(), shape);
  return strided(x, pairs, strides).reshaped(shape);
}

// Where padding reads for a position outside [0, size); -1 for the constant.
int64_t padding_source(std::string_view mode, int64_t position, int64_t size) {
  if (mode == "constant") return -1;
  require(size > 0);
  if (mode == "edge") return position < 0 ? 0 : size - 1;
  if (mode == "wrap") return (position % size + size) % size;
  require(mode == "reflect");
  const int64_t period = std::max<int64_t>(2 * (size - 1), 1);
  const int64_t phase = std::abs(position % period);
  return phase < size ? phase : period - phase;
}

Tensor pad(const Context& context) {
  Tensor result = context.input(0);
  const DType type = result.dtype();
  const Ints pads = context.list(1), axes = listed_axes(context, 3, result.rank(), result.rank());
  require(pads.size() == 2 * axes.size() && type != DType::f8e8m0);
  Tensor fill = context.zeros(type, {});
  if (context.has(2))
    fill = context.is_before(11) ? converted(context.input(2), type) : context.input(2, type);
  require(fill.size() == 1);
  const std::string_view mode = context.text("mode", "constant");
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t before = pads[i], after = pads[axes.size() + i];
    if (before == 0 && after == 0) continue;
    Ints shape(result.shape());
    const int64_t size = shape[axes[i]];
    require(before >= -size && after >= -size);
    // The spec does not say whether the part that is cut off can still be mirrored or wrapped in.
    require(mode == "constant" || (before <= 0 && after <= 0) || (before >= 0 && after >= 0));
    shape[axes[i]] = plus(plus(size, before), after);
    context.reserve(type, shape);
    Ints positions(shape[axes[i]]);
    for (int64_t at = 0; at < std::ssize(positions); ++at) {
      const int64_t from = at - before;
      positions[at] = from >= 0 && from < size ? from : padding_source(mode, from, size);
    }
    result = taken(context, result, axes[i], positions, fill.data());
  }
  return result;
}

Tensor trilu(const Context& context) {
  const Tensor& x = context.input(0);
  require(x.rank() >= 2);
  const int64_t rows = x.shape()[x.rank() - 2], columns = x.shape().back();
  const int64_t shift = std::clamp(context.has(1) ? context.scalar(1) : 0, -rows, columns);
  const bool is_upper = context.flag("upper", true);
  const int64_t width = width_of(x.dtype());
  Tensor result = context.zeros(x.dtype(), x.shape());
  for (int64_t row = 0; row * columns < x.size(); ++row) {
    const int64_t edge = std::clamp<int64_t>(row % rows + shift + (is_upper ? 0 : 1), 0, columns);
    const int64_t at = (row * columns + (is_upper ? edge : 0)) * width;
    std::memcpy(result.writable() + at, x.data() + at, (is_upper ? columns - edge : edge) * width);
  }
  return result;
}

struct Blocks {
  explicit Blocks(const Context& context)
      : x(context.input(0)), side(context.get<int64_t>("blocksize")) {
    require(x.rank() == 4 && side > 0);
    area = times(side, side);
  }
  const Tensor& x;
  int64_t side, area = 0;
};

Tensor depth_to_space(const Context& context) {
  const auto [x, side, area] = Blocks(context);
  const Shape in = x.shape();
  const std::string_view mode = context.text("mode", "DCR");
  require(in[1] % area == 0 && (mode == "DCR" || mode == "CRD"));
  const int64_t depth = in[1] / area;
  const Ints shape{in[0], depth, times(in[2], side), times(in[3], side)};
  context.reserve(x.dtype(), shape);
  const Tensor moved = mode == "DCR"
                           ? transposed(x.reshaped(Ints{in[0], side, side, depth, in[2], in[3]}),
                                        Ints{0, 3, 4, 1, 5, 2})
                           : transposed(x.reshaped(Ints{in[0], depth, side, side, in[2], in[3]}),
                                        Ints{0, 1, 4, 2, 5, 3});
  return moved.reshaped(shape);
}

Tensor space_to_depth(const Context& context) {
  const auto [x, side, area] = Blocks(context);
  const Shape in = x.shape();
  require(in[2] % side == 0 && in[3] % side == 0);
  const Ints shape{in[0], times(in[1], area), in[2] / side, in[3] / side};
  context.reserve(x.dtype(), shape);
  const Tensor blocks = x.reshaped(Ints{in[0], in[1], shape[2], side, shape[3], side});
  return transposed(blocks, Ints{0, 3, 5, 1, 2, 4}).reshaped(shape);
}

constexpr Kernel all[] = {
    {"Concat", concat},       {"DepthToSpace", depth_to_space},
    {"Expand", expand},       {"Pad", pad, 2},
    {"Slice", slice},         {"SpaceToDepth", space_to_depth},
    {"Split", split, 2},      {"Tile", tile, 6},
    {"Transpose", transpose}, {"Trilu", trilu},
};

}  // namespace

constexpr Table movement_kernels = sorted(all);

}  // namespace graft::onnx::kernels
