// Quantizing, dequantizing, and the operators on quantized operands.
#include <cmath>

#include "base/streamed.hpp"
#include "onnx/ops/family.hpp"
#include "onnx/ops/support/map.hpp"
#include "onnx/ops/support/matrix.hpp"
#include "onnx/ops/support/small_types.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

// Lines up the scales and zero points, of the whole tensor, an axis or each block, with the tensor.
class Granularity {
 public:
  explicit Granularity(const Evaluation& call)
      : shape(call.input(0).shape()), call_(call), given_(call.input(1).shape()) {
    if (product(given_) == 1 && given_.size() <= 1) return;
    axis_ = wrapped(call.integer("axis", 1), std::ssize(shape));
    const int64_t length = shape[axis_], block = call.integer("block_size", 0);
    require(block >= 0);
    aligned_ = block == 0 ? Ints(shape.size(), 1) : shape;
    aligned_[axis_] = block == 0 ? length : divide_up(length, block);
    require(same(given_, block == 0 ? Ints{length} : aligned_));
    if (block == 0) return;
    if (length % block != 0) {
      for (int64_t i = 0; i < length; ++i) positions_.push_back(i / block);
      return;
    }
    // Once each block has an axis of its own, its parameters broadcast.
    shape[axis_] = length / block;
    shape.insert(shape.nth(axis_ + 1), block);
    aligned_.insert(aligned_.nth(axis_ + 1), 1);
  }

  // An operand in this type, which broadcasts to `shape`. It is 0 if it is absent.
  Tensor parameter(size_t operand, DType type) const {
    if (!call_.has(operand)) return scalar_of(type, 0);
    const Tensor& given = call_.input(operand);
    require(aligned_.empty() ? given.size() == 1 : same(given.shape(), given_));
    const Tensor numbers = converted(unpacked(given), type).reshaped(aligned_);
    return positions_.empty() ? numbers : taken(call_, numbers, axis_, positions_);
  }

  Ints shape;  // In which to see the tensor.

 private:
  const Evaluation& call_;
  Shape given_;
  int64_t axis_ = 0;
  Ints aligned_, positions_;
};

void infer_quantize(Inference& call) {
  call.set(0, call.dtype_attribute("output_dtype", call.has(2) ? call.dtype(2) : DType::u8),
           call.shape(0));
}

// Rounds a quotient, adds its zero point, and clips the sum to an integer type's greatest number.
template <class T, bool has_sign, bool declines_nan>
void round_levels(const std::byte* const* operands, std::byte* results, int64_t count) {
  const Elements<T> quotients(operands[0]), zeros(operands[1]);
  const T high = Elements<T>(operands[2])[0], low = has_sign ? -high - 1 : 0;
  for (int64_t i = 0; declines_nan && i < count; ++i) require(!is_nan(quotients[i]));
  auto* __restrict levels = reinterpret_cast<std::int32_t*>(results);
  for (int64_t i = 0; i < count; ++i) {
    const T level = nearest_even(quotients[i]) + zeros[i];
    levels[i] = static_cast<std::int32_t>(std::min(level > low ? level : low, high));
  }
}

// The spec leaves NaN open. Looking for it in a recipe would run all of that once more, so there it
// becomes the lowest level, as in ONNX Runtime.
template <class T>
Tensor integer_levels(const Evaluation& call, const Tensor& quotients, const Tensor& zeros,
                      DType type) {
  constexpr decltype(Loop::run) loops[2][2] = {
      {round_levels<T, false, false>, round_levels<T, false, true>},
      {round_levels<T, true, false>, round_levels<T, true, true>}};
  const int has_sign = is_signed(type) ? 1 : 0;
  const bool declines = StreamedSource::of(quotients) == nullptr;
  const Tensor high = scalar_of(dtype_of<T>, std::ldexp(1.0, bit_width(type) - has_sign) - 1);
  const Tensor levels = map(call, {loops[has_sign][declines ? 1 : 0], DType::i32, declines},
                            {{quotients, dtype_of<T>}, {zeros, dtype_of<T>}, {high, dtype_of<T>}},
                            is_small(type) ? DType::i8 : type);
  return is_small(type) ? packed_bits(levels, type) : levels;
}

