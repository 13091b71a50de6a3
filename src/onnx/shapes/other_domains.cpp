// ONNX Runtime's operators in com.microsoft, and those of ai.onnx.ml.
#include "onnx/shapes/site.hpp"

namespace graft::onnx {
namespace {

void infer_skip_layer_norm(Site& site) {
  site.set_like(0, 0);
  site.set(1, DType::f32);
  site.set(2, DType::f32);
  site.set_like(3, 0);
}

void infer_embed_layer_norm(Site& site) {
  const Sizes sizes{site.size(0, 0), site.size(0, 1), site.size(2, 1)};
  site.set(0, site.dtype(2), sizes);
  site.set(1, DType::i32, Sizes{site.size(0, 0)});
  site.set(2, site.dtype(2), sizes);
}

/// The caches that follow an attention's first result. They may share a longer buffer.
void set_caches(Site& site, std::size_t rank) {
  for (std::size_t i = 1; i < site.result_count(); ++i) site.set(i, DType::unknown, Sizes(rank));
}

void infer_attention(Site& site) {
  const std::span<const std::int64_t> widths = site.integers("qkv_hidden_sizes");
  const Dim width = widths.size() == 3 ? widths[2] : site.dims.floor_div(site.size(1, 1), 3);
  site.set(0, site.dtype(0), Sizes{site.size(0, 0), site.size(0, 1), width});
  set_caches(site, 5);
}

void infer_multi_head_attention(Site& site) {
  DimTable& dims = site.dims;
  const Dim heads = site.size_attribute("num_heads");
  Dim width;
  if (site.shape(2).size() == 3) {
    width = site.size(2, 2);
  } else if (site.shape(2).size() == 4) {
    width = dims.mul(heads, site.size(2, 3));
  } else if (!site.has(2)) {  // the values are packed with the keys or the queries
    width = dims.mul(heads, site.size(site.has(1) ? 1 : 0, 4));
  }
  site.set(0, site.dtype(0), Sizes{site.size(0, 0), site.size(0, 1), width});
  set_caches(site, 4);
  for (const std::size_t cache : {1, 2}) site.set(cache, site.dtype(0), Sizes(4));
}

void infer_group_query_attention(Site& site) {
  DimTable& dims = site.dims;
  Dim width = site.size(0, 2);
  if (!site.has(1)) {  // the keys and values are packed with the queries
    const Dim heads = site.size_attribute("num_heads");
    const Dim all_heads = dims.add(heads, dims.mul(site.size_attribute("kv_num_heads"), 2));
    width = dims.mul(dims.floor_div(width, all_heads), heads);
  }
  site.set(0, site.dtype(0), Sizes{site.size(0, 0), site.size(0, 1), width});
  set_caches(site, 4);
}

DimList transposed_operand(const Site& site, std::size_t operand, std::string_view matrix,
                           std::string_view batch) {
  Sizes sizes = sizes_of(site.shape(operand));
  if (sizes.size() < 2) return site.shape(operand);
  if (site.integer(batch, 0) != 0) std::rotate(sizes.begin(), sizes.begin() + 1, sizes.end() - 1);
  if (site.integer(matrix, 0) != 0) std::swap(sizes.back(), sizes[sizes.size() - 2]);
  return site.list(sizes);
}

void infer_fused_matmul(Site& site) {
  site.set(0, site.dtype(0),
           matmul_shape(site, transposed_operand(site, 0, "transA", "transBatchA"),
                        transposed_operand(site, 1, "transB", "transBatchB")));
}

template <std::size_t type_at>
void infer_quantized_matmul(Site& site) {
  site.set(0, site.dtype(type_at), matmul_shape(site, site.shape(0), site.shape(1)));
}

void infer_quantized_gemm(Site& site) {
  site.set(0, site.has(8) ? site.dtype(8) : DType::f32,
           Sizes{site.size(0, site.integer("transA", 0) != 0 ? 1 : 0),
                 site.size(3, site.integer("transB", 0) != 0 ? 0 : 1)});
}

template <DimList (*shape)(const Site&)>
void infer_quantized_pool(Site& site) {
  site.set(0, site.dtype(0), site.integer("channels_last", 0) == 0 ? shape(site) : DimList());
}

void infer_split_gelu(Site& site) {
  site.set(0, site.dtype(0),
           site.resized(site.shape(0), -1, site.dims.floor_div(site.size(0, -1), 2)));
}

constexpr ShapeRule microsoft[] = {
    {"Gelu FastGelu QuickGelu BiasGelu BiasAdd BiasSoftmax GroupNorm RotaryEmbedding Trilu Inverse "
     "MoE QMoE QLinearSigmoid QLinearLeakyRelu QLinearSoftmax",
     infer_like_input},
    {"BiasSplitGelu", infer_split_gelu},
    {"SkipLayerNormalization SkipSimplifiedLayerNormalization", infer_skip_layer_norm},
    {"EmbedLayerNormalization", infer_embed_layer_norm},
    {"Attention", infer_attention},
    {"MultiHeadAttention", infer_multi_head_attention},
    {"GroupQueryAttention", infer_group_query_attention},
    {"FusedMatMul TransposeMatMul", infer_fused_matmul},
    {"FusedGemm", infer_gemm},
    {"FusedConv", infer_conv},
    {"GemmFastGelu DynamicQuantizeMatMul", infer_quantized_matmul<0>},
    {"MatMulIntegerToFloat", infer_quantized_matmul<2>},
    {"MatMulNBits MatMulBnb4",
     [](Site& site) {
       site.set(0, site.dtype(0), site.resized(site.shape(0), -1, site.size_attribute("N")));
     }},
    {"QGemm", infer_quantized_gemm},
    {"QuantizeLinear", infer_quantize},
    {"DequantizeLinear", infer_dequantize},
    {"QLinearAdd QLinearMul",
     [](Site& site) { site.set(0, site.dtype(0), site.broadcast(site.shape(0), site.shape(3))); }},
    {"QLinearConcat", [](Site& site) { site.set(0, site.dtype(1)); }},
    {"QLinearAveragePool", infer_quantized_pool<pool_shape>},
    {"QLinearGlobalAveragePool", infer_quantized_pool<global_pool_shape>},
};

void infer_classifier(Site& site) {
  const bool has_names = find_attribute(site.call.attributes, "classlabels_strings") != nullptr;
  site.set(0, has_names ? DType::string : DType::i64);
  site.set(1, DType::f32);
}

void infer_label_encoder(Site& site) {
  DType dtype = DType::unknown;
  for (const Attribute& attribute : site.call.attributes) {
    if (attribute.name == "values_strings") dtype = DType::string;
    if (attribute.name == "values_int64s") dtype = DType::i64;
    if (attribute.name == "values_floats") dtype = DType::f32;
  }
  if (const auto* values = site.attribute<Tensor>("values_tensor")) dtype = values->dtype();
  site.set(0, dtype, site.shape(0));
}

void infer_category_mapper(Site& site) {
  const DType from = site.dtype(0);
  site.set(0,
           from == DType::string ? DType::i64
           : from == DType::i64  ? DType::string
                                 : DType::unknown,
           site.shape(0));
}

constexpr ShapeRule machine_learning[] = {
    {"Binarizer Imputer", infer_like_input},
    {"Normalizer Scaler", [](Site& site) { site.set(0, DType::f32, site.shape(0)); }},
    {"ArrayFeatureExtractor TreeEnsemble", [](Site& site) { site.set(0, site.dtype(0)); }},
    {"FeatureVectorizer OneHotEncoder LinearRegressor SVMRegressor TreeEnsembleRegressor",
     [](Site& site) { site.set(0, DType::f32); }},
    {"LinearClassifier SVMClassifier TreeEnsembleClassifier", infer_classifier},
    {"LabelEncoder", infer_label_encoder},
    {"CategoryMapper", infer_category_mapper},
    {"ZipMap", [](Site& site) { site.set(0, ValueType{.kind = ValueType::Kind::other}); }},
};

}  // namespace

std::span<const ShapeRule> microsoft_rules() { return microsoft; }
std::span<const ShapeRule> machine_learning_rules() { return machine_learning; }

}  // namespace graft::onnx
