#include "calls.hpp"

#include <fmt/ranges.h>

#include "onnx/ops/ops.hpp"

namespace graft::test {

Tensor make(DType type, const Sizes& shape, const std::vector<double>& numbers) {
  Tensor tensor = Tensor::allocate(type, shape);
  REQUIRE(tensor.size() == std::ssize(numbers));
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set_real(i, numbers[i]);
  return tensor;
}

Tensor counting(DType type, const Sizes& shape) {
  Tensor tensor = Tensor::allocate(type, shape);
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set_integer(i, i);
  return tensor;
}

std::string show(const Tensor& tensor) {
  if (tensor.is_sequence()) {
    std::string text;
    for (const Tensor& item : tensor.items()) text += "(" + show(item) + ")";
    return text;
  }
  std::string text = fmt::format("{}[{}]", name(tensor.dtype()), fmt::join(tensor.shape(), ","));
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    text += category(tensor.dtype()) == Category::floating
                ? fmt::format(" {:g}", tensor.real(i) + 0.0)
                : fmt::format(" {}", tensor.integer(i));
  }
  return text;
}

Attribute with(std::string_view name, int number) { return {name, std::int64_t{number}}; }
Attribute with(std::string_view name, DType type) { return with(name, static_cast<int>(type)); }
Attribute with(std::string_view name, const char* text) { return {name, std::string_view(text)}; }
Attribute with(std::string_view name, std::initializer_list<std::int64_t> numbers) {
  return {name, std::span(numbers.begin(), numbers.size())};
}

bool Evaluator::spend(std::uint64_t count) {
  if (count > steps) return false;
  steps -= count;
  return true;
}

Tensors Evaluator::results(std::string_view op, const Tensors& inputs,
                           const std::vector<Attribute>& attributes) {
  const onnx::ops::Implementation* kernel = onnx::ops::find({"", op});
  REQUIRE(kernel != nullptr);
  std::vector<Operand> operands;
  for (const Tensor& input : inputs)
    operands.push_back(input ? Operand{true, {}, &input} : Operand{});
  Tensors outputs(result_count);
  const Call call{OpId::none, version, operands, attributes, result_count};
  return onnx::ops::compute(*kernel, call, *this, outputs) ? outputs : Tensors();
}

std::string Evaluator::operator()(std::string_view op, const Tensors& inputs,
                                  const std::vector<Attribute>& attributes) {
  std::string text;
  for (const Tensor& result : results(op, inputs, attributes))
    text += (text.empty() ? "" : "; ") + show(result);
  return text.empty() ? "declined" : text;
}

}  // namespace graft::test
