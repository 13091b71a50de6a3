// Calls kernels on tensors that are written out in a test.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <graft/host.hpp>

namespace graft::test {

using Sizes = std::vector<std::int64_t>;
using Tensors = std::vector<Tensor>;

Tensor make(DType type, const Sizes& shape, const std::vector<double>& numbers);
/// Holds 0, 1, 2, …
Tensor counting(DType type, const Sizes& shape);
inline Tensor ints(const Sizes& numbers) { return Tensor::integers(numbers); }
inline Tensor one(DType type, double number) { return make(type, {}, {number}); }
/// As "f32[2] 1 2.5".
std::string show(const Tensor& tensor);

Attribute with(std::string_view name, int number);
Attribute with(std::string_view name, DType type);
Attribute with(std::string_view name, const char* text);
/// The list lasts until the end of the statement.
Attribute with(std::string_view name, std::initializer_list<std::int64_t> numbers);

struct Evaluator final : Computation {
  std::size_t byte_limit() const override { return bytes; }
  bool is_folding() const override { return folding; }
  bool accepts_undefined() const override { return runs_a_model; }
  bool spend(std::uint64_t count) override;
  std::optional<Tensors> run(RegionId region, std::span<const Tensor> inputs) override {
    return body(region, inputs);
  }

  /// Empty if the call is declined. A null tensor is an absent operand.
  Tensors results(std::string_view op, const Tensors& inputs,
                  const std::vector<Attribute>& attributes = {});
  /// The results as text, or "declined".
  std::string operator()(std::string_view op, const Tensors& inputs,
                         const std::vector<Attribute>& attributes = {});

  int version = 25;
  std::uint32_t result_count = 1;
  std::size_t bytes = std::size_t{1} << 20;
  std::uint64_t steps = 10'000'000;
  bool folding = true;
  bool runs_a_model = false;
  std::function<std::optional<Tensors>(RegionId, std::span<const Tensor>)> body;
};

}  // namespace graft::test
