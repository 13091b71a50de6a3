// Operators that cut, join and pad.
#include <algorithm>
#include <limits>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

// No size is this large, so a bound beyond it means the end of the axis.
constexpr int64_t endless = int64_t{1} << 62;

// The axes in operand 3, counted from the front; without it, the first `count`.
std::optional<Ints> listed_axes(const Inference& call, size_t count) {
  return call.places(call.has(3) ? call.numbers(3) : first_axes(count), call.shape(0));
}

// A bound of a Slice as an index from `low` to `high`.
Dim clamp_bound(const Inference& call, Dim bound, Dim size, Dim low, Dim high) {
  DimTable& dims = call.dims;
  if (bound.is_fixed() && bound.fixed() >= endless) return high;
  if (bound.is_fixed() && bound.fixed() <= -endless) return dims.min(low, high);
  if (bound == size) return high;
  const Dim is_negative = dims.min(dims.max(dims.sub(0, bound), 0), 1);
  const Dim index = dims.add(bound, dims.mul(is_negative, size));
  const Dim raised = dims.max(index, low);
  return is_negative == 1 && high == size ? raised : dims.min(raised, high);
}

// What a Slice takes along one axis.
struct Run {
  Dim first, count, step;
};
using Runs = boost::container::small_vector<Run, 8>;

Run slice_axis(const Inference& call, Dim size, Dim start, Dim end, Dim step) {
  DimTable& dims = call.dims;
  if (step == 0) call.reject("a step is 0");
  if (!step.is_fixed() || step == 0) return {};
  step = std::clamp(step.fixed(), -endless, endless);
  if (step.fixed() > 0) {
    const Dim first = start == 0 ? start : clamp_bound(call, start, size, 0, size);
    const Dim last = clamp_bound(call, end, size, 0, size);
    return {first, call.ceil_div(first == 0 ? last : dims.max(dims.sub(last, first), 0), step),
            step};
  }
  // Going backwards, ONNX Runtime takes these ends for the front, and the standard for the back.
  if (end == std::numeric_limits<int64_t>::max() ||
      end == std::numeric_limits<std::int32_t>::max()) {
    return {};
  }
  const Dim back = dims.sub(size, 1);
  const Dim first = start == -1 ? back : clamp_bound(call, start, size, 0, back);
  const Dim last =
      end.is_fixed() && end.fixed() <= -endless ? -1 : clamp_bound(call, end, size, -1, back);
  return {first, call.ceil_div(dims.max(dims.sub(first, last), 0), dims.sub(0, step)), step};
}

// One for each axis of the input.
std::optional<Runs> slice_runs(const Inference& call) {
  const std::optional<Sizes> starts = call.items(1), ends = call.items(2);
  if (!starts || !ends) return {};
  const size_t count = starts->size();
  const std::optional<Ints> axes = listed_axes(call, count);
  const std::optional<Sizes> steps = call.has(4) ? call.items(4) : Sizes(count, 1);
  if (!axes || !steps) return {};
  if (axes->size() != count || ends->size() != count || steps->size() != count) {
    call.reject("its starts, ends, axes and steps differ in length");
    return {};
  }
  Runs runs;
  for (const Dim size : call.shape(0)) runs.push_back({0, size, 1});
  for (size_t i = 0; i < count; ++i) {
    Run& run = runs[(*axes)[i]];
    run = slice_axis(call, run.count, (*starts)[i], (*ends)[i], (*steps)[i]);
  }
  return runs;
}

void infer_slice(Inference& call) {
  const std::optional<Runs> runs = slice_runs(call);
  if (!runs) return call.keep_rank();
  Sizes sizes;
  for (const Run& run : *runs) sizes.push_back(run.count);
  call.set(0, call.dtype(0), sizes);
  if (!call.type(0).elements) return;
  call.follow([&](Ints index) {
    for (size_t i = 0; i < index.size(); ++i) {
      const Dim source = call.dims.add((*runs)[i].first, call.dims.mul(index[i], (*runs)[i].step));
      if (!source.is_fixed()) return Dim();
      index[i] = source.fixed();
    }
    return element_at(call.type(0), index);
  });
}

Tensor slice(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const Ints shape = call.result_shape();
  const Runs runs = slice_runs(call.inference()).value_or(Runs());
  Ints strides = strides_of(x.shape());
  int64_t offset = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    offset += fixed(runs[i].first) * strides[i];
    if (shape[i] > 1) strides[i] *= fixed(runs[i].step);
  }
  return strided(x, shape, strides, offset);
}