Tensor quantize(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const DType type = call.result_dtype(), scale_type = call.input(1).dtype();
  const DType precision =
      call.dtype_attribute("precision", is_small(scale_type) ? DType::f32 : scale_type);
  const bool is_integer = category(type) == Category::integer;
  require(!call.has(2) || call.input(2).dtype() == type);
  require(is_real(precision) && bit_width(type) <= 16 && (is_integer || is_small(type)));

  const Granularity blocks(call);
  const DType wide = wide_type(precision);
  Tensor levels =
      divide(call, cast(call, x.reshaped(blocks.shape), precision), blocks.parameter(1, precision));
  const Tensor zeros = blocks.parameter(2, wide);
  if (is_integer) {
    const auto rounded = wide == DType::f32 ? integer_levels<float> : integer_levels<double>;
    return rounded(call, levels, zeros, type).reshaped(x.shape());
  }
  // Unlike adding a zero point of 0, this keeps the sign of -0.
  levels = subtract(call, cast(call, levels, wide), subtract(call, scalar_of(wide, 0), zeros));
  return cast_any(call, levels.reshaped(x.shape()), type);
}

void infer_dequantize(Inference& call) {
  call.set(0, call.dtype_attribute("output_dtype", call.dtype(1)), call.shape(0));
}

Tensor dequantize(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const DType type = call.result_dtype();
  require(is_real(type) && (!call.has(2) || call.input(2).dtype() == x.dtype()));
  const Granularity blocks(call);
  const DType wide = wide_type(type);
  const Tensor levels =
      subtract(call, cast_any(call, x, wide).reshaped(blocks.shape), blocks.parameter(2, wide));
  return cast(call, multiply(call, levels, blocks.parameter(1, wide)), type).reshaped(x.shape());
}

void infer_dynamic_quantize(Inference& call) {
  call.set(0, DType::u8, call.shape(0));
  call.set_scalar(1, DType::f32);
  call.set_scalar(2, DType::u8);
}

void infer_matmul_n_bits(Inference& call) {
  call.expect_same(call.size(0, -1), call.size_attribute("K"), "the inner sizes {} and {} differ");
  call.set(0, call.dtype(0), call.resized(call.shape(0), -1, call.size_attribute("N")));
}

// The weights are the columns of a matrix, each cut into blocks and packed from the low bits up.
Tensor matmul_n_bits(const Evaluation& call) {
  const Tensor& a = call.real_input(0);
  const Ints shape = call.result_shape();
  const int64_t depth = call.get<int64_t>("K"), columns = shape.back();
  const int64_t bits = call.integer("bits", 4), block = call.get<int64_t>("block_size");
  require((bits == 2 || bits == 4 || bits == 8) && depth > 0 && block > 0 && block % 8 == 0 &&
          !call.has(4));
  const int64_t blocks = divide_up(depth, block), rows = a.size() / depth;
  const int64_t code_bytes = times(blocks, block / 8 * bits),
                zero_bytes = divide_up(blocks * bits, 8);
  const Tensor& codes = call.input(1, DType::u8);
  const Tensor zeros = call.has(3) ? call.input(3) : Tensor();
  const bool has_packed_zeros = zeros && zeros.dtype() == DType::u8;
  require(codes.size() == times(columns, code_bytes) && call.input(2).size() == columns * blocks);
  require(!zeros ||
          (has_packed_zeros ? zeros.size() == columns * zero_bytes
                            : is_real(zeros.dtype()) && zeros.size() == columns * blocks));
  const Reals scales(call.real_input(2));
  const auto code = [bits](const std::byte* packed, int64_t i) {
    return std::to_integer<int>(packed[i * bits / 8]) >> (i * bits % 8) & ((1 << bits) - 1);
  };

  call.spend(times(plus(rows, 1), times(depth, columns)));
  // The product is formed transposed, so that each column is unpacked into one row.
  Tensor sums = zero_sums(call, a.dtype(), Ints{columns, rows});
  const Tensor right = converted(moved_axis(a.reshaped(Ints{rows, depth}), 0, 1), DType::f64);
  constexpr int64_t band = 64;
  std::vector<double> weights(std::min(band, columns) * depth);
  for (int64_t first = 0; first < columns; first += band) {
    const int64_t count = std::min(band, columns - first);
    for (int64_t n = first; n < first + count; ++n) {
      const std::byte* packed = codes.data() + n * code_bytes;
      for (int64_t b = 0; b < blocks; ++b) {
        const double zero = has_packed_zeros ? code(zeros.data() + n * zero_bytes, b)
                            : zeros          ? zeros.real(n * blocks + b)
                                             : 1 << (bits - 1);
        for (int64_t k = b * block; k < std::min(depth, (b + 1) * block); ++k)
          weights[(n - first) * depth + k] = (code(packed, k) - zero) * scales[n * blocks + b];
      }
    }
    add_product({weights.data(), count, depth}, {right, 0, depth, rows},
                sums.writable<double>() + first * rows, rows);
  }
  sums = moved_axis(sums, 0, 1);
  if (call.has(5))
    sums = add(call, sums, expanded(converted(call.real_input(5), DType::f64), sums.shape()));
  return converted(sums, a.dtype()).reshaped(shape);
}

