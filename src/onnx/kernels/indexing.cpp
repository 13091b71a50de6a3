// Operators that move elements to and from places that another tensor gives.
#include <utility>
#include <vector>

#include "onnx/kernels/map.hpp"
#include "onnx/kernels/strided.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
namespace {

// Runs of `length` elements in a tensor, and the shape that they have when put together.
// NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates
struct Places {
  Ints starts;
  int64_t length = 1;
  Ints shape;
};

// One element for each index, which replaces the index's own position along the axis.
Places element_places(const Context& context) {
  const Tensor& data = context.input(0);
  const Tensor& indices = context.input(1);
  const int64_t axis = context.axis(0, data.rank());
  require(indices.rank() == data.rank());
  for (int i = 0; i < data.rank(); ++i) require(i == axis || indices.shape()[i] <= data.shape()[i]);
  Places places{integers_of(indices), 1, Ints(indices.shape())};
  Ints strides = strides_of(data.shape()), position(data.rank(), 0);
  const int64_t stride = std::exchange(strides[axis], 0);
  for (int64_t& start : places.starts) {
    start = dot(position, strides) + wrapped(start, data.shape()[axis]) * stride;
    advance(position, indices.shape());
  }
  return places;
}

// One slice for each row of indices, which names a position in the axes after the batch's.
Places slice_places(const Context& context, int64_t batch_rank) {
  const Tensor& data = context.input(0);
  const Tensor& indices = context.input(1);
  require(batch_rank >= 0 && batch_rank < std::min(data.rank(), indices.rank()));
  require(same(data.shape().first(batch_rank), indices.shape().first(batch_rank)));
  const Shape item = data.shape().subspan(batch_rank),
              rows = indices.shape().first(indices.rank() - 1);
  const int64_t depth = indices.shape().back();
  require(depth >= 1 && depth <= std::ssize(item));
  const Ints numbers = integers_of(indices), strides = strides_of(item);
  const int64_t rows_per_item = product(rows.subspan(batch_rank)), item_size = product(item);
  Places places{Ints(product(rows)), product(item.subspan(depth)), Ints(rows)};
  places.shape.append(item.subspan(depth));
  for (int64_t row = 0; row < std::ssize(places.starts); ++row) {
    int64_t start = row / rows_per_item * item_size;
    for (int64_t i = 0; i < depth; ++i)
      start += wrapped(numbers[row * depth + i], item[i]) * strides[i];
    places.starts[row] = start;
  }
  return places;
}

Tensor gathered(const Context& context, const Places& places) {
  const Tensor& data = context.input(0);
  const int64_t width = width_of(data.dtype());
  Tensor result = context.allocate(data.dtype(), places.shape);
  std::byte* to = result.writable();
  for (const int64_t start : places.starts) {
    std::memcpy(to, data.data() + start * width, places.length * width);
    to += places.length * width;
  }
  return result;
}

Tensor copy_of(const Context& context, const Tensor& tensor) {
  Tensor copy = context.allocate(tensor.dtype(), tensor.shape());
  std::memcpy(copy.writable(), tensor.data(), tensor.byte_size());
  return copy;
}

template <class T>
Tensor combined(const Tensor& data, const Places& places, const Tensor& updates,
                std::string_view reduction) {
  using Combine = T (*)(T, T);
  const Combine combine = reduction == "add"   ? Combine{sum_of}
                          : reduction == "mul" ? Combine{product_of}
                          : reduction == "max" ? Combine{larger_of}
                          : reduction == "min" ? Combine{smaller_of}
                                               : nullptr;
  require(combine != nullptr);
  Tensor result = Tensor::allocate(dtype_of<T>, data.shape());
  convert(data.dtype(), data.data(), dtype_of<T>, result.writable(), data.size());
  const Tensor wide = converted(updates, dtype_of<T>);
  int64_t next = 0;
  for (const int64_t start : places.starts) {
    T* run = result.writable<T>() + start;
    for (int64_t i = 0; i < places.length; ++i)
      run[i] = combine(run[i], wide.elements<T>()[next++]);
  }
  return converted(result, data.dtype());
}

Tensor scattered(const Context& context, const Places& places, const Tensor& updates) {
  const Tensor& data = context.input(0);
  require(updates.dtype() == data.dtype() && same(updates.shape(), places.shape));
  if (const std::string_view reduction = context.text("reduction", "none"); reduction != "none") {
    return with_sum_type(data.dtype(),
                         [&]<class T>(T) { return combined<T>(data, places, updates, reduction); });
  }
  const int64_t width = width_of(data.dtype()), bytes = places.length * width;
  Tensor result = copy_of(context, data);
  if (bytes == 0) return result;
  std::vector<bool> is_written(data.size() / places.length);
  const std::byte* from = updates.data();
  for (const int64_t start : places.starts) {
    std::byte* to = result.writable() + start * width;
    // Which of two updates to one place wins is not specified.
    require(!is_written[start / places.length] || std::memcmp(to, from, bytes) == 0);
    is_written[start / places.length] = true;
    std::memcpy(to, from, bytes);
    from += bytes;
  }
  return result;
}

Tensor gather(const Context& context) {
  const Tensor& data = context.input(0);
  const Tensor& indices = context.input(1);
  const int64_t axis = context.axis(0, data.rank());
  Ints positions = integers_of(indices);
  for (int64_t& position : positions) position = wrapped(position, data.shape()[axis]);
  Ints shape(data.shape().first(axis));
  shape.append(indices.shape()).append(data.shape().subspan(axis + 1));
  Tensor result = context.allocate(data.dtype(), shape);
  take(data, axis, positions, result.writable());
  return result;
}

Tensor gather_elements(const Context& context) {
  return gathered(context, element_places(context));
}

Tensor gather_slices(const Context& context) {
  return gathered(context, slice_places(context, context.integer("batch_dims", 0)));
}

Tensor scatter_elements(const Context& context) {
  return scattered(context, element_places(context), context.input(2));
}

Tensor scatter_slices(const Context& context) {
  return scattered(context, slice_places(context, 0), context.input(2));
}

// Writes new entries into a cache, from a position that differs for each item of the batch.
Tensor tensor_scatter(const Context& context) {
  const Tensor& cache = context.input(0);
  const Tensor& updates = context.input(1);
  const int64_t axis = context.axis(-2, cache.rank());
  require(axis > 0 && updates.rank() == cache.rank());
  const AroundAxis around(cache.shape(), axis);
  const int64_t batch = cache.shape()[0], count = updates.shape()[axis];
  const Ints firsts = context.has(2) ? context.list(2) : Ints(batch, 0);
  const std::string_view mode = context.text("mode", "linear");
  require(std::ssize(firsts) == batch && count <= around.length &&
          (mode == "linear" || mode == "circular"));
  Places places{{}, around.inner, Ints(cache.shape())};
  places.shape[axis] = count;
  for (int64_t outer = 0; outer < around.outer; ++outer) {
    const int64_t first = firsts[outer / (around.outer / batch)];
    require(first >= 0 && (mode == "circular" || first <= around.length - count));
    for (int64_t i = 0; i < count; ++i) {
      places.starts.push_back((outer * around.length + plus(first, i) % around.length) *
                              around.inner);
    }
  }
  return scattered(context, places, updates);
}

Tensor reverse_sequence(const Context& context) {
  const Tensor& x = context.input(0);
  const Ints lengths = context.list(1);
  const int64_t batch_axis = context.integer("batch_axis", 1),
                time_axis = context.integer("time_axis", 0);
  require(x.rank() >= 2 && (batch_axis == 0 || batch_axis == 1) && time_axis == 1 - batch_axis);
  require(std::ssize(lengths) == x.shape()[batch_axis]);
  Places places{{}, product(x.shape().subspan(2)), Ints(x.shape())};
  for (int64_t row = 0; row < x.shape()[0] * x.shape()[1]; ++row) {
    int64_t at[] = {row / x.shape()[1], row % x.shape()[1]};
    const int64_t length = lengths[at[batch_axis]];
    // For a length of 0, runtimes differ on whether they copy or clear.
    require(length > 0 && length <= x.shape()[time_axis]);
    if (at[time_axis] < length) at[time_axis] = length - 1 - at[time_axis];
    places.starts.push_back((at[0] * x.shape()[1] + at[1]) * places.length);
  }
  return gathered(context, places);
}

Ints true_positions(const Tensor& tensor) {
  const Tensor flags = converted(tensor, DType::boolean);
  Ints positions;
  for (int64_t i = 0; i < flags.size(); ++i) {
    if (flags.data()[i] != std::byte{}) positions.push_back(i);
  }
  return positions;
}

Tensor compress(const Context& context) {
  Tensor x = context.input(0);
  if (!context.has("axis")) x = x.reshaped(Ints{x.size()});
  const int64_t axis = context.axis(0, x.rank());
  const Tensor& condition = context.input(1, DType::boolean);
  const Ints positions = true_positions(condition);
  require(condition.rank() == 1 && (positions.empty() || positions.back() < x.shape()[axis]));
  return taken(context, x, axis, positions);
}

Tensor non_zero(const Context& context) {
  const Tensor& x = context.input(0);
  // For a scalar the spec gives no rows, and ONNX Runtime one.
  require(x.rank() > 0);
  const Ints positions = true_positions(x), strides = strides_of(x.shape());
  Tensor result = context.allocate(DType::i64, Ints{x.rank(), std::ssize(positions)});
  auto* to = result.writable<int64_t>();
  for (int axis = 0; axis < x.rank(); ++axis) {
    for (const int64_t position : positions) *to++ = position / strides[axis] % x.shape()[axis];
  }
  return result;
}

constexpr Kernel all[] = {
    {"Compress", compress},
    {"Gather", gather},
    {"GatherElements", gather_elements},
    {"GatherND", gather_slices},
    {"NonZero", non_zero},
    {"ReverseSequence", reverse_sequence},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_slices},
    {"TensorScatter", tensor_scatter},
};

}  // namespace

constexpr Table indexing_kernels = sorted(all);

}  // namespace graft::onnx::kernels