// The attribute may be left out before opset 4.
int64_t concat_axis(const CallView& call) { return call.integer("axis", 1); }

// The size that the operands of a Concat share along another axis. Runtimes let an operand without
// elements differ there, so one that may have no length has a say only if all agree.
Dim shared_size(const Inference& call, int64_t axis) {
  Dim certain, possible;
  bool has_certain = false, has_possible = false;
  for (size_t i = 0; i < call.operand_count(); ++i) {
    const DimList shape = call.shape(i);
    if (std::find(shape.begin(), shape.end(), 0) != shape.end()) continue;
    const Dim size = size_at(shape, axis);
    if (call.is_at_least(size_at(shape, concat_axis(call)), 1)) {
      call.expect_same(certain, size, "the sizes {} and {} differ on an axis that is not joined");
      if (!has_certain || (size.is_fixed() && !certain.is_fixed())) certain = size;
      has_certain = true;
    } else {
      possible = !has_possible || possible == size ? size : Dim();
      has_possible = true;
    }
  }
  return has_certain ? certain : has_possible ? possible : call.size(0, axis);
}

void infer_concat(Inference& call) {
  const int64_t given_axis = concat_axis(call);
  DType dtype = DType::unknown;
  DimList ranked;
  Dim total = 0;
  for (size_t i = 0; i < call.operand_count(); ++i) {
    if (dtype == DType::unknown) dtype = call.dtype(i);
    if (!ranked) ranked = call.shape(i);
    total = call.dims.add(total, call.size(i, given_axis));
    if (!call.shape(i) || call.shape(i).size() == ranked.size()) continue;
    call.reject("it joins ranks {} and {}", {rank_of(ranked), rank_of(call.shape(i))});
    return call.set(0, dtype);
  }
  const std::optional<size_t> axis = call.place(given_axis, ranked);
  if (!axis) return call.set(0, dtype);
  Sizes sizes;
  for (size_t j = 0; j < ranked.size(); ++j)
    sizes.push_back(j == *axis ? total : shared_size(call, static_cast<int64_t>(j)));
  call.set(0, dtype, sizes);
  call.follow([&](Ints index) {
    for (size_t i = 0; i < call.operand_count(); ++i) {
      const Dim length = call.size(i, given_axis);
      if (!length.is_fixed() || length.fixed() < 0) break;
      if (index[*axis] < length.fixed()) return element_at(call.type(i), index);
      index[*axis] -= length.fixed();
    }
    return Dim();
  });
}

Tensor concat(const Evaluation& call) {
  boost::container::small_vector<Tensor, 8> parts;
  for (size_t i = 0; i < call.operand_count(); ++i) parts.push_back(call.input(i));
  return joined(call, {parts.data(), parts.size()}, concat_axis(call), false);
}

int64_t split_axis(const CallView& call) { return call.integer("axis", 0); }

Sizes split_lengths(const Inference& call, Dim whole) {
  const auto parts = static_cast<int64_t>(call.result_count());
  if (call.has(1) && call.size(1, 0) != 0) {
    call.expect_same(call.size(1, 0), parts, "it has {} lengths for {} outputs");
    const std::optional<Sizes> given = call.items(1);
    return given && std::ssize(*given) == parts ? *given : Sizes(parts);
  }
  if (call.integer("num_outputs", 0) == 0) return Sizes(parts, call.dims.floor_div(whole, parts));
  call.expect_same(call.size_attribute("num_outputs"), parts, "num_outputs is {}, and it has {}");
  Sizes lengths(parts, call.ceil_div(whole, parts));
  if (parts > 0) lengths.back() = call.dims.sub(whole, call.dims.mul(lengths.front(), parts - 1));
  return lengths;
}

void infer_split(Inference& call) {
  const int64_t given_axis = split_axis(call);
  const Dim whole = call.size(0, given_axis);
  const Sizes lengths = split_lengths(call, whole);
  const std::optional<size_t> axis = call.place(given_axis, call.shape(0));
  Dim offset = 0;
  for (size_t i = 0; i < lengths.size(); offset = call.dims.add(offset, lengths[i++])) {
    call.set(i, call.dtype(0), call.resized(call.shape(0), given_axis, lengths[i]));
    if (!axis || !call.type(0).elements) continue;
    const auto element = [&](Ints index) {
      const Dim source = call.dims.add(offset, index[*axis]);
      index[*axis] = source.fixed();
      return source.is_fixed() ? element_at(call.type(0), index) : Dim();
    };
    call.follow(element, i);
  }
  call.expect_same(offset, whole, "its parts add up to {}, and the axis has {}");
}

