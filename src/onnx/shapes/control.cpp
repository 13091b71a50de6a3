// Control flow, sequences and optionals.
#include "onnx/shapes/shapes.hpp"
#include "onnx/shapes/site.hpp"

namespace graft::onnx {
namespace {

using Kind = ValueType::Kind;

std::span<const ValueId> body_outputs(const Site& site, std::string_view name) {
  const auto* body = site.attribute<RegionId>(name);
  return body != nullptr ? site.graph.outputs(*body) : std::span<const ValueId>();
}

ValueType body_output(const Site& site, std::string_view name, std::size_t position) {
  const std::span<const ValueId> outputs = body_outputs(site, name);
  if (position >= outputs.size() || outputs[position] == ValueId::none) return {};
  return site.graph.type(outputs[position]);
}

ValueType without_sizes(const ValueType& type) { return {.kind = type.kind, .dtype = type.dtype}; }

/// A symbol in a body may stand for another number on each run.
Sizes steady_sizes(DimList shape) {
  Sizes sizes;
  for (const Dim size : shape) sizes.push_back(size.is_fixed() ? size : Dim());
  return sizes;
}

/// What `count` runs that each give an `item` make, stacked along a new axis.
ValueType stacked(const Site& site, const ValueType& item, std::int64_t axis, Dim count) {
  Sizes sizes = steady_sizes(item.shape);
  const std::optional<std::size_t> place = front_axis(axis, sizes.size() + 1);
  if (!item.shape || !place) return tensor_type(item.dtype);
  sizes.insert(sizes.begin() + static_cast<std::ptrdiff_t>(*place), count);
  return tensor_type(item.dtype, site.list(sizes));
}

void infer_if(Site& site) {
  const Dim condition = site.item(0);
  for (std::size_t i = 0; i < site.result_count(); ++i) {
    const ValueType yes = body_output(site, "then_branch", i);
    const ValueType no = body_output(site, "else_branch", i);
    site.set(i, !condition.is_fixed() ? site.either(yes, no) : condition == 0 ? no : yes);
  }
}

void infer_loop(Site& site) {
  const std::size_t carried = std::max<std::size_t>(site.operand_count(), 2) - 2;
  const bool starts =
      (!site.has(0) || site.is_at_least(site.item(0), 1)) && (!site.has(1) || site.item(1) == 1);
  const DimList goes_on = body_output(site, "body", 0).elements;
  const Dim trips = goes_on.size() == 1 && goes_on[0] == 1 ? site.item(0) : Dim();
  for (std::size_t i = 0; i < site.result_count(); ++i) {
    const ValueType last = body_output(site, "body", i + 1);
    if (i < carried) {
      site.set(i, site.either(site.type(i + 2), last));
    } else {
      // Without a single run, the shape is the runtime's choice.
      site.set(i, starts ? stacked(site, last, 0, trips) : tensor_type(last.dtype));
    }
  }
}

std::size_t scan_states(const Site& site) {
  const auto scanned = static_cast<std::size_t>(site.integer("num_scan_inputs", 0));
  return site.operand_count() - std::min(scanned, site.operand_count());
}

std::int64_t scan_axis(const Site& site, std::string_view name, std::size_t position) {
  const std::span<const std::int64_t> axes = site.integers(name);
  return position < axes.size() ? axes[position] : 0;
}

/// Scan had a batch axis and another first operand in opset 8.
bool is_batched_scan(const Site& site) { return site.call.version < 9; }

void infer_scan(Site& site) {
  const std::size_t states = scan_states(site);
  const Dim steps = site.size(states, scan_axis(site, "scan_input_axes", 0));
  for (std::size_t i = 0; i < site.result_count(); ++i) {
    const ValueType last = body_output(site, "body", i);
    if (is_batched_scan(site)) {
      site.set(i, last.dtype);
    } else if (i < states) {
      site.set_like(i, i);  // unlike Loop, Scan requires that a state keeps its shape
    } else {
      site.set(i, stacked(site, last, scan_axis(site, "scan_output_axes", i - states), steps));
    }
  }
}

ValueType scan_input(const Site& site, std::size_t position) {
  if (is_batched_scan(site)) return {};
  const std::size_t states = scan_states(site);
  if (position < states) return tensor_type(site.dtype(position), site.shape(position));
  Sizes sizes = sizes_of(site.shape(position));
  const auto axis = front_axis(scan_axis(site, "scan_input_axes", position - states), sizes.size());
  if (!axis) return tensor_type(site.dtype(position));
  sizes.erase(sizes.begin() + static_cast<std::ptrdiff_t>(*axis));
  return tensor_type(site.dtype(position), site.list(sizes));
}

ValueType sequence_of(const Site& site, const ValueType& item, Dim length) {
  return {Kind::sequence, item.dtype, item.shape,
          length.is_unknown() ? DimList() : site.list({length})};
}

ValueType item_of(const ValueType& sequence) { return tensor_type(sequence.dtype, sequence.shape); }

Dim length_of(const ValueType& sequence) {
  return sequence.kind == Kind::sequence ? size_at(sequence.elements, 0) : Dim();
}

void infer_sequence_construct(Site& site) {
  ValueType item = site.type(0);
  for (std::size_t i = 1; i < site.operand_count(); ++i) item = site.either(item, site.type(i));
  site.set(0, sequence_of(site, item, static_cast<std::int64_t>(site.operand_count())));
}

void infer_sequence_insert(Site& site) {
  const Dim length = length_of(site.type(0));
  const ValueType item =
      length == 0 ? site.type(1) : site.either(item_of(site.type(0)), site.type(1));
  site.set(0, sequence_of(site, item, site.dims.add(length, 1)));
}

void infer_split_to_sequence(Site& site) {
  const std::int64_t axis = site.integer("axis", 0);
  const Dim whole = site.size(0, axis);
  Dim length;
  Dim chunk;
  if (!site.has(1)) {
    length = whole;
    chunk = 1;
  } else if (site.shape(1) && site.shape(1).empty()) {
    length = site.ceil_div(whole, site.item(1));
    if (site.dims.mod(whole, site.item(1)) == 0) chunk = site.item(1);
  } else if (site.shape(1)) {
    length = site.size(1, 0);
    const Sizes chunks = site.items(1).value_or(Sizes());
    if (!chunks.empty() && std::equal(chunks.begin() + 1, chunks.end(), chunks.begin()))
      chunk = chunks[0];
  }
  DimList shape = site.resized(site.shape(0), axis, chunk);
  const std::optional<std::size_t> place = site.axis(0);
  if (site.integer("keepdims", 1) == 0 && place && (!site.has(1) || site.shape(1).empty())) {
    // The standard ignores keepdims beside a chunk size, and ONNX Runtime does not.
    Sizes sizes = sizes_of(shape);
    sizes.erase(sizes.begin() + static_cast<std::ptrdiff_t>(*place));
    shape = site.has(1) ? DimList() : site.list(sizes);
  }
  site.set(0, sequence_of(site, tensor_type(site.dtype(0), shape), length));
}

void infer_concat_from_sequence(Site& site) {
  const std::int64_t axis = site.integer("axis", 0);
  const Dim length = length_of(site.type(0));
  if (site.integer("new_axis", 0) == 0) {
    return site.set(0, site.dtype(0),
                    site.resized(site.shape(0), axis, site.dims.mul(site.size(0, axis), length)));
  }
  Sizes sizes = sizes_of(site.shape(0));
  const std::optional<std::size_t> place = front_axis(axis, sizes.size() + 1);
  if (!site.shape(0) || !place) return site.set(0, site.dtype(0));
  sizes.insert(sizes.begin() + static_cast<std::ptrdiff_t>(*place), length);
  site.set(0, site.dtype(0), sizes);
}

void infer_sequence_map(Site& site) {
  for (std::size_t i = 0; i < site.result_count(); ++i) {
    ValueType item = body_output(site, "body", i);
    if (item.shape) item.shape = site.list(steady_sizes(item.shape));
    site.set(i, sequence_of(site, item, length_of(site.type(0))));
  }
}

constexpr ShapeRule rules[] = {
    {"If", infer_if},
    {"Loop", infer_loop},
    {"Scan", infer_scan},
    {"SequenceConstruct", infer_sequence_construct},
    {"SequenceEmpty",
     [](Site& site) {
       site.set(0, sequence_of(site, tensor_type(site.dtype_attribute("dtype", DType::f32)), 0));
     }},
    {"SequenceInsert", infer_sequence_insert},
    {"SequenceErase",
     [](Site& site) {
       site.set(0, sequence_of(site, site.type(0), site.dims.sub(length_of(site.type(0)), 1)));
     }},
    {"SequenceAt", infer_like_input},
    {"SequenceLength",
     [](Site& site) {
       site.set_scalar(0, DType::i64);
       site.follow([&](const Numbers&) { return length_of(site.type(0)); });
     }},
    {"SplitToSequence", infer_split_to_sequence},
    {"ConcatFromSequence", infer_concat_from_sequence},
    {"SequenceMap", infer_sequence_map},
    {"Optional", [](Site& site) { site.set(0, ValueType{.kind = Kind::other}); }},
    {"OptionalHasElement", [](Site& site) { site.set_scalar(0, DType::boolean); }},
    {"OptionalGetElement",
     [](Site& site) {
       if (site.type(0).kind != Kind::other) site.set(0, site.type(0));
     }},
};

}  // namespace

ValueType body_input_type(const Graph& graph, const Call& call, std::size_t position) {
  const Site site(graph, call, {});
  const auto [domain, name] = graph.op_name(call.op);
  if (!domain.empty()) return {};
  if (name == "Scan") return scan_input(site, position);
  if (name == "SequenceMap") return item_of(site.type(position));
  if (name != "Loop") return {};
  if (position < 2) return tensor_type(position == 0 ? DType::i64 : DType::boolean);
  // A carried value may change its shape, even its rank, from one run to the next.
  return without_sizes(site.type(position));
}

std::span<const ShapeRule> control_rules() { return rules; }

}  // namespace graft::onnx