// `type_at` is the operand whose type the result has.
template <size_t weights, size_t type_at>
void infer_quantized_matmul(Inference& call) {
  call.set(0, call.dtype(type_at), matmul_shape(call, call.shape(0), call.shape(weights)));
}

template <DimList (*shape)(const Inference&)>
void infer_quantized_pool(Inference& call) {
  call.set(0, call.dtype(0), call.integer("channels_last", 0) == 0 ? shape(call) : DimList());
}

constexpr Implementation table[] = {
    {"QuantizeLinear", infer_quantize, quantize},
    {"DequantizeLinear", infer_dequantize, dequantize},
    {"DynamicQuantizeLinear", infer_dynamic_quantize},
    {"MatMulInteger",
     [](Inference& call) {
       call.set(0, DType::i32, matmul_shape(call, call.shape(0), call.shape(1)));
     }},
    {"QLinearMatMul", infer_quantized_matmul<3, 7>},
    {"ConvInteger", [](Inference& call) { call.set(0, DType::i32, conv_shape(call, 1)); }},
    {"QLinearConv", [](Inference& call) { call.set(0, call.dtype(7), conv_shape(call, 3)); }},
};

constexpr Implementation ort_table[] = {
    {"QuantizeLinear", infer_quantize, quantize},
    {"DequantizeLinear", infer_dequantize},
    {"MatMulNBits", infer_matmul_n_bits, matmul_n_bits},
    {"MatMulBnb4", infer_matmul_n_bits},
    {"DynamicQuantizeMatMul", infer_quantized_matmul<1, 0>},
    {"MatMulIntegerToFloat", infer_quantized_matmul<1, 2>},
    {"QGemm",
     [](Inference& call) {
       call.set(0, call.has(8) ? call.dtype(8) : DType::f32, gemm_shape(call, 0, 3));
     }},
    {"QLinearAdd QLinearMul",
     [](Inference& call) {
       call.set(0, call.dtype(0), call.broadcast(call.shape(0), call.shape(3)));
     }},
    {"QLinearSigmoid QLinearLeakyRelu QLinearSoftmax QMoE", infer_like_input},
    {"QLinearConcat", [](Inference& call) { call.set(0, call.dtype(1)); }},
    {"QLinearAveragePool", infer_quantized_pool<pool_shape>},
    {"QLinearGlobalAveragePool", infer_quantized_pool<global_pool_shape>},
};

}  // namespace

constexpr Table quantization_ops = table, ort_quantization_ops = ort_table;

}  // namespace graft::onnx::ops
