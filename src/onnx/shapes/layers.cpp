// Normalization, recurrent layers and attention.
#include "onnx/shapes/site.hpp"

namespace graft::onnx {
namespace {

void infer_batch_norm(Site& site) {
  site.set_like(0, 0);
  for (std::size_t i = 1; i < site.result_count(); ++i) site.set_like(i, 3);
}

void infer_layer_norm(Site& site) {
  site.set_like(0, 0);
  if (site.result_count() == 1) return;
  DimList statistics;
  if (const std::optional<std::size_t> axis = site.axis(-1)) {
    Sizes sizes = sizes_of(site.shape(0));
    std::fill(sizes.begin() + static_cast<std::ptrdiff_t>(*axis), sizes.end(), 1);
    statistics = site.list(sizes);
  }
  site.set(1, site.dtype_attribute("stash_type", DType::f32), statistics);
  site.set(2, site.dtype_attribute("stash_type", DType::f32), statistics);
}

void infer_recurrent(Site& site) {
  const bool is_batch_first = site.integer("layout", 0) != 0;
  const Dim steps = site.size(0, is_batch_first ? 1 : 0);
  const Dim batch = site.size(0, is_batch_first ? 0 : 1);
  const Dim directions = site.text("direction", "forward") == "bidirectional" ? 2 : 1;
  const Dim hidden =
      site.size(2, 2).is_fixed() ? site.size(2, 2) : site.size_attribute("hidden_size");
  site.set(0, site.dtype(0),
           is_batch_first ? Sizes{batch, steps, directions, hidden}
                          : Sizes{steps, directions, batch, hidden});
  const Sizes state =
      is_batch_first ? Sizes{batch, directions, hidden} : Sizes{directions, batch, hidden};
  site.set(1, site.dtype(0), state);
  site.set(2, site.dtype(0), state);
}

void infer_attention(Site& site) {
  DimTable& dims = site.dims;
  const DimList query = site.shape(0);
  const bool is_packed = query.size() == 3;  // heads and their width share the last axis
  const Dim batch = site.size(0, 0);
  const Dim heads = is_packed ? site.size_attribute("q_num_heads") : site.size(0, 1);
  const Dim key_heads = is_packed ? site.size_attribute("kv_num_heads") : site.size(1, 1);
  const auto width = [&](std::size_t operand) {
    if (!query) return Dim();
    return is_packed ? dims.floor_div(site.size(operand, 2), key_heads) : site.size(operand, 3);
  };
  const Dim keys = dims.add(site.size(1, -2), site.has(4) ? site.size(4, 2) : 0);
  site.set(0, site.dtype(0),
           site.resized(query, -1, is_packed ? dims.mul(heads, width(2)) : width(2)));
  site.set(1, site.dtype(0), Sizes{batch, query ? key_heads : Dim(), keys, width(1)});
  site.set(2, site.dtype(2), Sizes{batch, query ? key_heads : Dim(), keys, width(2)});
  site.set(3, site.dtype(0), Sizes{batch, heads, site.size(0, -2), keys});
}

constexpr ShapeRule rules[] = {
    {"Softmax LogSoftmax Hardmax LRN LpNormalization InstanceNormalization GroupNormalization "
     "MeanVarianceNormalization RotaryEmbedding",
     infer_like_input},
    {"BatchNormalization", infer_batch_norm},
    {"LayerNormalization", infer_layer_norm},
    // ONNX Runtime has SimplifiedLayerNormalization in the standard domain.
    {"RMSNormalization SimplifiedLayerNormalization",
     [](Site& site) { site.set(0, site.dtype(1), site.shape(0)); }},
    {"RNN GRU LSTM", infer_recurrent},
    {"Attention", infer_attention},
};

}  // namespace

std::span<const ShapeRule> layer_rules() { return rules; }

}  // namespace graft::onnx
