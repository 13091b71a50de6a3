// What changed in ONNX's operators since opset 7, beyond attributes that became inputs.
#include <algorithm>
#include <limits>

#include "onnx/opset/conversion.hpp"

namespace graft::onnx {
namespace {

using Int = std::int64_t;
using Text = std::string_view;
using Ints = std::span<const std::int64_t>;

// Before opset 14, more outputs than one meant training.
bool is_training(const Conversion& c) {
  for (std::uint32_t i = 1; i < c.result_count; ++i) {
    if (!c.graph[c.graph.result(c.node, i)].omitted) return true;
  }
  return false;
}

// With `spatial` at 0, there were statistics for each element of an example.
void batch_norm_without_spatial(Conversion& c) {
  const bool is_by_channel = c.attribute_or<Int>("spatial", 1) != 0 || c.rank(c.input(0)) == 2;
  c.drop("spatial");
  if (is_by_channel) return;
  if (is_training(c)) throw Inconvertible{"it trains with spatial=0"};
  const ValueId epsilon = c.scalar_like(c.attribute_or("epsilon", 1e-5), c.input(0));
  const ValueId deviation = c.emit("Sqrt", {c.emit("Add", {c.input(4), epsilon})});
  const ValueId centered = c.emit("Sub", {c.input(0), c.input(3)});
  const ValueId scaled = c.emit("Mul", {centered, c.emit("Div", {c.input(1), deviation})});
  c.results = std::vector{c.emit("Add", {scaled, c.input(2)})};
}

void batch_norm_training_mode(Conversion& c) {
  if (c.is_used(3) || c.is_used(4)) {
    throw Inconvertible{"its saved mean or variance is used, and opset 14 has neither"};
  }
  const bool trains = is_training(c);
  c.result_count = trains ? 3 : 1;
  if (trains) c.set("training_mode", Int{1});
}

// The default bounds were those of f32.
void clip_bounds(Conversion& c) {
  if (c.graph.type(c.input(0)).dtype != DType::f64) return;
  constexpr double largest = std::numeric_limits<float>::max();
  if (c.attribute<double>("min") == nullptr) c.set("min", -largest);
  if (c.attribute<double>("max") == nullptr) c.set("max", largest);
}

void dft_axis(Conversion& c) { c.set("axis", c.attribute_or<Int>("axis", 1)); }

// The mask had the type of the data.
void dropout_mask(Conversion& c) {
  if (!c.is_used(1)) return;
  const DType type = c.graph.type(c.input(0)).dtype;
  if (type == DType::unknown) throw Inconvertible{"the element type of its mask is unknown"};
  c.results = c.emit_self();
  (*c.results)[1] = c.emit("Cast", {(*c.results)[1]}, {{"to", static_cast<Int>(type)}});
}

void erf_of_floats(Conversion& c) {
  if (category(c.graph.type(c.input(0)).dtype) == Category::integer) {
    throw Inconvertible{"from opset 13 it takes no integers"};
  }
}

void grid_sample_modes(Conversion& c) {
  const Text mode = c.attribute_or<Text>("mode", "");
  if (mode == "bilinear" || mode == "bicubic") c.set("mode", mode.substr(2));
}

// Scale and bias went by group, and now go by channel.
void group_norm_by_channel(Conversion& c) {
  const Int groups = c.attribute_or<Int>("num_groups", 0);
  if (groups <= 0) throw Inconvertible{"it has no groups"};
  const ValueType type = c.graph.type(c.input(0));
  ValueId repeats = ValueId::none;
  if (type.shape.size() > 1 && type.shape[1].is_fixed()) {
    repeats = c.integers({type.shape[1].fixed() / groups});
  } else {
    const ValueId channels = c.emit("Shape", {c.input(0)}, {{"start", Int{1}}, {"end", Int{2}}});
    repeats = c.emit("Div", {channels, c.integers({groups})});
  }
  for (const std::size_t position : {1, 2}) {
    const ValueId column = c.emit("Reshape", {c.input(position), c.integers({-1, 1})});
    c.set_input(position,
                c.emit("Reshape", {c.emit("Expand", {column, repeats}), c.integers({-1})}));
  }
  if (type.dtype == DType::f64) c.set("stash_type", static_cast<Int>(DType::f64));
}

void upsample_to_resize(Conversion& c) { c.op = "Resize"; }

// Resize-10 had asymmetric coordinates. Its nearest neighbour was the one above on an axis that
// shrinks, and the one below on an axis that grows.
void resize_coordinates(Conversion& c) {
  constexpr int optional_roi_opset = 13;
  const ValueId scales = c.input(1);
  bool shrinks = c.graph.op_name(c.graph[c.node].op).name != "Upsample", grows = true;
  const Tensor* known = scales != ValueId::none ? c.graph.constant(scales) : nullptr;
  if (known != nullptr && known->dtype() == DType::f32) {
    shrinks = grows = false;
    for (Int i = 0; i < known->size(); ++i) {
      shrinks |= known->real(i) < 1;
      grows |= known->real(i) > 1;
    }
  }
  c.inputs = {c.input(0), c.change.to < optional_roi_opset ? c.reals({}) : ValueId::none, scales};
  c.set("coordinate_transformation_mode", Text("asymmetric"));
  if (c.attribute_or<Text>("mode", "nearest") != "nearest") return;
  c.set("nearest_mode", Text(shrinks ? "ceil" : "floor"));
  if (!shrinks || !grows) return;
  const ValueId one = c.reals(std::array{1.0});
  c.set_input(2, c.emit("Min", {scales, one}));
  c.set_input(0, c.emit_self().front());
  c.set_input(2, c.emit("Max", {scales, one}));
  c.set("nearest_mode", Text("floor"));
}

void resize_optional_scales(Conversion& c) {
  if (c.attribute_or<Text>("coordinate_transformation_mode", "") == "tf_half_pixel_for_nn") {
    throw Inconvertible{"opset 13 has no mode tf_half_pixel_for_nn"};
  }
  // An empty tensor stood for absence.
  const Tensor* sizes = c.input(3) != ValueId::none ? c.graph.constant(c.input(3)) : nullptr;
  if (sizes != nullptr && sizes->size() == 0) {
    c.set_input(3, ValueId::none);
  } else if (c.input(3) != ValueId::none) {
    c.set_input(2, ValueId::none);
  }
}

void roi_align_coordinates(Conversion& c) {
  c.set("coordinate_transformation_mode", Text("output_half_pixel"));
}

// From opset 13, ONNX's checker rejects a node that leaves its axes at their default.
void explicit_variance_axes(Conversion& c) {
  static constexpr std::int64_t all_but_channels[] = {0, 2, 3};
  if (c.attribute<Ints>("axes") == nullptr) c.set("axes", Ints(all_but_channels));
}

// Scan-8 ran once for each item along axis 0. An outer Scan does that now.
void scan_over_batch(Conversion& c) {
  if (c.input(0) != ValueId::none) throw Inconvertible{"opset 9 has no sequence lengths"};
  if (c.inputs.size() < 2) throw Inconvertible{"it scans nothing"};
  const std::vector<ValueId> batched(c.inputs.begin() + 1, c.inputs.end());
  if (const Ints* directions = c.attribute<Ints>("directions")) {
    c.set("scan_input_directions", Ints(*directions));
    c.drop("directions");
  }
  const RegionId home = c.region;
  c.region = c.graph.add_region(home);
  c.inputs.clear();
  for (const ValueId value : batched) {
    if (value == ValueId::none) throw Inconvertible{"it lacks an input"};
    const ValueType item{ValueType::Kind::tensor, c.graph.type(value).dtype};
    c.inputs.push_back(c.graph.add_input(c.region, item));
  }
  const OpId scan = c.graph[c.node].op;
  const NodeId inner =
      c.graph.add_node(c.region, scan, c.inputs, c.result_count, c.attributes, Life::draft);
  std::vector<ValueId> outputs;
  for (std::uint32_t i = 0; i < c.result_count; ++i) outputs.push_back(c.graph.result(inner, i));
  c.graph.set_outputs(c.region, outputs, Life::draft);
  c.attributes = {{"body", c.region}, {"num_scan_inputs", static_cast<Int>(batched.size())}};
  c.inputs = batched;
  c.region = home;
}

void scatter_elements(Conversion& c) { c.op = "ScatterElements"; }

// These worked on all the axes from `axis` on as one.
void softmax_on_one_axis(Conversion& c) {
  constexpr int allow_zero_opset = 14;
  const ValueId data = c.input(0);
  const Int axis = c.attribute_or<Int>("axis", 1);
  const DimList shape = c.graph.type(data).shape;
  const auto rank = static_cast<Int>(shape.size());
  const Int first = axis < 0 ? axis + rank : axis;
  if (axis == -1 || (first >= 0 && first < rank &&
                     std::all_of(shape.begin() + first + 1, shape.end(),
                                 [](Dim size) { return size == Dim(1); }))) {
    return c.set("axis", axis);
  }
  const ValueId sizes = c.emit("Shape", {data});
  c.inputs = {c.emit("Flatten", {data}, {{"axis", axis}})};
  c.set("axis", Int{-1});
  const ValueId rows = c.emit_self().front();
  c.results = std::vector{c.change.to >= allow_zero_opset
                              ? c.emit("Reshape", {rows, sizes}, {{"allowzero", Int{1}}})
                              : c.emit("Reshape", {rows, sizes})};
}

void split_count(Conversion& c) {
  if (c.input(1) == ValueId::none) c.set("num_outputs", Int{c.result_count});
}

// As an input, the number stands in a list.
void top_k_count(Conversion& c) {
  if (const Int* count = c.attribute<Int>("k")) c.set("k", c.graph.keep(Ints(count, 1)));
}

// The texts of ConvTranspose-11 and OneHot-11 differ from the older ones, but only to say what
// runtimes do for both. So they have no step.
constexpr ConversionStep steps[] = {
    {"BatchNormalization", 9, batch_norm_without_spatial},
    {"BatchNormalization", 14, batch_norm_training_mode},
    {"Clip", 11, clip_bounds, true},
    {"DFT", 20, dft_axis, true},
    {"Dropout", 10, dropout_mask},
    {"Erf", 13, erf_of_floats},
    {"GridSample", 20, grid_sample_modes},
    {"GroupNormalization", 21, group_norm_by_channel},
    {"Hardmax", 13, softmax_on_one_axis},
    {"LogSoftmax", 13, softmax_on_one_axis},
    {"MeanVarianceNormalization", 13, explicit_variance_axes},
    {"Upsample", 10, upsample_to_resize},
    {"Resize", 11, resize_coordinates},
    {"Resize", 13, resize_optional_scales},
    {"RoiAlign", 16, roi_align_coordinates},
    {"Scan", 9, scan_over_batch},
    {"Scatter", 11, scatter_elements},
    {"Softmax", 13, softmax_on_one_axis},
    {"Split", 18, split_count},
    {"TopK", 10, top_k_count, true},
};

}  // namespace

std::span<const ConversionStep> conversion_steps() { return steps; }

}  // namespace graft::onnx
