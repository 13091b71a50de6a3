#include "onnx/ops/support/strided.hpp"

#include <algorithm>
#include <numeric>

namespace graft::onnx::ops {

Ints strides_of(Shape shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = times(strides[axis], shape[axis]);
  return strides;
}

Ints broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  Ints shape(a);
  for (size_t axis = 0; axis < b.size(); ++axis) {
    int64_t& size = shape[a.size() - b.size() + axis];
    require(size == b[axis] || size == 1 || b[axis] == 1);
    if (size == 1) size = b[axis];
  }
  return shape;
}

Ints broadcast_strides(Shape from, Shape to) {
  require(from.size() <= to.size());
  Ints strides(to.size(), 0);
  int64_t stride = 1;
  for (size_t back = 1; back <= from.size(); ++back) {
    const int64_t size = from[from.size() - back];
    if (size == 1) continue;
    require(size == to[to.size() - back]);
    strides[to.size() - back] = stride;
    stride = times(stride, size);
  }
  return strides;
}

bool advance(Ints& index, Shape shape) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

int64_t dot(Shape index, Shape strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

void copy_run(std::byte* to, const std::byte* from, int64_t stride, int64_t count, int64_t width) {
  if (count == 0) return;
  if (stride == 1) {
    std::memcpy(to, from, count * width);
    return;
  }
  with_width(width, [&]<class T>(T) {
    const Elements<T> source(from);
    T* target = reinterpret_cast<T*>(to);
    if (stride == 0) {
      std::fill_n(target, count, source[0]);
    } else {
      for (int64_t i = 0; i < count; ++i) target[i] = source[i * stride];
    }
  });
}

StridedReader::StridedReader(const std::byte* data, int64_t width, Shape shape, Shape strides)
    : data_(data), width_(width) {
  // Axes that continue one another are merged, so that the innermost run is as long as it can be.
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (!sizes_.empty() && strides_.back() == strides[axis] * shape[axis]) {
      sizes_.back() *= shape[axis];
      strides_.back() = strides[axis];
    } else {
      sizes_.push_back(shape[axis]);
      strides_.push_back(strides[axis]);
    }
  }
  if (sizes_.empty()) sizes_ = strides_ = {1};
  index_.resize(sizes_.size());
}

void StridedReader::read(std::byte* to, int64_t count) {
  const size_t last = sizes_.size() - 1;
  while (count > 0) {
    const int64_t run = std::min(count, sizes_[last] - index_[last]);
    copy_run(to, data_ + offset_ * width_, strides_[last], run, width_);
    to += run * width_;
    count -= run;
    index_[last] += run;
    offset_ += run * strides_[last];
    for (size_t axis = last; axis > 0 && index_[axis] == sizes_[axis]; --axis) {
      index_[axis] = 0;
      ++index_[axis - 1];
      offset_ += strides_[axis - 1] - sizes_[axis] * strides_[axis];
    }
  }
}

void StridedReader::read_all(std::byte* to) {
  const auto dense = std::find(strides_.begin(), strides_.end(), 1);
  if (strides_.back() > 1 && dense != strides_.end()) {
    transpose_planes(to, dense - strides_.begin());
  } else {
    read(to, product(sizes_));
  }
}

Tensor transposed(const Tensor& tensor, Shape order) {
  const Ints old_strides = strides_of(tensor.shape());
  Ints shape, strides;
  for (const int64_t axis : order) {
    shape.push_back(tensor.shape()[axis]);
    strides.push_back(old_strides[axis]);
  }
  return strided(tensor, shape, strides);
}

Tensor moved_axis(const Tensor& tensor, int64_t from, int64_t to) {
  if (from == to) return tensor;
  Ints order;
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    if (axis != from) order.push_back(axis);
  }
  order.insert(order.begin() + to, from);
  return transposed(tensor, order);
}

Tensor expanded(const Tensor& tensor, Shape shape) {
  return strided(tensor, shape, broadcast_strides(tensor.shape(), shape));
}

Tensor narrowed(const Tensor& tensor, int64_t axis, int64_t start, int64_t length) {
  const Ints strides = strides_of(tensor.shape());
  Ints shape(tensor.shape());
  shape[axis] = length;
  return strided(tensor, shape, strides, start * strides[axis]);
}

std::vector<Tensor> pieces(const Tensor& tensor, int64_t axis, Shape lengths) {
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    require(length >= 0 && length <= tensor.shape()[axis] - start);
    parts.push_back(narrowed(tensor, axis, start, length));
    start += length;
  }
  require(start == tensor.shape()[axis]);
  return parts;
}

void take(const Tensor& tensor, int64_t axis, Shape positions, std::byte* to,
          const std::byte* fill) {
  const AroundAxis around(tensor.shape(), axis);
  const int64_t width = width_of(tensor.dtype()), row = around.inner * width;
  for (int64_t outer = 0; outer < around.outer; ++outer) {
    const std::byte* from = tensor.data() + outer * around.length * row;
    for (const int64_t position : positions) {
      const bool is_fill = position < 0;
      copy_run(to, is_fill ? fill : from + position * row, is_fill ? 0 : 1, around.inner, width);
      to += row;
    }
  }
}

Tensor taken(const Evaluation& call, const Tensor& tensor, int64_t axis, Shape positions,
             const std::byte* fill) {
  Ints shape(tensor.shape());
  shape[axis] = std::ssize(positions);
  Tensor result = call.allocate(tensor.dtype(), shape);
  take(tensor, axis, positions, result.writable(), fill);
  return result;
}

Tensor without_axis(const Tensor& tensor, int64_t axis) {
  Ints shape(tensor.shape());
  shape.erase(shape.begin() + axis);
  return tensor.reshaped(shape);
}

}  // namespace graft::onnx::ops
