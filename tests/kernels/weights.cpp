// Large operands: recipes, and the vector instructions that must not change a result.
#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "base/streamed.hpp"
#include "calls.hpp"
#include "onnx/ops/support/cpu.hpp"

namespace graft::test {
namespace {

using enum DType;

Tensor random_tensor(DType type, const Sizes& shape) {
  std::mt19937 random(shape.back());
  Tensor tensor = Tensor::allocate(type, shape);
  for (std::int64_t i = 0; i < tensor.size(); ++i)
    tensor.set_real(i, std::normal_distribution(0.0, 3.0)(random));
  return tensor;
}

// The same elements, as a weight in a file has them.
Tensor as_stored(const Tensor& tensor) {
  struct Source final : TensorSource {
    std::span<const std::byte> load() const override { return {bytes.data(), bytes.byte_size()}; }
    Tensor bytes;
  };
  const auto source = std::make_shared<Source>();
  source->bytes = tensor;
  return Tensor::stored(tensor.dtype(), tensor.shape(), source);
}

struct Weights {
  Tensor operator()(std::string_view op, const Tensors& inputs,
                    const std::vector<Attribute>& attributes = {}) {
    Evaluator run;
    run.bytes = std::size_t{1} << 26;
    run.steps = 1'000'000'000;
    const Tensors results = run.results(op, inputs, attributes);
    return results.empty() ? Tensor() : results[0];
  }
};

using Formula = std::function<Tensor(const Tensor&)>;

TEST_CASE("a recipe gives the bytes that computing at once does, in blocks of any size") {
  Weights op;
  const Tensor w = random_tensor(f32, {1088, 1001}), column = random_tensor(f32, {1088, 1});
  const Tensor row = random_tensor(f32, {1001});
  const Tensor scales = op("Abs", {random_tensor(f32, {34, 1001})});
  const auto slice = [&](const Tensor& x, std::int64_t start, std::int64_t axis,
                         std::int64_t step) {
    return op("Slice", {x, ints({start}), ints({step > 0 ? 1 << 30 : -(1 << 30)}), ints({axis}),
                        ints({step})});
  };
  const Formula formulas[] = {
      [&](const Tensor& x) {
        return op("Cast", {op("Mul", {x, column})}, {with("to", f16)});
      },
      [&](const Tensor& x) { return op("Cast", {x}, {with("to", i8)}); },
      [&](const Tensor& x) { return op("Neg", {op("Transpose", {x})}); },
      [&](const Tensor& x) { return op("Transpose", {op("Neg", {x})}); },
      [&](const Tensor& x) {
        return op("Concat", {x, op("Abs", {x}), column}, {with("axis", 1)});
      },
      [&](const Tensor& x) {
        return op("Concat", {op("Abs", {x}), x}, {with("axis", 0)});
      },
      [&](const Tensor& x) { return op("Transpose", {op("Cast", {x}, {with("to", i8)})}); },
      [&](const Tensor& x) {
        const Tensor right = random_tensor(f32, {11, 1001});
        return op("Gemm", {slice(x, 990, 1, 1), x.source() ? as_stored(right) : right, x});
      },
      [&](const Tensor& x) {
        return op("Transpose", {op("Sub", {op("Mul", {x, column}), row})});
      },
      [&](const Tensor& x) { return op("Transpose", {op("Neg", {op("Transpose", {x})})}); },
      [&](const Tensor& x) {
        const Tensor right = random_tensor(f32, {11, 1001});
        return op("Transpose",
                  {op("Gemm", {slice(x, 990, 1, 1), x.source() ? as_stored(right) : right, x})});
      },
      [&](const Tensor& x) {
        return op("Transpose", {op("Reshape", {op("Neg", {x}), ints({1001, 1088})})});
      },
      [&](const Tensor& x) { return op("Transpose", {slice(op("Neg", {x}), 300, 0, 3)}); },
      [&](const Tensor& x) { return slice(op("Neg", {x}), 1, 1, 2); },
      [&](const Tensor& x) { return slice(op("Neg", {x}), 300, 0, 3); },
      [&](const Tensor& x) { return slice(op("Neg", {x}), -1, 1, -1); },
      [&](const Tensor& x) {
        return slice(op("Reshape", {op("Neg", {x}), ints({-1})}), 70'001, 0, 5);
      },
      [&](const Tensor& x) {
        return op("QuantizeLinear", {x, scales},
                  {with("axis", 0), with("block_size", 32), with("output_dtype", i4)});
      },
  };
  for (const Formula& formula : formulas) {
    INFO("formula ", &formula - formulas);
    const Tensor wanted = formula(w), deferred = formula(as_stored(w));
    const StreamedSource* recipe = StreamedSource::of(deferred);
    REQUIRE(recipe != nullptr);
    REQUIRE(wanted.source() == nullptr);
    for (const std::size_t block : {std::size_t{1000}, std::size_t{1} << 20}) {
      std::vector<std::byte> bytes;
      recipe->stream(block, [&](std::span<const std::byte> part) {
        bytes.insert(bytes.end(), part.begin(), part.end());
        return true;
      });
      CHECK(std::equal(bytes.begin(), bytes.end(), wanted.data(),
                       wanted.data() + wanted.byte_size()));
    }
    CHECK(identical(deferred, wanted));
  }
}

TEST_CASE("Transpose moves each element, whatever its width") {
  Weights op;
  for (const DType type : {i8, f16, f32, f64}) {
    const Tensor x = random_tensor(type, {150, 208}), y = op("Transpose", {x});
    int misplaced = 0;
    for (int i = 0; i < x.size(); ++i) misplaced += x.real(i) != y.real(i % 208 * 150 + i / 208);
    CHECK(misplaced == 0);
  }
}

TEST_CASE("a reduction reads a recipe without keeping it") {
  Weights op;
  const Tensor w = random_tensor(f32, {64, 32, 64}), sizes = op("Abs", {as_stored(w)});
  for (const char* name : {"ReduceMax", "ReduceMin", "ReduceSum", "ReduceL2"}) {
    for (const Sizes& axes : {Sizes{}, Sizes{1}, Sizes{2}, Sizes{0, 2}})
      CHECK(identical(op(name, {sizes, ints(axes)}), op(name, {op("Abs", {w}), ints(axes)})));
  }
  CHECK(StreamedSource::of(sizes) != nullptr);
  CHECK(show(op("ReduceSum", {counting(f32, {1 << 17})}, {with("keepdims", 0)})) ==
        "f32[] 8.58987e+09");
}

TEST_CASE("a few samples of a recipe leave it out of memory, and many do not") {
  Weights op;
  const Tensor w = random_tensor(f32, {1 << 18}), negated = op("Neg", {as_stored(w)});
  for (int start = 0; start < 20; ++start) {
    const Tensor sample =
        op("Slice", {negated, ints({start}), ints({w.size()}), ints({0}), ints({1001})});
    CHECK(sample.real(200) == -w.real(start + 200 * 1001));
    if (start == 1) CHECK(StreamedSource::of(negated) != nullptr);
  }
  CHECK(StreamedSource::of(negated) == nullptr);
}

TEST_CASE("once memory holds enough weights, further ones go to a file") {
  Weights op;
  const Tensor w = random_tensor(f32, {1 << 18}), wanted = op("Neg", {w});
  const Tensor ballast = Tensor::allocate(u8, Sizes{64 << 20});
  const std::size_t before = large_bytes_in_memory();
  const Tensor at_once = op("Neg", {w}), loaded = op("Neg", {as_stored(w)});
  CHECK(identical(at_once, wanted));
  CHECK(identical(loaded, wanted));
  CHECK(large_bytes_in_memory() == before);
}

TEST_CASE("a call that fails on its last element is declined, and never becomes a recipe") {
  Weights op;
  Tensor reals = random_tensor(f32, {1 << 19}), divisors = counting(i32, {1 << 17});
  reals.set_real(reals.size() - 1, NAN);
  divisors.set_integer(0, 1);
  divisors.set_integer(divisors.size() - 1, 0);
  CHECK(!op("Cast", {as_stored(reals)}, {with("to", i32)}));
  CHECK(!op("Div", {one(i32, 7), as_stored(divisors)}));
}

TEST_CASE("vector instructions change no bit") {
  Weights op;
  Tensor halves = Tensor::allocate(f16, Sizes{1 << 16}),
         floats = Tensor::allocate(f32, Sizes{3 << 19});
  for (int i = 0; i < halves.size(); ++i) halves.writable<std::uint16_t>()[i] = i;
  // Every number of f16, every tie between two, and the floats on either side.
  for (std::uint32_t i = 0; i < floats.size(); ++i)
    floats.writable<std::uint32_t>()[i] = (i / 3 << 13) + (i % 2 << 12) + i % 3 - 1;
  const Tensor a = random_tensor(f64, {67, 131}), b = random_tensor(f64, {131, 261});
  const auto all = [&] {
    return Tensor::sequence(
        f32, {op("Cast", {halves}, {with("to", f32)}), op("Cast", {floats}, {with("to", f16)}),
              op("MatMul", {a, b}), op("ReduceMin", {random_tensor(f32, {9, 999}), ints({1})})});
  };
  const Tensor fast = all();
  const bool had_avx2 = std::exchange(onnx::ops::has_avx2(), false);
  CHECK(identical(fast, all()));
  onnx::ops::has_avx2() = had_avx2;

  double last = 0;
  for (int k = 0; k < 131; ++k) last += a.real(66 * 131 + k) * b.real(k * 261 + 260);
  CHECK(fast.items()[2].real(67 * 261 - 1) == last);
}

}  // namespace
}  // namespace graft::test
