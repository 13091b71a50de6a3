#include <cmath>
#include <limits>

#include "calls.hpp"

namespace graft::test {
namespace {

using enum DType;
constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();

TEST_CASE("operands broadcast across blocks and short rows") {
  Evaluator run;
  const Tensor sum = run.results("Add", {counting(i32, {70, 1, 3}), counting(i32, {11, 1})}).at(0);
  REQUIRE(sum.size() == 70 * 11 * 3);
  for (int i = 0; i < sum.size(); ++i) REQUIRE(sum.integer(i) == i / 33 * 3 + i % 3 + i / 3 % 11);
  const Tensor halves = run.results("Mul", {counting(f16, {1500}), one(f16, 0.5)}).at(0);
  for (int i = 0; i < halves.size(); ++i) REQUIRE(halves.real(i) == i / 2.0);
  CHECK(run("Add", {counting(f32, {0, 1}), counting(f32, {3})}) == "f32[0,3]");
  CHECK(run("Where", {make(boolean, {2}, {1, 0}), one(i8, 7), counting(i8, {2, 1})}) ==
        "i8[2,2] 7 0 7 1");
}

TEST_CASE("mismatched operands are declined") {
  Evaluator run;
  CHECK(run("Add", {counting(f32, {2}), counting(f32, {3})}) == "declined");
  CHECK(run("Add", {one(f32, 1), one(f64, 1)}) == "declined");
  CHECK(run("Add", {one(f32, 1)}) == "declined");
  CHECK(run("And", {one(i32, 1), one(i32, 1)}) == "declined");
  CHECK(run("Sqrt", {one(i32, 4)}) == "declined");
}

TEST_CASE("integers wrap, and divide towards zero") {
  Evaluator run;
  CHECK(run("Add", {one(i8, 127), one(i8, 1)}) == "i8[] -128");
  CHECK(run("Neg", {ints({lowest})}) == show(ints({lowest})));
  CHECK(run("Div", {ints({-7, 7}), ints({2, -2})}) == "i64[2] -3 -3");
  CHECK(run("Mod", {ints({-7, 7}), ints({2, -2})}) == "i64[2] 1 -1");
  CHECK(run("Mod", {ints({-7, 7}), ints({2, -2})}, {with("fmod", 1)}) == "i64[2] -1 1");
  CHECK(run("Pow", {ints({-3}), ints({3})}) == "i64[1] -27");
}

TEST_CASE("integer results that the spec leaves open are declined") {
  Evaluator run;
  CHECK(run("Div", {ints({1}), ints({0})}) == "declined");
  CHECK(run("Div", {ints({lowest}), ints({-1})}) == "declined");
  CHECK(run("Mod", {ints({1}), ints({0})}) == "declined");
  CHECK(run("Pow", {ints({2}), ints({-1})}) == "declined");
  CHECK(run("Pow", {ints({3}), ints({39})}) == "declined");
  CHECK(run("BitShift", {one(u8, 1), one(u8, 7)}, {with("direction", "LEFT")}) == "u8[] 128");
  CHECK(run("BitShift", {one(u8, 1), one(u8, 8)}, {with("direction", "LEFT")}) == "declined");
}

TEST_CASE("NaN passes through Max, Min, Clip and Relu") {
  Evaluator run;
  const Tensor nan = one(f32, NAN), zero = one(f32, 0);
  for (const char* op : {"Max", "Min", "Clip"}) CHECK(run(op, {nan, zero}) == "f32[] nan");
  CHECK(run("Max", {zero, nan}) == "f32[] nan");
  CHECK(run("Relu", {nan}) == "f32[] nan");
}

TEST_CASE("a float becomes an integer only if it fits") {
  Evaluator run;
  CHECK(run("Cast", {make(f32, {2}, {-128.9, 127.9})}, {with("to", i8)}) == "i8[2] -128 127");
  for (const double number : {128.0, -129.0, HUGE_VAL, std::nan("")}) {
    CHECK(run("Cast", {one(f32, number)}, {with("to", i8)}) == "declined");
  }
  CHECK(run("Cast", {one(f64, 0x1p63)}, {with("to", i64)}) == "declined");
  CHECK(run("Cast", {ints({200})}, {with("to", i8)}) == "i8[1] -56");
  CHECK(run("Cast", {make(f32, {3}, {0.1, -0.0, NAN})}, {with("to", boolean)}) == "bool[3] 1 0 1");
}

TEST_CASE("every f16 and bf16 widens exactly, and numbers between them round once") {
  for (const DType type : {f16, bf16}) {
    Evaluator run;
    run.bytes = std::size_t{1} << 24;
    Tensor all = Tensor::allocate(type, Sizes{1 << 16});
    for (int i = 0; i < all.size(); ++i) all.writable<std::uint16_t>()[i] = i;
    const Tensor wide = run.results("Cast", {all}, {with("to", f64)}).at(0);
    std::vector<double> probes{65519.99, 65520, 1e39, 3.4e38, 1e-60};
    int faults = 0;
    for (int i = 0; i + 1 < all.size(); ++i) {
      faults += std::isnan(all.real(i)) ? !std::isnan(wide.real(i)) : wide.real(i) != all.real(i);
      const double tie = (all.real(i) + all.real(i + 1)) / 2;
      if (!std::isnan(tie))
        probes.insert(probes.end(), {all.real(i), tie, tie * (1 + 1e-12), tie * (1 - 1e-12)});
    }
    const Tensor narrow =
        run.results("Cast", {make(f64, {std::ssize(probes)}, probes)}, {with("to", type)}).at(0);
    for (int i = 0; i < narrow.size(); ++i) faults += narrow.real(i) != round_to(type, probes[i]);
    CHECK(faults == 0);
  }
}

TEST_CASE("small floats saturate unless told not to") {
  Evaluator run;
  const auto through = [&](DType type, int saturate) {
    const Tensor x = make(f32, {4}, {0.3, -1e6, 1e-9, 17});
    return run("Cast", run.results("Cast", {x}, {with("to", type), with("saturate", saturate)}),
               {with("to", f32)});
  };
  CHECK(through(f8e4m3fn, 1) == "f32[4] 0.3125 -448 0 16");
  CHECK(through(f8e4m3fnuz, 0) == "f32[4] 0.3125 nan 0 16");
  CHECK(through(f8e5m2, 0) == "f32[4] 0.3125 -inf 0 16");
  CHECK(through(f4e2m1, 1) == "f32[4] 0.5 -6 0 6");
}

TEST_CASE("a whole model runs past a Cast that is undefined") {
  Evaluator run;
  run.runs_a_model = true;
  CHECK(run("Cast", {make(f32, {4}, {-2.5, -HUGE_VAL, NAN, 7})}, {with("to", i32)}) ==
        "i32[4] -2 0 0 7");
}

TEST_CASE("quantizing and dequantizing") {
  Evaluator run;
  CHECK(run("QuantizeLinear", {make(f32, {3}, {1, 3, 1000}), one(f32, 2), one(i8, 1)}) ==
        "i8[3] 1 3 127");
  const Tensors inputs{make(u8, {2}, {0, 3}), one(f32, 2), one(u8, 1)};
  CHECK(run("DequantizeLinear", inputs) == "f32[2] -2 4");
}

}  // namespace
}  // namespace graft::test
