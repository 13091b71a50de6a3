#include "onnx/ops/support/evaluation.hpp"

#include <cstring>

#include "base/limits.hpp"

namespace graft::onnx::ops {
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

// A table for one call's sizes. Making it costs more than most calls, and it only ever grows, so
// each serves a number of them.
std::shared_ptr<DimTable> scratch_table() {
  constexpr unsigned calls_per_table = 128;
  thread_local std::shared_ptr<DimTable> table;
  thread_local unsigned calls = 0;
  if (calls++ % calls_per_table == 0) table = std::make_shared<DimTable>();
  return table;
}

}  // namespace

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

struct Evaluation::Inferred {
  explicit Inferred(const Call& given)
      : operands(given.operands.begin(), given.operands.end()),
        results(given.result_count),
        call(given),
        inference(call, *dims, nullptr, {results.data(), results.size()}) {
    for (Operand& operand : operands) {
      if (!operand.present) continue;
      require(operand.tensor != nullptr && !operand.tensor->is_sequence());
      operand.type =
          tensor_type(operand.tensor->dtype(), inference.list(sizes_of(operand.tensor->shape())));
    }
    call.operands = {operands.data(), operands.size()};
    call.fault = &fault;
  }

  std::shared_ptr<DimTable> dims = scratch_table();
  boost::container::small_vector<Operand, 4> operands;
  boost::container::small_vector<ValueType, 2> results;
  std::string fault;
  Call call;
  Inference inference;
};

Evaluation::Evaluation(const Call& call, ShapeRule shape_rule, Computation& computation,
                       std::span<Tensor> results)
    : CallView(call), shape_rule_(shape_rule), computation_(computation), results_(results) {}
Evaluation::~Evaluation() = default;

const Tensor& Evaluation::value(size_t index) const {
  require(has(index) && call_.operands[index].tensor != nullptr);
  return *call_.operands[index].tensor;
}

const Tensor& Evaluation::input(size_t index) const {
  const Tensor& tensor = value(index);
  require(!tensor.is_sequence());
  if (tensor.size() == 0) checked_size(tensor.shape());
  return tensor;
}

const Tensor& Evaluation::input(size_t index, DType type) const {
  const Tensor& tensor = input(index);
  require(tensor.dtype() == type);
  return tensor;
}

const Tensor& Evaluation::real_input(size_t index) const {
  const Tensor& tensor = input(index);
  require(is_real(tensor.dtype()));
  return tensor;
}

const Tensor& Evaluation::sequence(size_t index) const {
  const Tensor& items = value(index);
  require(items.is_sequence());
  return items;
}

Ints Evaluation::list(size_t index) const {
  const Tensor& tensor = input(index);
  require(tensor.rank() <= 1);
  return integers_of(tensor);
}

int64_t Evaluation::scalar(size_t index) const {
  const Tensor& tensor = input(index);
  require(tensor.size() == 1);
  return integers_of(tensor)[0];
}

bool Evaluation::flag(std::string_view name, bool fallback) const {
  // Runtimes differ on other numbers: some test for 1, and some for not 0.
  const int64_t number = integer(name, fallback ? 1 : 0);
  require(number == 0 || number == 1);
  return number == 1;
}

const Evaluation::Inferred& Evaluation::inferred() const {
  if (!inferred_) {
    inferred_ = std::make_unique<Inferred>(call_);
    inferred_->inference.run(shape_rule_);
  }
  require(inferred_->fault.empty());
  return *inferred_;
}

const Inference& Evaluation::inference() const { return inferred().inference; }

Ints Evaluation::result_shape(size_t result) const {
  const DimList sizes = inferred().results[result].shape;
  require(static_cast<bool>(sizes));
  Ints shape;
  for (const Dim size : sizes) shape.push_back(fixed(size));
  return shape;
}

DType Evaluation::result_dtype() const { return inferred().results[0].dtype; }

void Evaluation::reserve(DType type, Shape shape) const {
  const int bits = bit_width(type);
  require(bits > 0);
  reserve(divide_up(times(checked_size(shape), bits), 8));
}

Tensor Evaluation::allocate(DType type, Shape shape) const {
  reserve(type, shape);
  return Tensor::allocate(type, shape);
}

Tensor Evaluation::zeros(DType type, Shape shape) const {
  Tensor tensor = allocate(type, shape);
  std::memset(tensor.writable(), 0, tensor.byte_size());
  return tensor;
}

Tensor Evaluation::set_results(std::span<const Tensor> results) const {
  require(results.size() == results_.size());
  std::copy(results.begin(), results.end(), results_.begin());
  return results[0];
}

void Evaluation::set_result(size_t index, Tensor result) const {
  if (index < results_.size()) results_[index] = std::move(result);
}

}  // namespace graft::onnx::ops
