#include <algorithm>
#include <cstring>
#include <limits>

#include "calls.hpp"

namespace graft::test {
namespace {

using enum DType;
constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();

// Holds its elements at an odd address, as a mapped file may.
struct OddSource final : TensorSource {
  explicit OddSource(const Tensor& tensor) : bytes(tensor.byte_size() + 1) {
    std::memcpy(bytes.data() + 1, tensor.data(), tensor.byte_size());
  }
  std::span<const std::byte> load() const override {
    ++loads;
    return std::span(bytes).subspan(1);
  }
  std::vector<std::byte> bytes;
  mutable int loads = 0;
};

TEST_CASE("views do not read a weight, and other kernels read it at any address") {
  Evaluator run;
  const auto source = std::make_shared<OddSource>(counting(f64, {6}));
  const Tensor weight = Tensor::stored(f64, Sizes{1, 2, 3}, source);
  for (const char* op : {"Identity", "Flatten", "Squeeze", "Dropout"}) {
    CHECK(run.results(op, {weight}).at(0).source() == source.get());
  }
  CHECK(run.results("Reshape", {weight, ints({0, -1})}).at(0).source() == source.get());
  CHECK(run.results("Transpose", {weight}, {with("perm", {1, 0, 2})}).at(0).source() ==
        source.get());
  CHECK(run("Shape", {weight}, {with("start", -2)}) == "i64[2] 2 3");
  CHECK(source->loads == 0);
  CHECK(run("Transpose", {weight}) == "f64[3,2,1] 0 3 1 4 2 5");
  CHECK(run("Add", {weight, weight}) == "f64[1,2,3] 0 2 4 6 8 10");
}

TEST_CASE("every transposition of sizes that do not fill their tiles") {
  const Sizes shape{35, 3, 135}, strides{3 * 135, 135, 1};
  for (const DType type : {i16, f32, i64}) {
    Sizes order{0, 1, 2};
    do {
      const Tensor y = Evaluator()
                           .results("Transpose", {counting(type, shape)},
                                    {{"perm", std::span<const std::int64_t>(order)}})
                           .at(0);
      int faults = 0;
      for (std::int64_t i = 0; i < y.size(); ++i) {
        const std::int64_t columns = shape[order[2]], rows = shape[order[1]];
        faults += y.integer(i) != i / columns / rows * strides[order[0]] +
                                      i / columns % rows * strides[order[1]] +
                                      i % columns * strides[order[2]];
      }
      CHECK(faults == 0);
    } while (std::next_permutation(order.begin(), order.end()));
  }
}

TEST_CASE("Slice clamps its bounds and steps") {
  Evaluator run;
  const auto slice = [&](std::int64_t start, std::int64_t end, std::int64_t step) {
    return run("Slice", {counting(u8, {5}), ints({start}), ints({end}), {}, ints({step})});
  };
  CHECK(slice(1, huge, 2) == "u8[2] 1 3");
  CHECK(slice(huge, -huge - 1, -2) == "u8[3] 4 2 0");
  CHECK(slice(-1, -huge, -huge - 1) == "u8[1] 4");
  CHECK(slice(3, 1, 1) == "u8[0]");
  CHECK(slice(0, 5, 0) == "declined");
}

TEST_CASE("Pad in each mode") {
  Evaluator run;
  const auto pad = [&](const Sizes& pads, const char* mode) {
    return run("Pad", {counting(i32, {3}), ints(pads), one(i32, 9)}, {with("mode", mode)});
  };
  CHECK(pad({-1, 2}, "constant") == "i32[4] 1 2 9 9");
  CHECK(pad({2, 1}, "reflect") == "i32[6] 2 1 0 1 2 1");
  CHECK(pad({2, 1}, "edge") == "i32[6] 0 0 0 1 2 2");
  CHECK(pad({2, 1}, "wrap") == "i32[6] 1 2 0 1 2 0");
  CHECK(pad({-2, -2}, "constant") == "declined");
  CHECK(pad({huge, huge}, "constant") == "declined");
}

TEST_CASE("Concat and Split") {
  Evaluator run;
  CHECK(run("Concat", {counting(i8, {2, 1}), counting(i8, {2, 0}), counting(i8, {2, 2})},
            {with("axis", -1)}) == "i8[2,3] 0 0 1 1 2 3");
  CHECK(run("Concat", {counting(i8, {2, 1}), counting(i8, {3, 1})}, {with("axis", 1)}) ==
        "declined");
  run.result_count = 2;
  CHECK(run("Split", {counting(i8, {3})}, {with("num_outputs", 2)}) == "i8[2] 0 1; i8[1] 2");
  CHECK(run("Split", {counting(i8, {3})}) == "declined");
  CHECK(run("Split", {counting(i8, {3}), ints({4, -1})}) == "declined");
}

TEST_CASE("indices count from the back, and must be in range") {
  Evaluator run;
  const Tensor x = counting(f32, {2, 3});
  CHECK(run("Gather", {x, one(i32, -1)}, {with("axis", 1)}) == "f32[2] 2 5");
  CHECK(run("Gather", {x, ints({2})}) == "declined");
  CHECK(run("GatherND", {x, make(i64, {2, 1}, {2, 0})}, {with("batch_dims", 1)}) == "f32[2] 2 3");
  CHECK(run("GatherElements", {x, make(i64, {1, 2}, {1, -3})}) == "declined");
  const Tensors twice{ints({1, 2}), ints({0, 0}), ints({5, 7})};
  CHECK(run("ScatterElements", twice, {with("reduction", "add")}) == "i64[2] 13 2");
  CHECK(run("ScatterElements", twice) == "declined");
}

TEST_CASE("results beyond the byte limit are declined before they are made") {
  Evaluator run;
  run.bytes = 16;
  CHECK(run("ConstantOfShape", {ints({4})}) == "f32[4] 0 0 0 0");
  for (const std::int64_t size : {std::int64_t{5}, std::int64_t{1} << 40, huge, std::int64_t{-1}}) {
    CHECK(run("ConstantOfShape", {ints({size})}) == "declined");
    CHECK(run("Expand", {one(f32, 1), ints({size, size})}) == "declined");
    CHECK(run("Tile", {counting(f32, {2}), ints({size})}) == "declined");
  }
  CHECK(run("Range", {ints({-huge}), ints({huge}), ints({1})}) == "declined");
  CHECK(run("Range", {ints({-huge}), ints({huge}), ints({huge})}) == "declined");
  CHECK(run("ConstantOfShape", {ints({huge, 0, huge})}) == "declined");
}

TEST_CASE("Dropout is computed only outside training") {
  Evaluator run;
  run.result_count = 2;
  CHECK(run("Dropout", {one(f32, 3), one(f32, 0.5), one(boolean, 0)}) == "f32[] 3; bool[] 1");
  CHECK(run("Dropout", {one(f32, 3), one(f32, 0.5), one(boolean, 1)}) == "declined");
}

}  // namespace
}  // namespace graft::test
