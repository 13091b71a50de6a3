// Products and determinants of matrices.
#include <cmath>
#include <vector>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/map.hpp"
#include "onnx/ops/support/matrix.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

constexpr std::string_view inner_sizes_differ = "the inner sizes {} and {} differ";

DimList leading(const Inference& call, DimList shape, size_t dropped) {
  if (!shape || shape.size() < dropped) return {};
  return call.dims.list({shape.begin(), shape.size() - dropped});
}

void infer_matmul(Inference& call) {
  call.set(0, call.dtype(call.dtype(0) != DType::unknown ? 0 : 1),
           matmul_shape(call, call.shape(0), call.shape(1)));
}

Tensor mat_mul(const Evaluation& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1, a.dtype());
  Tensor result = matrix_product(call, a.rank() == 1 ? a.reshaped(Ints{1, a.size()}) : a,
                                 b.rank() == 1 ? b.reshaped(Ints{b.size(), 1}) : b, a.dtype());
  if (a.rank() == 1) result = without_axis(result, result.rank() - 2);
  if (b.rank() == 1) result = without_axis(result, result.rank() - 1);
  return cast(call, result, a.dtype());
}

Tensor gemm(const Evaluation& call) {
  const DType type = call.input(0).dtype();
  const auto matrix = [&](size_t index, std::string_view transposes) {
    const Tensor& given = call.input(index, type);
    require(given.rank() == 2);
    return call.flag(transposes) ? moved_axis(given, 0, 1) : given;
  };
  const auto scaled = [&](const Tensor& term, double factor) {
    if (factor == 1) return term;
    require(is_real(type));
    return multiply(call, term, scalar_of(DType::f64, factor));
  };
  Tensor result = scaled(matrix_product(call, matrix(0, "transA"), matrix(1, "transB"), type),
                         call.real("alpha", 1));
  if (const double beta = call.real("beta", 1); call.has(2) && beta != 0) {
    const Tensor bias = scaled(cast(call, call.input(2, type), result.dtype()), beta);
    broadcast_strides(bias.shape(), result.shape());  // It must not enlarge the result.
    result = add(call, result, bias);
  }
  return cast(call, result, type);
}

// Gaussian elimination, with the largest pivot of each column.
double determinant_of(std::vector<double>& matrix, int64_t side) {
  double result = 1;
  const auto row = [&](int64_t i) { return matrix.data() + i * side; };
  for (int64_t k = 0; k < side; ++k) {
    int64_t pivot = k;
    for (int64_t i = k; i < side; ++i) {
      if (!(std::abs(row(i)[k]) <= std::abs(row(pivot)[k]))) pivot = i;
    }
    if (row(pivot)[k] == 0) return 0;
    if (pivot != k) std::swap_ranges(row(k), row(k + 1), row(pivot));
    result *= pivot != k ? -row(k)[k] : row(k)[k];
    for (int64_t i = k + 1; i < side; ++i) {
      const double factor = row(i)[k] / row(k)[k];
      for (int64_t j = k + 1; j < side; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  return result;
}

void infer_determinant(Inference& call) {
  call.expect_same(call.size(0, -2), call.size(0, -1), "a matrix of {} by {} is not square");
  call.set(0, call.dtype(0), leading(call, call.shape(0), 2));
}

Tensor determinant(const Evaluation& call) {
  const Tensor& x = call.real_input(0);
  Tensor result = zero_sums(call, x.dtype(), call.result_shape());
  const int64_t side = x.shape().back();
  call.spend(times(x.size(), side));
  const Reals numbers(x);
  std::vector<double> matrix(std::min(side * side, x.size()));
  for (int64_t i = 0, next = 0; i < result.size(); ++i) {
    for (double& entry : matrix) entry = numbers[next++];
    result.writable<double>()[i] = determinant_of(matrix, side);
  }
  return converted(result, x.dtype());
}

constexpr Implementation table[] = {
    {"MatMul", infer_matmul, mat_mul},
    {"Gemm", infer_gemm, gemm},
    {"Det", infer_determinant, determinant},
};

}  // namespace

DimList matmul_shape(const Inference& call, DimList a, DimList b) {
  if ((a && a.empty()) || (b && b.empty())) call.reject("a scalar is no matrix");
  if (a.empty() || b.empty()) return {};
  call.expect_same(size_at(a, -1), size_at(b, b.size() == 1 ? 0 : -2), inner_sizes_differ);
  if (b.size() == 1) return leading(call, a, 1);
  if (b.size() == 2) return call.resized(a, -1, b[1]);
  Sizes sizes = sizes_of(
      call.broadcast(leading(call, a, std::min<size_t>(a.size(), 2)), leading(call, b, 2)));
  if (a.size() > 1) sizes.push_back(size_at(a, -2));
  sizes.push_back(size_at(b, -1));
  return call.list(sizes);
}

DimList gemm_shape(const Inference& call, size_t a, size_t b) {
  const int64_t row_axis = call.integer("transA", 0) != 0 ? 1 : 0;
  const int64_t column_axis = call.integer("transB", 0) != 0 ? 0 : 1;
  // ONNX Runtime takes a vector for a row.
  if (call.shape(a).size() == 1) return {};
  call.expect_rank(a, 2);
  call.expect_rank(b, 2);
  call.expect_same(call.size(a, 1 - row_axis), call.size(b, 1 - column_axis), inner_sizes_differ);
  return call.list({call.size(a, row_axis), call.size(b, column_axis)});
}

void infer_gemm(Inference& call) {
  const DimList shape = gemm_shape(call, 0, 1);
  call.expect_broadcast(call.shape(2), shape);
  call.set(0, call.dtype(0), shape);
}

constexpr Table product_ops = table;

}  // namespace graft::onnx::ops
