// Operators that pick, cut, join and pad.
#include <limits>
#include <numeric>

#include "onnx/shapes/site.hpp"

namespace graft::onnx {
namespace {

/// No size is this large, so a bound beyond it means the end of the axis.
constexpr std::int64_t endless = std::int64_t{1} << 62;

/// `axes` counted from the front, if they are in range and distinct.
std::optional<Numbers> front_axes(std::optional<Numbers> axes, std::size_t rank) {
  if (!axes || axes->size() > rank) return {};
  for (auto axis = axes->begin(); axis != axes->end(); ++axis) {
    const std::optional<std::size_t> place = front_axis(*axis, rank);
    if (!place) return {};
    *axis = static_cast<std::int64_t>(*place);
    if (std::find(axes->begin(), axis, *axis) != axis) return {};
  }
  return axes;
}

Numbers first_axes(std::size_t count) {
  Numbers axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// Gives result 0 the type and rank of operand 0.
void keep_rank(Site& site) {
  site.set(0, site.dtype(0), site.shape(0) ? site.list(Sizes(site.shape(0).size())) : DimList());
}

void infer_gather(Site& site) {
  site.set(0, site.dtype(0));
  const DimList data = site.shape(0);
  const DimList indices = site.shape(1);
  const std::optional<std::size_t> axis = site.axis(0);
  if (!axis || !indices) return;
  Sizes sizes(data.begin(), data.begin() + *axis);
  sizes.insert(sizes.end(), indices.begin(), indices.end());
  sizes.insert(sizes.end(), data.begin() + *axis + 1, data.end());
  site.set(0, site.dtype(0), sizes);
  if (indices.empty()) site.require_positive(data[*axis]);
  if (!site.type(0).elements) return;
  site.follow([&](Numbers index) {
    const auto first = index.begin() + static_cast<std::ptrdiff_t>(*axis);
    const auto last = first + static_cast<std::ptrdiff_t>(indices.size());
    Dim chosen = element_at(site.type(1), Numbers(first, last));
    if (chosen.is_fixed() && chosen.fixed() < 0) chosen = site.dims.add(chosen, data[*axis]);
    if (!chosen.is_fixed() || (data[*axis] == 1 && chosen != 0)) return Dim();
    index.insert(index.erase(first, last), chosen.fixed());
    return element_at(site.type(0), index);
  });
}

void infer_gather_nd(Site& site) {
  site.set(0, site.dtype(0));
  const DimList data = site.shape(0);
  const DimList indices = site.shape(1);
  const Dim used = site.dims.add(site.integer("batch_dims", 0), site.size(1, -1));
  if (!data || !used.is_fixed() || static_cast<std::size_t>(used.fixed()) > data.size()) return;
  Sizes sizes(indices.begin(), indices.end() - 1);
  sizes.insert(sizes.end(), data.begin() + used.fixed(), data.end());
  site.set(0, site.dtype(0), sizes);
}

/// A bound of a Slice as an index from `low` to `high`.
Dim clamp_bound(const Site& site, Dim bound, Dim size, Dim low, Dim high) {
  DimTable& dims = site.dims;
  if (bound.is_fixed() && bound.fixed() >= endless) return high;
  if (bound.is_fixed() && bound.fixed() <= -endless) return dims.min(low, high);
  if (bound == size) return high;
  const Dim is_negative = dims.min(dims.max(dims.sub(0, bound), 0), 1);
  const Dim index = dims.add(bound, dims.mul(is_negative, size));
  const Dim raised = dims.max(index, low);
  return is_negative == 1 && high == size ? raised : dims.min(raised, high);
}

struct Run {
  Dim first, count;
};

Run slice_axis(const Site& site, Dim size, Dim start, Dim end, Dim step) {
  DimTable& dims = site.dims;
  if (!step.is_fixed() || step == 0) return {};
  if (step.fixed() > 0) {
    const Dim first = start == 0 ? start : clamp_bound(site, start, size, 0, size);
    const Dim last = clamp_bound(site, end, size, 0, size);
    return {first, site.ceil_div(first == 0 ? last : dims.max(dims.sub(last, first), 0), step)};
  }
  // Going backwards, ONNX Runtime takes these ends for the front, and the standard for the back.
  if (end == std::numeric_limits<std::int64_t>::max() ||
      end == std::numeric_limits<std::int32_t>::max()) {
    return {};
  }
  const Dim back = dims.sub(size, 1);
  const Dim first = start == -1 ? back : clamp_bound(site, start, size, 0, back);
  const Dim last =
      end.is_fixed() && end.fixed() <= -endless ? -1 : clamp_bound(site, end, size, -1, back);
  return {first, site.ceil_div(dims.max(dims.sub(first, last), 0), dims.sub(0, step))};
}

void infer_slice(Site& site) {
  const DimList input = site.shape(0);
  const std::optional<Sizes> starts = site.items(1);
  const std::optional<Sizes> ends = site.items(2);
  if (!input || !starts || !ends) return keep_rank(site);
  const std::size_t count = starts->size();
  const auto axes = front_axes(site.has(3) ? site.numbers(3) : first_axes(count), input.size());
  const std::optional<Sizes> steps = site.has(4) ? site.items(4) : Sizes(count, 1);
  if (!axes || !steps || axes->size() != count || ends->size() != count || steps->size() != count) {
    return keep_rank(site);
  }
  Sizes sizes = sizes_of(input);
  Sizes firsts;
  for (std::size_t i = 0; i < count; ++i) {
    Dim& size = sizes[(*axes)[i]];
    const Run run = slice_axis(site, size, (*starts)[i], (*ends)[i], (*steps)[i]);
    size = run.count;
    firsts.push_back(run.first);
  }
  site.set(0, site.dtype(0), sizes);
  if (!site.type(0).elements) return;
  site.follow([&](Numbers index) {
    for (std::size_t i = 0; i < count; ++i) {
      std::int64_t& position = index[(*axes)[i]];
      const Dim source = site.dims.add(firsts[i], site.dims.mul(position, (*steps)[i]));
      if (!source.is_fixed()) return Dim();
      position = source.fixed();
    }
    return element_at(site.type(0), index);
  });
}

void infer_concat(Site& site) {
  const std::int64_t given_axis = site.integer("axis", 1);
  DType dtype = DType::unknown;
  Sizes sizes;
  Dim total = 0;
  for (std::size_t i = 0; i < site.operand_count(); ++i) {
    if (dtype == DType::unknown) dtype = site.dtype(i);
    const DimList shape = site.shape(i);
    total = site.dims.add(total, site.size(i, given_axis));
    // Runtimes let an operand without elements differ in its other sizes.
    const bool is_empty = std::find(shape.begin(), shape.end(), 0) != shape.end();
    if (sizes.empty()) sizes.resize(shape.size());
    if (shape && shape.size() != sizes.size()) return site.set(0, dtype);
    for (std::size_t j = 0; j < shape.size(); ++j) {
      if (sizes[j].is_unknown() || (shape[j].is_fixed() && !is_empty)) sizes[j] = shape[j];
    }
  }
  const std::optional<std::size_t> axis = front_axis(given_axis, sizes.size());
  if (!axis) return site.set(0, dtype);
  sizes[*axis] = total;
  site.set(0, dtype, sizes);
  site.follow([&](Numbers index) {
    for (std::size_t i = 0; i < site.operand_count(); ++i) {
      const Dim length = site.size(i, given_axis);
      if (!length.is_fixed() || length.fixed() < 0) break;
      if (index[*axis] < length.fixed()) return element_at(site.type(i), index);
      index[*axis] -= length.fixed();
    }
    return Dim();
  });
}

Sizes split_lengths(const Site& site, Dim whole) {
  const std::size_t count = site.result_count();
  if (site.has(1)) {
    const std::optional<Sizes> given = site.items(1);
    return given && given->size() == count ? *given : Sizes(count);
  }
  const auto parts = static_cast<std::int64_t>(count);
  if (site.integer("num_outputs", 0) == 0) return Sizes(count, site.dims.floor_div(whole, parts));
  Sizes lengths(count, site.ceil_div(whole, parts));
  if (count > 0) lengths.back() = site.dims.sub(whole, site.dims.mul(lengths.front(), parts - 1));
  return lengths;
}

void infer_split(Site& site) {
  const std::int64_t given_axis = site.integer("axis", 0);
  const Sizes lengths = split_lengths(site, site.size(0, given_axis));
  const std::optional<std::size_t> axis = site.axis(0);
  Dim offset = 0;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    site.set(i, site.dtype(0), site.resized(site.shape(0), given_axis, lengths[i]));
    if (!axis || !site.type(0).elements) continue;
    site.follow(
        [&](Numbers index) {
          const Dim source = site.dims.add(offset, index[*axis]);
          index[*axis] = source.fixed();
          return source.is_fixed() ? element_at(site.type(0), index) : Dim();
        },
        i);
    offset = site.dims.add(offset, lengths[i]);
  }
}

void infer_pad(Site& site) {
  const DimList input = site.shape(0);
  const auto axes =
      front_axes(site.has(3) ? site.numbers(3) : first_axes(input.size()), input.size());
  if (!input || !axes) return keep_rank(site);
  const std::size_t count = axes->size();
  const Sizes pads = site.items(1).value_or(Sizes(2 * count));
  if (pads.size() != 2 * count) return keep_rank(site);
  Sizes sizes = sizes_of(input);
  for (std::size_t i = 0; i < count; ++i) {
    Dim& size = sizes[(*axes)[i]];
    size = site.dims.add(size, site.dims.add(pads[i], pads[count + i]));
  }
  site.set(0, site.dtype(0), sizes);
}

void infer_center_crop_pad(Site& site) {
  const DimList input = site.shape(0);
  const std::span<const std::int64_t> given = site.integers("axes");
  const auto axes = front_axes(
      given.empty() ? first_axes(input.size()) : Numbers(given.begin(), given.end()), input.size());
  const std::optional<Sizes> target = site.items(1);
  if (!input || !axes || !target || target->size() != axes->size()) return keep_rank(site);
  Sizes sizes = sizes_of(input);
  for (std::size_t i = 0; i < axes->size(); ++i) sizes[(*axes)[i]] = (*target)[i];
  site.set(0, site.dtype(0), sizes);
}

/// An unknown number of slices along the `axis` attribute, or of elements without it.
DimList selection_shape(const Site& site) {
  const auto* axis = site.attribute<std::int64_t>("axis");
  return axis != nullptr ? site.resized(site.shape(0), *axis, Dim()) : site.list(Sizes(1));
}

void infer_unique(Site& site) {
  site.set(0, site.dtype(0), selection_shape(site));
  for (std::size_t i = 1; i < 4; ++i) site.set(i, DType::i64, Sizes(1));
}

void infer_non_zero(Site& site) {
  // Runtimes disagree on the rank that a scalar reports.
  const auto rank = static_cast<std::int64_t>(site.shape(0).size());
  site.set(0, DType::i64, Sizes{rank > 0 ? rank : Dim(), Dim()});
}

constexpr ShapeRule rules[] = {
    {"Gather", infer_gather},
    {"GatherElements", [](Site& site) { site.set(0, site.dtype(0), site.shape(1)); }},
    {"GatherND", infer_gather_nd},
    {"Scatter ScatterElements ScatterND TensorScatter", infer_like_input},
    {"Slice", infer_slice},
    {"Concat", infer_concat},
    {"Split", infer_split},
    {"Pad", infer_pad},
    {"CenterCropPad", infer_center_crop_pad},
    {"Compress", [](Site& site) { site.set(0, site.dtype(0), selection_shape(site)); }},
    {"Unique", infer_unique},
    {"NonZero", infer_non_zero},
    {"NonMaxSuppression",
     [](Site& site) {
       site.set(0, DType::i64, Sizes{Dim(), 3});
     }},
    {"StringNormalizer", keep_rank},
};

}  // namespace

std::span<const ShapeRule> indexing_rules() { return rules; }

}  // namespace graft::onnx
