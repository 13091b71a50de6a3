#include "onnx/ops/support/call.hpp"

namespace graft::onnx::ops {

Ints& Ints::append(Shape numbers) {
  for (const int64_t number : numbers) push_back(number);
  return *this;
}

Ints first_axes(size_t count) {
  Ints axes(count);
  for (size_t axis = 0; axis < count; ++axis) axes[axis] = static_cast<int64_t>(axis);
  return axes;
}

bool CallView::has(std::string_view attribute) const {
  return find_attribute(call_.attributes, attribute) != nullptr;
}

int64_t CallView::integer(std::string_view name, int64_t fallback) const {
  const auto* found = find<int64_t>(name);
  return found != nullptr ? *found : fallback;
}

double CallView::real(std::string_view name, double fallback) const {
  const auto* found = find<double>(name);
  return static_cast<float>(found != nullptr ? *found : fallback);
}

std::string_view CallView::text(std::string_view name, std::string_view fallback) const {
  const auto* found = find<std::string_view>(name);
  return found != nullptr ? *found : fallback;
}

Shape CallView::integers(std::string_view name) const {
  const auto* found = find<Shape>(name);
  return found != nullptr ? *found : Shape();
}

DType CallView::dtype_attribute(std::string_view name, DType fallback) const {
  const int64_t code = integer(name, 0);
  if (code == 0) return fallback;
  return code > 0 && code < dtype_count ? static_cast<DType>(code) : DType::unknown;
}

}  // namespace graft::onnx::ops
