#include "onnx/kernels/context.hpp"

#include <cstring>

#include "base/limits.hpp"

namespace graft::onnx::kernels {
namespace {

// An empty tensor can have other sizes of any magnitude. Bounding them here means that no kernel
// overflows a stride or loops for ever over rows of nothing.
int64_t checked_size(Shape shape) {
  int64_t extent = 1;
  bool is_empty = false;
  for (const int64_t size : shape) {
    require(size >= 0);
    is_empty |= size == 0;
    extent = times(extent, std::max<int64_t>(size, 1));
  }
  require(!is_empty || extent <= limits::empty_tensor_extent);
  return is_empty ? 0 : extent;
}

}  // namespace

Ints& Ints::append(Shape numbers) {
  for (const int64_t number : numbers) push_back(number);
  return *this;
}

void decline() { throw Declined{}; }

int64_t plus(int64_t a, int64_t b) {
  require(!__builtin_add_overflow(a, b, &a));
  return a;
}

int64_t times(int64_t a, int64_t b) {
  int64_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result));
  return result;
}

int64_t product(Shape sizes) {
  int64_t result = 1;
  for (const int64_t size : sizes) result = times(result, size);
  return result;
}

Ints axis_flags(Shape axes, int64_t rank) {
  Ints flags(rank, 0);
  for (const int64_t axis : axes) require(flags[wrapped(axis, rank)]++ == 0);
  return flags;
}

int64_t width_of(DType type) {
  const int bits = bit_width(type);
  require(bits >= 8);
  return bits / 8;
}

Ints integers_of(const Tensor& tensor) {
  const bool is_long = tensor.dtype() == DType::i64;
  require(is_long || tensor.dtype() == DType::i32);
  const auto longs = tensor.elements<int64_t>();
  const auto shorts = tensor.elements<std::int32_t>();
  Ints numbers(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) numbers[i] = is_long ? longs[i] : shorts[i];
  return numbers;
}

const Tensor& Context::value(size_t index) const {
  require(has(index) && call_.operands[index].tensor != nullptr);
  return *call_.operands[index].tensor;
}

const Tensor& Context::input(size_t index) const {
  const Tensor& tensor = value(index);
  require(!tensor.is_sequence());
  if (tensor.size() == 0) checked_size(tensor.shape());
  return tensor;
}

const Tensor& Context::input(size_t index, DType type) const {
  const Tensor& tensor = input(index);
  require(tensor.dtype() == type);
  return tensor;
}

const Tensor& Context::real_input(size_t index) const {
  const Tensor& tensor = input(index);
  require(is_real(tensor.dtype()));
  return tensor;
}

const Tensor& Context::sequence(size_t index) const {
  const Tensor& items = value(index);
  require(items.is_sequence());
  return items;
}

Ints Context::list(size_t index) const {
  const Tensor& tensor = input(index);
  require(tensor.rank() <= 1);
  return integers_of(tensor);
}

int64_t Context::scalar(size_t index) const {
  const Tensor& tensor = input(index);
  require(tensor.size() == 1);
  return integers_of(tensor)[0];
}

bool Context::has(std::string_view attribute) const {
  return find_attribute(call_.attributes, attribute) != nullptr;
}

int64_t Context::integer(std::string_view name, int64_t fallback) const {
  const auto* found = find<int64_t>(name);
  return found != nullptr ? *found : fallback;
}

bool Context::flag(std::string_view name, bool fallback) const {
  // Runtimes differ on other numbers: some test for 1, and some for not 0.
  const int64_t number = integer(name, fallback ? 1 : 0);
  require(number == 0 || number == 1);
  return number == 1;
}

double Context::real(std::string_view name, double fallback) const {
  const auto* found = find<double>(name);
  return static_cast<float>(found != nullptr ? *found : fallback);
}

std::string_view Context::text(std::string_view name, std::string_view fallback) const {
  const auto* found = find<std::string_view>(name);
  return found != nullptr ? *found : fallback;
}

Ints Context::integers(std::string_view name, size_t count, int64_t fallback) const {
  const auto* found = find<Shape>(name);
  if (found == nullptr) return Ints(count, fallback);
  require(found->size() == count);
  return Ints(*found);
}

DType Context::dtype(std::string_view name, DType fallback) const {
  const int64_t code = integer(name, static_cast<int64_t>(fallback));
  require(code > 0 && code < dtype_count);
  return static_cast<DType>(code);
}

int64_t Context::axis(int64_t fallback, int64_t rank) const {
  return wrapped(integer("axis", fallback), rank);
}

void Context::reserve(DType type, Shape shape) const {
  const int bits = bit_width(type);
  require(bits > 0);
  reserve(divide_up(times(checked_size(shape), bits), 8));
}

Tensor Context::allocate(DType type, Shape shape) const {
  reserve(type, shape);
  return Tensor::allocate(type, shape);
}

Tensor Context::zeros(DType type, Shape shape) const {
  Tensor tensor = allocate(type, shape);
  std::memset(tensor.writable(), 0, tensor.byte_size());
  return tensor;
}

Tensor Context::set_results(std::span<const Tensor> results) const {
  require(results.size() == results_.size());
  std::copy(results.begin(), results.end(), results_.begin());
  return results[0];
}

void Context::set_result(size_t index, Tensor result) const {
  if (index < results_.size()) results_[index] = std::move(result);
}

}  // namespace graft::onnx::kernels
