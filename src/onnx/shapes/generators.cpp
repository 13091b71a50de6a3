// Operators that make a tensor from a shape, a count or nothing.
#include <cmath>

#include "onnx/shapes/site.hpp"

namespace graft::onnx {
namespace {

Sizes sizes_from(std::span<const std::int64_t> numbers) { return {numbers.begin(), numbers.end()}; }

template <class T>
std::int64_t length_of(const std::span<const T>& items) {
  return static_cast<std::int64_t>(items.size());
}

void infer_constant(Site& site) {
  if (const auto* tensor = site.attribute<Tensor>("value")) {
    site.set(0, tensor->dtype(), sizes_from(tensor->shape()));
    std::int64_t next = 0;
    site.follow([&](const Numbers&) { return Dim(tensor->integer(next++)); });
  } else if (const auto* number = site.attribute<std::int64_t>("value_int")) {
    site.set_scalar(0, DType::i64);
    site.follow([&](const Numbers&) { return Dim(*number); });
  } else if (const auto* numbers = site.attribute<std::span<const std::int64_t>>("value_ints")) {
    site.set(0, DType::i64, Sizes{length_of(*numbers)});
    site.follow([&](const Numbers& index) { return Dim((*numbers)[index[0]]); });
  } else if (site.attribute<double>("value_float") != nullptr) {
    site.set_scalar(0, DType::f32);
  } else if (const auto* reals = site.attribute<std::span<const double>>("value_floats")) {
    site.set(0, DType::f32, Sizes{length_of(*reals)});
  } else if (site.attribute<std::string_view>("value_string") != nullptr) {
    site.set_scalar(0, DType::string);
  } else if (const auto* texts =
                 site.attribute<std::span<const std::string_view>>("value_strings")) {
    site.set(0, DType::string, Sizes{length_of(*texts)});
  }
}

void infer_shape(Site& site) {
  const DimList input = site.shape(0);
  if (!input) return site.set(0, DType::i64, Sizes(1));
  const auto rank = static_cast<std::int64_t>(input.size());
  const auto clamped = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = clamped(site.integer("start", 0));
  const std::int64_t end = std::max(start, clamped(site.integer("end", rank)));
  site.set(0, DType::i64, Sizes{end - start});
  site.follow([&](const Numbers& index) { return input[start + index[0]]; });
}

void infer_size(Site& site) {
  site.set_scalar(0, DType::i64);
  if (site.shape(0)) site.follow([&](const Numbers&) { return site.product(site.shape(0)); });
}

void infer_constant_of_shape(Site& site) {
  const auto* value = site.attribute<Tensor>("value");
  const DType implied = site.call.attributes.empty() ? DType::f32 : DType::unknown;
  const std::optional<Sizes> sizes = site.items(0);
  site.set(0, value != nullptr ? value->dtype() : implied, sizes ? site.list(*sizes) : DimList());
  if (value == nullptr || value->size() != 1) return;
  site.follow([&](const Numbers&) { return Dim(value->integer(0)); });
}

std::optional<double> real_operand(const Site& site, std::size_t operand) {
  const Tensor* tensor = site.constant(operand);
  return tensor != nullptr && tensor->size() == 1 ? std::optional(tensor->real(0)) : std::nullopt;
}

Dim real_range_length(const Site& site) {
  const auto start = real_operand(site, 0);
  const auto limit = real_operand(site, 1);
  const auto delta = real_operand(site, 2);
  if (!start || !limit || !delta) return {};
  const double exact = std::ceil((*limit - *start) / *delta);
  // The length must not depend on the precision in which a runtime computes it.
  const double span = round_to(site.dtype(0), *limit - *start);
  const bool is_robust = exact == std::ceil(span / *delta) &&
                         exact == std::ceil(round_to(site.dtype(0), span / *delta));
  return is_robust && std::abs(exact) < 1e15 ? static_cast<std::int64_t>(std::max(exact, 0.0))
                                             : Dim();
}

void infer_range(Site& site) {
  DimTable& dims = site.dims;
  if (category(site.dtype(0)) == Category::floating) {
    return site.set(0, site.dtype(0), Sizes{real_range_length(site)});
  }
  const Dim start = site.item(0);
  const Dim delta = site.item(2);
  const Dim length = dims.sub(0, dims.floor_div(dims.sub(start, site.item(1)), delta));
  site.set(0, site.dtype(0), Sizes{dims.max(length, 0)});
  site.follow([&](const Numbers& index) { return dims.add(start, dims.mul(index[0], delta)); });
}

void infer_one_hot(Site& site) {
  site.set(0, site.dtype(2));
  Sizes sizes = sizes_of(site.shape(0));
  const std::optional<std::size_t> axis = front_axis(site.integer("axis", -1), sizes.size() + 1);
  if (!site.shape(0) || !axis) return;
  Dim depth = site.item(1);
  if (const auto real = real_operand(site, 1); real && *real >= 0 && *real < 1e15) {
    depth = static_cast<std::int64_t>(*real);
  }
  sizes.insert(sizes.begin() + static_cast<std::ptrdiff_t>(*axis), depth);
  site.set(0, site.dtype(2), sizes);
}

void infer_shaped_like(Site& site) {
  site.set(0, site.dtype_attribute("dtype", site.dtype(0)), site.shape(0));
}

void infer_random(Site& site) {
  site.set(0, site.dtype_attribute("dtype", DType::f32), sizes_from(site.integers("shape")));
}

void infer_multinomial(Site& site) {
  site.set(0, site.dtype_attribute("dtype", DType::i32),
           Sizes{site.size(0, 0), site.integer("sample_size", 1)});
}

void infer_window(Site& site) {
  site.set(0, site.dtype_attribute("output_datatype", DType::f32), Sizes{site.item(0)});
}

Dim one_sided(const Site& site, Dim length) {
  return site.dims.add(site.dims.floor_div(length, 2), 1);
}

void infer_mel_weights(Site& site) {
  site.set(0, site.dtype_attribute("output_datatype", DType::f32),
           Sizes{one_sided(site, site.item(1)), site.item(0)});
}

void infer_dft(Site& site) {
  site.set(0, site.dtype(0));
  if (site.shape(0).empty()) return;
  const bool is_one_sided = site.integer("onesided", 0) != 0;
  const Dim axis =
      site.has(2) ? site.item(2) : site.integer("axis", site.call.version < 20 ? 1 : -2);
  if (!axis.is_fixed() || (is_one_sided && site.integer("inverse", 0) != 0)) {
    return site.set(0, site.dtype(0), Sizes(site.shape(0).size()));
  }
  const Dim length = site.has(1) ? site.item(1) : site.size(0, axis.fixed());
  const DimList shape =
      site.resized(site.shape(0), axis.fixed(), is_one_sided ? one_sided(site, length) : length);
  site.set(0, site.dtype(0), site.resized(shape, -1, 2));
}

void infer_stft(Site& site) {
  DimTable& dims = site.dims;
  const Dim length = site.has(3) ? site.item(3) : site.size(2, 0);
  const Dim frames = dims.add(dims.floor_div(dims.sub(site.size(0, 1), length), site.item(1)), 1);
  const Dim bins = site.integer("onesided", 1) != 0 ? one_sided(site, length) : length;
  site.set(0, site.dtype(0), Sizes{site.size(0, 0), frames, bins, 2});
}

void infer_tf_idf(Site& site) {
  const std::span<const std::int64_t> indexes = site.integers("ngram_indexes");
  const Dim width =
      indexes.empty() ? Dim() : site.dims.add(*std::max_element(indexes.begin(), indexes.end()), 1);
  site.set(0, DType::f32, site.resized(site.shape(0), -1, width));
}

constexpr ShapeRule rules[] = {
    {"Constant", infer_constant},
    {"Shape", infer_shape},
    {"Size", infer_size},
    {"ConstantOfShape", infer_constant_of_shape},
    {"Range", infer_range},
    {"OneHot", infer_one_hot},
    {"EyeLike Bernoulli RandomNormalLike RandomUniformLike", infer_shaped_like},
    {"RandomNormal RandomUniform", infer_random},
    {"Multinomial", infer_multinomial},
    {"BlackmanWindow HammingWindow HannWindow", infer_window},
    {"MelWeightMatrix", infer_mel_weights},
    {"DFT", infer_dft},
    {"STFT", infer_stft},
    {"TfIdfVectorizer", infer_tf_idf},
    {"ImageDecoder", [](Site& site) { site.set(0, DType::u8, Sizes(3)); }},
};

}  // namespace

std::span<const ShapeRule> generator_rules() { return rules; }

}  // namespace graft::onnx
