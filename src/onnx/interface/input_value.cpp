#include "onnx/interface/input_value.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include <graft/check.hpp>

#include "interp/infer.hpp"

namespace graft::onnx {
namespace {

using Shape = std::vector<std::int64_t>;

// An element that would change, other than by rounding a float, is the user's mistake.
template <class Number>
void set_element(Tensor& tensor, std::int64_t index, Number number) {
  const auto real = static_cast<double>(number);
  bool is_held = false;
  if (category(tensor.dtype()) == Category::floating) {
    tensor.set_real(index, real);
    is_held = std::isfinite(tensor.real(index)) || !std::isfinite(real);
  } else if (std::is_integral_v<Number> || (real == std::trunc(real) && std::abs(real) < 0x1p63)) {
    const auto whole = static_cast<std::int64_t>(number);
    tensor.set_integer(index, whole);
    is_held = tensor.integer(index) == whole && (whole >= 0 || is_signed(tensor.dtype()));
  }
  if (!is_held) throw Error(fmt::format("{} cannot hold {}", name(tensor.dtype()), number));
}

Tensor converted(const Tensor& given, DType type) {
  if (given.dtype() == type && !given.is_sequence()) return given;
  if (given.is_sequence() || !is_arithmetic(given.dtype()) || !is_arithmetic(type)) {
    throw Error(fmt::format("{} cannot be converted to {}", name(given.dtype()), name(type)));
  }
  Tensor tensor = Tensor::allocate(type, given.shape());
  for (std::int64_t i = 0; i < given.size(); ++i) {
    const bool is_real = category(given.dtype()) == Category::floating ||
                         (given.dtype() == DType::u64 && given.integer(i) < 0);
    is_real ? set_element(tensor, i, given.real(i)) : set_element(tensor, i, given.integer(i));
  }
  return tensor;
}

void fill(Tensor& tensor, std::int64_t& next, const Argument& given, Tensor::Shape shape) {
  const auto* list = std::get_if<std::vector<Argument>>(&given);
  if ((list == nullptr) != shape.empty() || (list != nullptr && std::ssize(*list) != shape[0])) {
    throw Error("its lists differ in length");
  }
  if (list != nullptr) {
    for (const Argument& item : *list) fill(tensor, next, item, shape.subspan(1));
  } else if (const auto* real = std::get_if<double>(&given)) {
    set_element(tensor, next++, *real);
  } else if (const auto* whole = std::get_if<std::int64_t>(&given)) {
    set_element(tensor, next++, *whole);
  } else if (const auto* truth = std::get_if<bool>(&given)) {
    set_element(tensor, next++, std::int64_t{*truth ? 1 : 0});
  } else {
    throw Error("it must be a number, a list of numbers or a tensor");
  }
}

Tensor tensor_of(const Argument& given, DType type) {
  if (const auto* tensor = std::get_if<Tensor>(&given)) return converted(*tensor, type);
  if (!is_arithmetic(type)) throw Error(fmt::format("numbers cannot be made {}", name(type)));
  Shape shape;
  for (const auto* list = std::get_if<std::vector<Argument>>(&given); list != nullptr;) {
    shape.push_back(std::ssize(*list));
    list = list->empty() ? nullptr : std::get_if<std::vector<Argument>>(&list->front());
  }
  Tensor tensor = Tensor::allocate(type, shape);
  std::int64_t next = 0;
  fill(tensor, next, given, shape);
  return tensor;
}

Tensor repeated(const Tensor& scalar, DimList sizes) {
  Shape shape;
  for (const Dim size : sizes) shape.push_back(size.fixed());
  Tensor tensor = Tensor::allocate(scalar.dtype(), shape);
  for (std::size_t at = 0; at < tensor.byte_size(); at += scalar.byte_size()) {
    std::memcpy(tensor.writable() + at, scalar.data(), scalar.byte_size());
  }
  return tensor;
}

}  // namespace

bool fits_shape(Tensor::Shape shape, const ValueType& type) {
  return !type.shape || std::equal(shape.begin(), shape.end(), type.shape.begin(), type.shape.end(),
                                   [](std::int64_t size, Dim dim) {
                                     return !dim.is_fixed() || dim.fixed() == size;
                                   });
}

Tensor input_value(Model& model, ValueId input, const Argument& given) {
  const ValueType type = model.graph().type(input);
  if (type.kind != ValueType::Kind::tensor) throw Error("the input is not a tensor");
  const auto* typed = std::get_if<std::string>(&given);
  Tensor tensor = tensor_of(typed == nullptr           ? given
                            : typed->ends_with(".npy") ? Argument(read_npy(*typed))
                                                       : evaluate(dialect(), model, *typed),
                            type.dtype);
  const bool is_static =
      std::all_of(type.shape.begin(), type.shape.end(), [](Dim size) { return size.is_fixed(); });
  if (tensor.rank() == 0 && is_static && is_arithmetic(type.dtype)) {
    return repeated(tensor, type.shape);
  }
  if (!fits_shape(tensor.shape(), type)) {
    throw Error(fmt::format("the value has the shape [{}], and the input is {}",
                            fmt::join(tensor.shape(), ", "), text(type, model.graph().dims())));
  }
  return tensor;
}

}  // namespace graft::onnx
