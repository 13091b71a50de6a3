// Operators that run along one axis and keep the shape, normalizations, attention and losses.
#include <cmath>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/matrix.hpp"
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

Tensor normalized_rows(const Tensor& x, int64_t axis, decltype(softmax_row) normalize_row) {
  const Rows rows(x, axis);
  Tensor result = Tensor::allocate(DType::f64, rows.numbers.shape());
  for (int64_t i = 0; i < rows.count; ++i) {
    const auto row = rows.row<double>(i);
    normalize_row(row, rows.length, fold(row, rows.length, -HUGE_VAL, larger_of, itself),
                  result.writable<double>() + i * rows.length);
  }
  return moved_axis(converted(result, x.dtype()), x.rank() - 1, axis);
}

Tensor normalize(const Evaluation& call, decltype(softmax_row) normalize_row) {
  const Tensor& x = call.real_input(0);
  const bool flattens = call.is_before(13);
  const int64_t axis = wrapped(call.integer("axis", flattens ? 1 : -1), x.rank());
  if (!flattens) return normalized_rows(x, axis, normalize_row);
  const Ints matrix{product(x.shape().first(axis)), product(x.shape().subspan(axis))};
  return normalized_rows(x.reshaped(matrix), 1, normalize_row).reshaped(x.shape());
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

void infer_flex_attention(Inference& call) {
  for (const size_t operand : {0, 1, 2}) call.expect_rank(operand, 4);
  call.set(0, call.dtype(0),
           Sizes{call.size(0, 0), call.size(0, 1), call.size(0, 2), call.size(2, 3)});
}

// It has bodies that change the scores and the weights, which a definition could not run.
Tensor flex_attention(const Evaluation& call) {
  const Tensor& q = call.real_input(0);
  const Ints shape = call.result_shape();
  const int64_t batch = shape[0], heads = shape[1], key_heads = call.input(1).shape()[1];
  require(key_heads > 0 && heads % key_heads == 0);
  // The queries that share a head of keys are the rows of one matrix.
  const auto product = [&](const Tensor& rows, const Tensor& columns) {
    const Ints grouped{batch, key_heads, heads / key_heads * shape[2], rows.shape()[3]};
    require(columns.dtype() == q.dtype() && columns.shape()[0] == batch &&
            columns.shape()[1] == key_heads);
    return matrix_product(call, rows.reshaped(grouped), columns, q.dtype())
        .reshaped(Ints{batch, heads, shape[2], columns.shape()[3]});
  };
  const DType precision = call.dtype_attribute("softmax_precision", wide_type(q.dtype()));
  const auto modified = [&](std::string_view name, const Tensor& wide) {
    Tensor given = converted(wide, precision);
    if (!call.has(name)) return given;
    const auto outputs = call.computation().run(call.get<RegionId>(name), {&given, 1});
    if (!outputs || outputs->size() != 1) decline();
    require(is_real(outputs->front().dtype()) && same(outputs->front().shape(), wide.shape()));
    return outputs->front();
  };
  require(is_real(precision));
  const double scale = call.real("scale", 1 / std::sqrt(static_cast<double>(q.shape()[3])));
  const Tensor scores =
      multiply(call, product(q, moved_axis(call.input(1), 2, 3)), scalar_of(DType::f64, scale));
  const Tensor weights = normalized_rows(modified("score_mod", scores), 3, softmax_row);
  return converted(product(modified("prob_mod", weights), call.input(2)), q.dtype());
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

constexpr Implementation preview_table[] = {
    {"FlexAttention", infer_flex_attention, flex_attention}};

}  // namespace

void infer_along_axis(Inference& call) {
  call.set_like(0, 0);
  if (const auto* axis = call.find<int64_t>("axis")) call.place(*axis, call.shape(0));
}

constexpr Table layer_ops = table, preview_ops = preview_table;

}  // namespace graft::onnx::ops
