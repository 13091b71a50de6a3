#include <cmath>

#include "calls.hpp"

namespace graft::test {
namespace {

using enum DType;

TEST_CASE("reductions over some axes, all, none and nothing") {
  Evaluator run;
  const Tensor x = counting(f32, {2, 3});
  CHECK(run("ReduceSum", {x, ints({0})}) == "f32[1,3] 3 5 7");
  CHECK(run("ReduceMax", {x}, {with("keepdims", 0)}) == "f32[] 5");
  CHECK(run("ReduceSumSquare", {x, ints({})}, {with("noop_with_empty_axes", 1)}) ==
        "f32[2,3] 0 1 4 9 16 25");
  CHECK(run("ReduceMax", {counting(i8, {0})}) == "i8[1] -128");
  CHECK(run("ReduceMean", {counting(f32, {0})}) == "declined");
  CHECK(run("ReduceSum", {x, ints({1, -1})}) == "declined");
  CHECK(run("ReduceLogSumExp", {make(f32, {2}, {1000, 1000})}) == "f32[1] 1000.69");
}

TEST_CASE("the extremes of long rows, with and without NaN") {
  Evaluator run;
  Tensor x = counting(f32, {2, 1001});
  CHECK(run("ReduceMax", {x, ints({1})}) == "f32[2,1] 1000 2001");
  CHECK(run("ReduceMin", {make(f32, {3}, {-1, -3, 2})}) == "f32[1] -3");
  x.set_real(500, NAN);
  CHECK(run("ReduceMin", {x}) == "f32[1,1] nan");
  CHECK(run("ReduceMin", {x, ints({1})}) == "f32[2,1] nan 1001");
}

TEST_CASE("Softmax flattens before opset 13") {
  Evaluator run;
  const Tensor x = make(f32, {1, 2, 2}, {7, 7, 7, 7});
  CHECK(run("Softmax", {x}, {with("axis", 1)}) == "f32[1,2,2] 0.5 0.5 0.5 0.5");
  run.version = 11;
  CHECK(run("Softmax", {x}, {with("axis", 1)}) == "f32[1,2,2] 0.25 0.25 0.25 0.25");
}

TEST_CASE("ties go to the first index, and NaN has no rank") {
  Evaluator run;
  const Tensor x = make(f32, {4}, {-0.0, -2, 0, -1});
  CHECK(run("ArgMax", {x}) == "i64[1] 0");
  CHECK(run("ArgMax", {x}, {with("select_last_index", 1)}) == "i64[1] 2");
  CHECK(run("ArgMax", {make(f32, {2}, {1, NAN})}) == "declined");
  run.result_count = 2;
  CHECK(run("TopK", {x, ints({3})}) == "f32[3] 0 0 -1; i64[3] 0 2 3");
  CHECK(run("TopK", {x, ints({5})}) == "declined");
}

TEST_CASE("products") {
  Evaluator run;
  CHECK(run("MatMul", {counting(i32, {2, 1, 2}), make(i32, {2}, {1, -1})}) == "i32[2,1] -1 -1");
  CHECK(run("MatMul", {counting(f32, {2, 0}), counting(f32, {0, 1})}) == "f32[2,1] 0 0");
  CHECK(run("MatMul", {counting(f32, {2, 3}), counting(f32, {2, 3})}) == "declined");
  const Tensor square = counting(f32, {2, 2});
  CHECK(run("Gemm", {square, square, one(f32, 1)}, {with("transB", 1), {"alpha", 2.0}}) ==
        "f32[2,2] 3 7 7 27");
  CHECK(run("Einsum", {square}, {with("equation", "ii")}) == "f32[] 3");
  CHECK(run("Einsum", {square, square}, {with("equation", "...j, jk -> k...")}) ==
        "f32[2,2] 2 6 3 11");
  CHECK(run("Einsum", {square}, {with("equation", "ij->ik")}) == "declined");
  run.steps = 7;
  CHECK(run("MatMul", {square, square}) == "declined");
}

TEST_CASE("windows") {
  Evaluator run;
  const Tensor x = counting(f32, {1, 1, 5}), w = make(f32, {1, 1, 2}, {1, 10});
  CHECK(run("Conv", {x, w}, {with("pads", {1, 0}), with("strides", {2})}) == "f32[1,1,3] 0 21 43");
  CHECK(run("ConvTranspose", {w, w}, {with("strides", {2})}) == "f32[1,1,4] 1 10 10 100");
  CHECK(run("Conv", {x, w}, {with("strides", {0})}) == "declined");
  CHECK(run("AveragePool", {x},
            {with("kernel_shape", {2}), with("strides", {2}), with("ceil_mode", 1),
             with("count_include_pad", 1)}) == "f32[1,1,3] 0.5 2.5 4");
  CHECK(run("Resize", {w, {}, {}, ints({1, 1, 4})}, {with("mode", "linear")}) ==
        "f32[1,1,4] 1 3.25 7.75 10");
}

TEST_CASE("sequences") {
  Evaluator run;
  const Tensor items = run.results("SplitToSequence", {counting(i8, {3}), one(i64, 2)}).at(0);
  CHECK(show(items) == "(i8[2] 0 1)(i8[1] 2)");
  CHECK(run("SequenceInsert", {items, one(i8, 9), one(i64, -1)}) == "(i8[2] 0 1)(i8[] 9)(i8[1] 2)");
  CHECK(run("SequenceInsert", {items, one(f32, 9)}) == "declined");
  CHECK(run("SequenceAt", {items, one(i64, 2)}) == "declined");
  CHECK(run("ConcatFromSequence", {items}, {with("axis", 0)}) == "i8[3] 0 1 2");
  CHECK(run("Neg", {items}) == "declined");
}

TEST_CASE("a Loop carries and collects values, and an endless one is given up") {
  Evaluator run;
  run.result_count = 2;
  run.body = [](RegionId, std::span<const Tensor> in) {
    return Tensors{in[1], one(f64, in[2].real(0) + 2), in[0]};
  };
  const Attribute body{"body", RegionId{1}};
  CHECK(run("Loop", {one(i64, 3), {}, one(f64, 1)}, {body}) == "f64[] 7; i64[3] 0 1 2");
  // No trip tells the shape of what is collected.
  CHECK(run("Loop", {one(i64, 0), {}, one(f64, 1)}, {body}) == "declined");
  CHECK(run("Loop", {{}, one(boolean, 1), one(f64, 1)}, {body}) == "declined");
}

}  // namespace
}  // namespace graft::test