Tensor split(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = wrapped(split_axis(call), x.rank());
  Ints lengths;
  for (size_t i = 0; i < call.result_count(); ++i) lengths.push_back(call.result_shape(i)[axis]);
  return call.set_results(pieces(x, axis, lengths));
}

void infer_pad(Inference& call) {
  const std::optional<Ints> axes = listed_axes(call, call.shape(0).size());
  if (!axes) return call.keep_rank();
  const size_t count = axes->size();
  const Sizes pads = call.items(1).value_or(Sizes(2 * count));
  if (pads.size() != 2 * count) {
    call.reject("it has {} pads for {} axes", {std::ssize(pads), std::ssize(*axes)});
    return call.keep_rank();
  }
  Sizes sizes = sizes_of(call.shape(0));
  for (size_t i = 0; i < count; ++i) {
    Dim& size = sizes[(*axes)[i]];
    size = call.dims.add(size, call.dims.add(pads[i], pads[count + i]));
  }
  call.set(0, call.dtype(0), sizes);
}

// Where padding reads for a position outside [0, size); -1 for the constant.
int64_t padding_source(std::string_view mode, int64_t position, int64_t size) {
  if (mode == "constant") return -1;
  require(size > 0);
  if (mode == "edge") return position < 0 ? 0 : size - 1;
  if (mode == "wrap") return (position % size + size) % size;
  require(mode == "reflect");
  const int64_t period = std::max<int64_t>(2 * (size - 1), 1);
  const int64_t phase = std::abs(position % period);
  return phase < size ? phase : period - phase;
}

Tensor pad(const Evaluation& call) {
  Tensor result = call.input(0);
  const DType type = result.dtype();
  const Ints pads = call.list(1),
             axes = listed_axes(call.inference(), result.rank()).value_or(Ints());
  call.reserve(type, call.result_shape());
  require(pads.size() == 2 * axes.size() && type != DType::f8e8m0);
  Tensor fill = call.zeros(type, {});
  if (call.has(2)) fill = call.is_before(11) ? converted(call.input(2), type) : call.input(2, type);
  require(fill.size() == 1);
  const std::string_view mode = call.text("mode", "constant");
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t before = pads[i], after = pads[axes.size() + i];
    if (before == 0 && after == 0) continue;
    Ints shape(result.shape());
    const int64_t size = shape[axes[i]];
    require(before >= -size && after >= -size);
    // The spec does not say whether the part that is cut off can still be mirrored or wrapped in.
    require(mode == "constant" || (before <= 0 && after <= 0) || (before >= 0 && after >= 0));
    shape[axes[i]] = plus(plus(size, before), after);
    call.reserve(type, shape);
    Ints positions(shape[axes[i]]);
    for (int64_t at = 0; at < std::ssize(positions); ++at) {
      const int64_t from = at - before;
      positions[at] = from >= 0 && from < size ? from : padding_source(mode, from, size);
    }
    result = taken(call, result, axes[i], positions, fill.data());
  }
  return result;
}

void infer_center_crop_pad(Inference& call) {
  const Shape given = call.integers("axes");
  const auto axes =
      call.places(given.empty() ? first_axes(call.shape(0).size()) : Ints(given), call.shape(0));
  const std::optional<Sizes> target = call.items(1);
  if (!axes || !target || target->size() != axes->size()) return call.keep_rank();
  Sizes sizes = sizes_of(call.shape(0));
  for (size_t i = 0; i < axes->size(); ++i) sizes[(*axes)[i]] = (*target)[i];
  call.set(0, call.dtype(0), sizes);
}

constexpr Implementation table[] = {
    {"Slice", infer_slice, slice},
    {"Concat", infer_concat, concat},
    {"Split", infer_split, split, 2},
    {"Pad", infer_pad, pad, 2},
    {"CenterCropPad", infer_center_crop_pad},
};

}  // namespace

constexpr Table slice_ops = table;

}  // namespace graft::onnx::ops
