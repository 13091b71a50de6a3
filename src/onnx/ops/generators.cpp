// Operators that make a tensor from a shape, a count or nothing.
#include <algorithm>
#include <cmath>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/map.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

void infer_constant(Inference& call) {
  if (const auto* tensor = call.find<Tensor>("value")) {
    call.set(0, tensor->dtype(), sizes_of(tensor->shape()));
    int64_t next = 0;
    call.follow([&](const Ints&) { return Dim(tensor->integer(next++)); });
  } else if (const auto* number = call.find<int64_t>("value_int")) {
    call.set_scalar(0, DType::i64);
    call.follow([&](const Ints&) { return Dim(*number); });
  } else if (const auto* numbers = call.find<Shape>("value_ints")) {
    call.set(0, DType::i64, Sizes{std::ssize(*numbers)});
    call.follow([&](const Ints& index) { return Dim((*numbers)[index[0]]); });
  } else if (call.find<double>("value_float") != nullptr) {
    call.set_scalar(0, DType::f32);
  } else if (const auto* reals = call.find<std::span<const double>>("value_floats")) {
    call.set(0, DType::f32, Sizes{std::ssize(*reals)});
  } else if (call.find<std::string_view>("value_string") != nullptr) {
    call.set_scalar(0, DType::string);
  } else if (const auto* texts = call.find<std::span<const std::string_view>>("value_strings")) {
    call.set(0, DType::string, Sizes{std::ssize(*texts)});
  }
}

Tensor constant(const Evaluation& call) {
  if (const auto* tensor = call.find<Tensor>("value")) return *tensor;
  if (const auto* numbers = call.find<Shape>("value_ints")) return Tensor::integers(*numbers);
  if (const auto* number = call.find<int64_t>("value_int"))
    return Tensor::integers({number, 1}).reshaped({});
  if (const auto* number = call.find<double>("value_float")) return scalar_of(DType::f32, *number);
  const auto numbers = call.get<std::span<const double>>("value_floats");
  Tensor result = Tensor::allocate(DType::f32, Ints{std::ssize(numbers)});
  convert(DType::f64, std::as_bytes(numbers).data(), DType::f32, result.writable(), result.size());
  return result;
}

// The sizes that a Shape gives.
template <class Size>
std::span<const Size> selected_sizes(const CallView& call, std::span<const Size> shape) {
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t axis = call.integer(name, fallback);
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound("start", 0);
  return shape.subspan(start, std::max(bound("end", rank), start) - start);
}

void infer_shape(Inference& call) {
  if (!call.shape(0)) return call.set(0, DType::i64, Sizes(1));
  const std::span<const Dim> sizes = selected_sizes<Dim>(call, call.shape(0));
  call.set(0, DType::i64, Sizes{std::ssize(sizes)});
  call.follow([&](const Ints& index) { return sizes[index[0]]; });
}

Tensor shape(const Evaluation& call) {
  return Tensor::integers(selected_sizes(call, call.input(0).shape()));
}

void infer_size(Inference& call) {
  call.set_scalar(0, DType::i64);
  if (call.shape(0)) call.follow([&](const Ints&) { return call.product(call.shape(0)); });
}

Tensor size(const Evaluation& call) {
  return Tensor::integers(Ints{call.input(0).size()}).reshaped({});
}

void infer_constant_of_shape(Inference& call) {
  const auto* value = call.find<Tensor>("value");
  const DType implied = call.attributes().empty() ? DType::f32 : DType::unknown;
  const std::optional<Sizes> sizes = call.items(0);
  call.set(0, value != nullptr ? value->dtype() : implied, sizes ? call.list(*sizes) : DimList());
  if (value == nullptr || value->size() != 1) return;
  call.follow([&](const Ints&) { return Dim(value->integer(0)); });
}

Tensor constant_of_shape(const Evaluation& call) {
  const auto* given = call.find<Tensor>("value");
  const Tensor value = given != nullptr ? *given : scalar_of(DType::f32, 0);
  require(value.size() == 1);
  const Ints shape = call.list(0);
  call.reserve(value.dtype(), shape);
  return expanded(value.reshaped({}), shape);
}

std::optional<double> real_operand(const Inference& call, size_t operand) {
  const Tensor* tensor = call.constant(operand);
  return tensor != nullptr && tensor->size() == 1 ? std::optional(tensor->real(0)) : std::nullopt;
}

Dim real_range_length(const Inference& call) {
  const auto start = real_operand(call, 0);
  const auto limit = real_operand(call, 1);
  const auto delta = real_operand(call, 2);
  if (!start || !limit || !delta) return {};
  const double exact = std::ceil((*limit - *start) / *delta);
  // The length must not depend on the precision in which a runtime computes it.
  const DType precision = call.dtype(0) == DType::f64 ? DType::f64 : DType::f32;
  const double span = round_to(precision, *limit - *start);
  const bool is_robust =
      exact == std::ceil(span / *delta) && exact == std::ceil(round_to(precision, span / *delta));
  return is_robust && std::abs(exact) < 1e15 ? static_cast<int64_t>(std::max(exact, 0.0)) : Dim();
}

