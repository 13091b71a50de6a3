// The shapes of ONNX Runtime's fused operators in com.microsoft, and of those of ai.onnx.ml.
#include "onnx/ops/family.hpp"

namespace graft::onnx::ops {
namespace {

void infer_skip_layer_norm(Inference& call) {
  call.set_like(0, 0);
  call.set(1, DType::f32);
  call.set(2, DType::f32);
  call.set_like(3, 0);
}

void infer_embed_layer_norm(Inference& call) {
  const Sizes sizes{call.size(0, 0), call.size(0, 1), call.size(2, 1)};
  call.set(0, call.dtype(2), sizes);
  call.set(1, DType::i32, Sizes{call.size(0, 0)});
  call.set(2, call.dtype(2), sizes);
}

// The caches that follow an attention's first result. They may share a longer buffer.
void set_caches(Inference& call, size_t rank) {
  for (size_t i = 1; i < call.result_count(); ++i) call.set(i, call.dtype(0), Sizes(rank));
}

void infer_attention(Inference& call) {
  const Shape widths = call.integers("qkv_hidden_sizes");
  const Dim width = widths.size() == 3 ? widths[2] : call.dims.floor_div(call.size(1, 1), 3);
  call.set(0, call.dtype(0), Sizes{call.size(0, 0), call.size(0, 1), width});
  set_caches(call, 5);
}

void infer_multi_head_attention(Inference& call) {
  DimTable& dims = call.dims;
  const Dim heads = call.size_attribute("num_heads");
  Dim width;
  if (call.shape(2).size() == 3) {
    width = call.size(2, 2);
  } else if (call.shape(2).size() == 4) {
    width = dims.mul(heads, call.size(2, 3));
  } else if (!call.has(2)) {  // the values are packed with the keys or the queries
    width = dims.mul(heads, call.size(call.has(1) ? 1 : 0, 4));
  }
  call.set(0, call.dtype(0), Sizes{call.size(0, 0), call.size(0, 1), width});
  set_caches(call, 4);
}

void infer_group_query_attention(Inference& call) {
  DimTable& dims = call.dims;
  Dim width = call.size(0, 2);
  if (!call.has(1)) {  // the keys and values are packed with the queries
    const Dim heads = call.size_attribute("num_heads");
    const Dim all_heads = dims.add(heads, dims.mul(call.size_attribute("kv_num_heads"), 2));
    width = dims.mul(dims.floor_div(width, all_heads), heads);
  }
  call.set(0, call.dtype(0), Sizes{call.size(0, 0), call.size(0, 1), width});
  set_caches(call, 4);
}

DimList transposed_operand(const Inference& call, size_t operand, std::string_view matrix,
                           std::string_view batch) {
  Sizes sizes = sizes_of(call.shape(operand));
  if (sizes.size() < 2) return call.shape(operand);
  if (call.integer(batch, 0) != 0) std::rotate(sizes.begin(), sizes.begin() + 1, sizes.end() - 1);
  if (call.integer(matrix, 0) != 0) std::swap(sizes.back(), sizes[sizes.size() - 2]);
  return call.list(sizes);
}

void infer_fused_matmul(Inference& call) {
  call.set(0, call.dtype(0),
           matmul_shape(call, transposed_operand(call, 0, "transA", "transBatchA"),
                        transposed_operand(call, 1, "transB", "transBatchB")));
}

void infer_split_gelu(Inference& call) {
  call.set(0, call.dtype(0),
           call.resized(call.shape(0), -1, call.dims.floor_div(call.size(0, -1), 2)));
}

constexpr Implementation fused_table[] = {
    {"Gelu FastGelu QuickGelu BiasGelu BiasAdd BiasSoftmax GroupNorm RotaryEmbedding Trilu Inverse "
     "MoE",
     infer_like_input},
    {"BiasSplitGelu", infer_split_gelu},
    {"SkipLayerNormalization SkipSimplifiedLayerNormalization", infer_skip_layer_norm},
    {"EmbedLayerNormalization", infer_embed_layer_norm},
    {"Attention", infer_attention},
    {"MultiHeadAttention", infer_multi_head_attention},
    {"GroupQueryAttention", infer_group_query_attention},
    {"FusedMatMul TransposeMatMul GemmFastGelu", infer_fused_matmul},
    {"FusedGemm", infer_gemm},
    {"FusedConv", infer_conv},
};

void infer_classifier(Inference& call) {
  const bool has_names = find_attribute(call.attributes(), "classlabels_strings") != nullptr;
  call.set(0, has_names ? DType::string : DType::i64);
  call.set(1, DType::f32);
}

void infer_label_encoder(Inference& call) {
  DType dtype = DType::unknown;
  for (const Attribute& attribute : call.attributes()) {
    if (attribute.name == "values_strings") dtype = DType::string;
    if (attribute.name == "values_int64s") dtype = DType::i64;
    if (attribute.name == "values_floats") dtype = DType::f32;
  }
  if (const auto* values = call.find<Tensor>("values_tensor")) dtype = values->dtype();
  call.set(0, dtype, call.shape(0));
}

void infer_category_mapper(Inference& call) {
  const DType from = call.dtype(0);
  call.set(0,
           from == DType::string ? DType::i64
           : from == DType::i64  ? DType::string
                                 : DType::unknown,
           call.shape(0));
}

constexpr Implementation machine_learning[] = {
    {"Binarizer Imputer", infer_like_input},
    {"Normalizer Scaler", [](Inference& call) { call.set(0, DType::f32, call.shape(0)); }},
    {"ArrayFeatureExtractor TreeEnsemble", [](Inference& call) { call.set(0, call.dtype(0)); }},
    {"FeatureVectorizer OneHotEncoder LinearRegressor SVMRegressor TreeEnsembleRegressor",
     [](Inference& call) { call.set(0, DType::f32); }},
    {"LinearClassifier SVMClassifier TreeEnsembleClassifier", infer_classifier},
    {"LabelEncoder", infer_label_encoder},
    {"CategoryMapper", infer_category_mapper},
    {"ZipMap", [](Inference& call) { call.set(0, ValueType{.kind = ValueType::Kind::other}); }},
};

}  // namespace

constexpr Table ort_fused_ops = fused_table, machine_learning_ops = machine_learning;

}  // namespace graft::onnx::ops
