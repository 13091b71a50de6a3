// Operators that neither read nor copy the elements of their first operand.
#include "onnx/kernels/convert.hpp"
#include "onnx/kernels/strided.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
namespace {

Tensor identity(const Context& context) { return context.value(0); }

Tensor reshape(const Context& context) {
  const Tensor& x = context.input(0);
  require(context.input(1).rank() == 1);
  Ints shape = context.list(1);
  const bool keeps_zero = context.flag("allowzero");
  int64_t* inferred = nullptr;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t& size = shape[axis];
    if (size == 0 && !keeps_zero) {
      require(axis < x.shape().size());
      size = x.shape()[axis];
    } else if (size < 0) {
      require(size == -1 && inferred == nullptr);
      inferred = &size;
      size = 1;
    }
  }
  if (inferred != nullptr) {
    const int64_t others = product(shape);
    require(others != 0);
    *inferred = x.size() / others;
  }
  require(product(shape) == x.size());
  return x.reshaped(shape);
}

Tensor flatten(const Context& context) {
  const Tensor& x = context.input(0);
  int64_t axis = context.integer("axis", 1);
  if (axis != x.rank()) axis = wrapped(axis, x.rank());
  return x.reshaped(Ints{product(x.shape().first(axis)), product(x.shape().subspan(axis))});
}

Tensor squeeze(const Context& context) {
  const Tensor& x = context.input(0);
  const Ints axes = context.has(1) ? context.list(1) : Ints();
  const Ints listed = axis_flags(axes, x.rank());
  Ints shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.shape()[axis];
    require(listed[axis] == 0 || size == 1);
    if (axes.empty() ? size != 1 : listed[axis] == 0) shape.push_back(size);
  }
  // An empty list of axes means all of them to some runtimes, and none to others.
  require(!context.has(1) || !axes.empty() || same(shape, x.shape()));
  return x.reshaped(shape);
}

Tensor unsqueeze(const Context& context) {
  const Tensor& x = context.input(0);
  const Ints axes = context.list(1);
  Ints shape = axis_flags(axes, x.rank() + std::ssize(axes));
  size_t next = 0;
  for (int64_t& size : shape) {
    if (size == 0) size = x.shape()[next++];
  }
  return x.reshaped(shape);
}

Tensor shape(const Context& context) {
  const Tensor& x = context.input(0);
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t axis = context.integer(name, fallback);
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  const int64_t start = bound("start", 0);
  return Tensor::integers(
      x.shape().subspan(start, std::max(bound("end", x.rank()), start) - start));
}

Tensor size(const Context& context) {
  Tensor result = Tensor::allocate(DType::i64, {});
  *result.writable<int64_t>() = context.input(0).size();
  return result;
}

Tensor dropout(const Context& context) {
  const Tensor& x = context.input(0);
  const auto is_zero = [&](size_t index) {
    const Tensor& number = context.input(index);
    return is_arithmetic(number.dtype()) && number.size() == 1 && number.real(0) == 0;
  };
  const bool is_training = context.has(2) && !is_zero(2);
  require(!is_training || (context.has(1) && is_zero(1)));
  if (context.result_count() > 1) {
    // Only since opset 12 does the spec say what the mask is outside training.
    require(!context.is_before(12));
    context.reserve(DType::boolean, x.shape());
    context.set_result(1, expanded(scalar_of(DType::boolean, 1), x.shape()));
  }
  return x;
}

constexpr Kernel all[] = {
    {"Dropout", dropout, 7}, {"Flatten", flatten}, {"Identity", identity}, {"Reshape", reshape},
    {"Shape", shape},        {"Size", size},       {"Squeeze", squeeze},   {"Unsqueeze", unsqueeze},
};

}  // namespace

constexpr Table view_kernels = sorted(all);

}  // namespace graft::onnx::kernels
