// Operators that run along one axis and keep the shape, normalizations, attention and losses.
#include <cmath>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/rows.hpp"

namespace graft::onnx::ops {
namespace {

template <class T>
void accumulate_row(Elements<T> row, int64_t length, T* to, bool multiplies, bool is_exclusive,
                    bool is_reversed) {
  T total = multiplies ? 1 : 0;
  for (int64_t step = 0; step < length; ++step) {
    const int64_t i = is_reversed ? length - 1 - step : step;
    const T next = multiplies ? product_of(total, row[i]) : sum_of(total, row[i]);
    to[i] = is_exclusive ? total : next;
    total = next;
  }
}

Tensor accumulate(const Evaluation& call, bool multiplies) {
  const Tensor& x = call.input(0);
  require(is_number(x.dtype()));
  const int64_t axis = wrapped(call.scalar(1), x.rank());
  const bool is_exclusive = call.flag("exclusive"), is_reversed = call.flag("reverse");
  const Rows rows(x, axis);
  Tensor result = Tensor::allocate(rows.numbers.dtype(), rows.numbers.shape());
  with_sum_type(x.dtype(), [&]<class T>(T) {
    for (int64_t i = 0; i < rows.count; ++i) {
      accumulate_row(rows.row<T>(i), rows.length, result.writable<T>() + i * rows.length,
                     multiplies, is_exclusive, is_reversed);
    }
  });
  return moved_axis(converted(result, x.dtype()), x.rank() - 1, axis);
}
Tensor running_sum(const Evaluation& call) { return accumulate(call, false); }
Tensor running_product(const Evaluation& call) { return accumulate(call, true); }

void softmax_row(Elements<double> row, int64_t length, double top, double* to) {
  double total = 0;
  for (int64_t i = 0; i < length; ++i) total += to[i] = std::exp(row[i] - top);
  for (int64_t i = 0; i < length; ++i) to[i] /= total;
}

void log_softmax_row(Elements<double> row, int64_t length, double top, double* to) {
  const auto term = [top](double x) { return std::exp(x - top); };
  const double log_total = std::log(fold(row, length, 0.0, sum_of, term));
  for (int64_t i = 0; i < length; ++i) to[i] = row[i] - top - log_total;
}

void hardmax_row(Elements<double> row, int64_t length, double top, double* to) {
  require(!std::isnan(top));
  bool is_found = false;
  for (int64_t i = 0; i < length; ++i) {
    to[i] = !is_found && row[i] == top ? 1 : 0;
    is_found |= row[i] == top;
  }
}

Tensor normalize(const Evaluation& call, decltype(softmax_row) normalize_row) {
  const Tensor& given = call.real_input(0);
  const bool flattens = call.is_before(13);
  int64_t axis = wrapped(call.integer("axis", flattens ? 1 : -1), given.rank());
  Tensor x = given;
  if (flattens) {
    x = x.reshaped(Ints{product(x.shape().first(axis)), product(x.shape().subspan(axis))});
    axis = 1;
  }
  const Rows rows(x, axis);
  Tensor result = Tensor::allocate(DType::f64, rows.numbers.shape());
  for (int64_t i = 0; i < rows.count; ++i) {
    const auto row = rows.row<double>(i);
    normalize_row(row, rows.length, fold(row, rows.length, -HUGE_VAL, larger_of, itself),
                  result.writable<double>() + i * rows.length);
  }
  return moved_axis(converted(result, x.dtype()), x.rank() - 1, axis).reshaped(given.shape());
}
Tensor softmax(const Evaluation& call) { return normalize(call, softmax_row); }
Tensor log_softmax(const Evaluation& call) { return normalize(call, log_softmax_row); }
Tensor hardmax(const Evaluation& call) { return normalize(call, hardmax_row); }

// Each operand after the first has a number for each channel.
void infer_channel_norm(Inference& call) {
  call.set_like(0, 0);
  for (size_t i = 1; i < call.operand_count(); ++i) {
    if (call.shape(i).size() == 1)
      call.expect_same(call.size(0, 1), call.size(i, 0),
                       "its input has {} channels, and its weights {}");
  }
  for (size_t i = 1; i < call.result_count(); ++i) call.set_like(i, 3);
}

void infer_layer_norm(Inference& call) {
  call.set_like(0, 0);
  const std::optional<size_t> axis = call.place(call.integer("axis", -1), call.shape(0));
  if (call.result_count() == 1) return;
  Sizes sizes = sizes_of(call.shape(0));
  if (axis) std::fill(sizes.nth(*axis), sizes.end(), 1);
  for (const size_t i : {1, 2})
    call.set(i, call.dtype_attribute("stash_type", DType::f32),
             axis ? call.list(sizes) : DimList());
}

void infer_rms_norm(Inference& call) {
  infer_along_axis(call);
  call.set(0, call.dtype(1), call.shape(0));
}

void infer_attention(Inference& call) {
  DimTable& dims = call.dims;
  const DimList query = call.shape(0);
  const bool is_packed = query.size() == 3;  // heads and their width share the last axis
  const Dim batch = call.size(0, 0);
  const Dim heads = is_packed ? call.size_attribute("q_num_heads") : call.size(0, 1);
  const Dim key_heads = is_packed ? call.size_attribute("kv_num_heads") : call.size(1, 1);
  const auto width = [&](size_t operand) {
    if (!query) return Dim();
    return is_packed ? dims.floor_div(call.size(operand, 2), key_heads) : call.size(operand, 3);
  };
  const Dim keys = dims.add(call.size(1, -2), call.has(4) ? call.size(4, 2) : 0);
  call.set(0, call.dtype(0),
           call.resized(query, -1, is_packed ? dims.mul(heads, width(2)) : width(2)));
  call.set(1, call.dtype(0), Sizes{batch, query ? key_heads : Dim(), keys, width(1)});
  call.set(2, call.dtype(2), Sizes{batch, query ? key_heads : Dim(), keys, width(2)});
  call.set(3, call.dtype(0), Sizes{batch, heads, call.size(0, -2), keys});
}

void infer_linear_attention(Inference& call) {
  DimTable& dims = call.dims;
  const Dim heads = call.size_attribute("q_num_heads"),
            key_heads = call.size_attribute("kv_num_heads");
  const Dim value_width = dims.floor_div(call.size(2, 2), key_heads);
  call.set(0, call.dtype(0), Sizes{call.size(0, 0), call.size(0, 1), dims.mul(heads, value_width)});
  call.set(1, call.dtype(call.has(3) ? 3 : 0),
           Sizes{call.size(0, 0), key_heads, dims.floor_div(call.size(0, 2), heads), value_width});
}

void infer_loss(Inference& call) {
  const bool is_reduced = call.text("reduction", "mean") != "none";
  call.set(0, call.dtype(0), is_reduced ? call.list({}) : call.shape(1));
  call.set_like(1, 0);
}

constexpr Implementation table[] = {
    {"CumSum", infer_like_input, running_sum},
    {"CumProd", infer_like_input, running_product},
    {"Softmax", infer_along_axis, softmax},
    {"LogSoftmax", infer_along_axis, log_softmax},
    {"Hardmax", infer_along_axis, hardmax},
    {"LpNormalization", infer_along_axis},
    {"LRN GroupNormalization MeanVarianceNormalization RotaryEmbedding", infer_like_input},
    {"BatchNormalization InstanceNormalization", infer_channel_norm},
    {"LayerNormalization", infer_layer_norm},
    // ONNX Runtime has SimplifiedLayerNormalization in the standard domain.
    {"RMSNormalization SimplifiedLayerNormalization", infer_rms_norm},
    {"Attention", infer_attention},
    {"LinearAttention", infer_linear_attention},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", infer_loss},
};

}  // namespace

void infer_along_axis(Inference& call) {
  call.set_like(0, 0);
  if (const auto* axis = call.find<int64_t>("axis")) call.place(*axis, call.shape(0));
}

constexpr Table layer_ops = table;

}  // namespace graft::onnx::ops