void infer_range(Inference& call) {
  DimTable& dims = call.dims;
  if (category(call.dtype(0)) == Category::floating) {
    return call.set(0, call.dtype(0), Sizes{real_range_length(call)});
  }
  const Dim start = call.item(0);
  const Dim delta = call.item(2);
  if (delta == 0) call.reject("its step is 0");
  const Dim length = dims.sub(0, dims.floor_div(dims.sub(start, call.item(1)), delta));
  call.set(0, call.dtype(0), Sizes{dims.max(length, 0)});
  call.follow([&](const Ints& index) { return dims.add(start, dims.mul(index[0], delta)); });
}

Tensor range(const Evaluation& call) {
  const Tensor& start = call.input(0);
  const DType type = start.dtype();
  const Tensor& step = call.input(2, type);
  require(is_number(type) && start.size() == 1 && call.input(1, type).size() == 1 &&
          step.size() == 1);
  const Ints shape = call.result_shape();
  call.reserve(type, shape);
  Tensor result = Tensor::allocate(is_real(type) ? DType::f64 : DType::i64, shape);
  const auto fill = [&]<class T>(T first, T delta) {
    for (int64_t i = 0; i < shape[0]; ++i)
      result.writable<T>()[i] = sum_of(first, product_of(static_cast<T>(i), delta));
  };
  is_real(type) ? fill(start.real(0), step.real(0)) : fill(start.integer(0), step.integer(0));
  return converted(result, type);
}

void infer_shaped_like(Inference& call) {
  call.set(0, call.dtype_attribute("dtype", call.dtype(0)), call.shape(0));
}

Tensor eye_like(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const DType type = call.result_dtype();
  require(x.rank() == 2 && is_arithmetic(type));
  const int64_t rows = x.shape()[0], columns = x.shape()[1];
  const int64_t shift = std::clamp(call.integer("k", 0), -rows, columns);
  Tensor result = call.zeros(type, x.shape());
  for (int64_t row = std::max<int64_t>(-shift, 0); row < rows && row + shift < columns; ++row) {
    result.set_integer(row * columns + row + shift, 1);
  }
  return result;
}

int64_t one_hot_axis(const CallView& call) { return call.integer("axis", -1); }

void infer_one_hot(Inference& call) {
  Dim depth = call.item(1);
  if (const auto real = real_operand(call, 1); real && *real >= 0 && *real < 1e15)
    depth = static_cast<int64_t>(*real);
  call.set(0, call.dtype(2), call.inserted(call.shape(0), one_hot_axis(call), depth));
}

Tensor one_hot(const Evaluation& call) {
  const Tensor indices = converted(call.input(0), DType::i64);
  const Tensor& values = call.input(2);
  const Ints shape = call.result_shape();
  const int64_t axis = wrapped(one_hot_axis(call), std::ssize(shape)), depth = shape[axis];
  require(values.size() == 2 && depth > 0);
  const int64_t width = width_of(values.dtype());
  Tensor result = call.allocate(values.dtype(), shape);
  copy_run(result.writable(), values.data(), 0, result.size(), width);
  const int64_t inner = AroundAxis(shape, axis).inner;
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int64_t index = indices.integer(i);
    require(index >= 0 || !call.is_before(11));
    if (index < -depth || index >= depth) continue;
    const int64_t at = (i / inner * depth + wrapped(index, depth)) * inner + i % inner;
    std::memcpy(result.writable() + at * width, values.data() + width, width);
  }
  return result;
}

void infer_random(Inference& call) {
  call.set(0, call.dtype_attribute("dtype", DType::f32), sizes_of(call.integers("shape")));
}

void infer_multinomial(Inference& call) {
  call.set(0, call.dtype_attribute("dtype", DType::i32),
           Sizes{call.size(0, 0), call.integer("sample_size", 1)});
}

void infer_tf_idf(Inference& call) {
  const Shape indexes = call.integers("ngram_indexes");
  const Dim width =
      indexes.empty() ? Dim() : call.dims.add(*std::max_element(indexes.begin(), indexes.end()), 1);
  call.set(0, DType::f32, call.resized(call.shape(0), -1, width));
}

constexpr Implementation table[] = {
    {"Constant", infer_constant, constant},
    {"Shape", infer_shape, shape},
    {"Size", infer_size, size},
    {"ConstantOfShape", infer_constant_of_shape, constant_of_shape},
    {"Range", infer_range, range},
    {"EyeLike", infer_shaped_like, eye_like},
    {"OneHot", infer_one_hot, one_hot},
    {"Bernoulli RandomNormalLike RandomUniformLike", infer_shaped_like},
    {"RandomNormal RandomUniform", infer_random},
    {"Multinomial", infer_multinomial},
    {"TfIdfVectorizer", infer_tf_idf},
    {"ImageDecoder", [](Inference& call) { call.set(0, DType::u8, Sizes(3)); }},
};

}  // namespace

constexpr Table generator_ops = table;

}  // namespace graft::onnx::ops
