// Operators that change the element type.
#include <cmath>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/elements.hpp"
#include "onnx/ops/support/map.hpp"
#include "onnx/ops/support/small_types.hpp"

namespace graft::onnx::ops {
namespace {

void infer_cast_to(Inference& call, DType type) {
  call.set(0, type, call.shape(0));
  if (const Tensor* reals = call.constant(0); reals != nullptr && !call.type(0).elements) {
    int64_t next = 0;
    return call.follow([&](const Ints&) {
      const double real = reals->real(next++);
      const bool is_whole = std::abs(real) < 0x1p53 && real == std::trunc(real);
      return is_whole ? static_cast<int64_t>(real) : Dim();
    });
  }
  if (!call.type(0).elements) return;
  if (type == call.dtype(0)) return call.keep_elements();
  call.follow([&](const Ints& index) {
    const Dim element = element_at(call.type(0), index);
    return type == DType::boolean ? symbolic::differ(call, element, 0) : element;
  });
}

void infer_cast(Inference& call) { infer_cast_to(call, call.dtype_attribute("to")); }
void infer_cast_like(Inference& call) { infer_cast_to(call, call.dtype(1)); }
void infer_bit_cast(Inference& call) { call.set(0, call.dtype_attribute("to"), call.shape(0)); }

// The spec leaves a float beyond an integer type undefined. T5 casts one, and then discards it.
constexpr auto truncated_or_lowest = [](double x) {
  if (x >= 0x1p63 && x < 0x1p64) return static_cast<int64_t>(static_cast<uint64_t>(x));
  return std::abs(x) < 0x1p63 ? static_cast<int64_t>(x) : INT64_MIN;
};

Tensor cast_input(const Evaluation& call, DType type) {
  const Tensor& x = call.input(0);
  const bool may_not_fit = is_real(x.dtype()) && is_number(type) && !is_real(type);
  if (!may_not_fit || !call.computation().accepts_undefined()) return cast_any(call, x, type);
  return map(call, loop_of<decltype(truncated_or_lowest), double>(), {{x, DType::f64}}, type);
}

Tensor cast_to_attribute(const Evaluation& call) {
  return cast_input(call, call.dtype_attribute("to"));
}

Tensor cast_like(const Evaluation& call) { return cast_input(call, call.input(1).dtype()); }

Tensor bit_cast(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const DType type = call.dtype_attribute("to");
  require(bit_width(type) == bit_width(x.dtype()));
  Tensor result = call.allocate(type, x.shape());
  std::memcpy(result.writable(), x.data(), x.byte_size());
  return result;
}

constexpr Implementation table[] = {
    {"Cast", infer_cast, cast_to_attribute, 6},
    {"CastLike", infer_cast_like, cast_like},
    {"BitCast", infer_bit_cast, bit_cast},
};

}  // namespace

constexpr Table cast_ops = table;

}  // namespace graft::onnx::ops
