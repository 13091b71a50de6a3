// Operators that run a body.
#include <algorithm>
#include <vector>

#include "onnx/ops/family.hpp"
#include "onnx/ops/ops.hpp"
#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

using Tensors = std::vector<Tensor>;

Tensors run_body(const Evaluation& call, std::string_view name, const Tensors& inputs,
                 size_t output_count) {
  // Even an empty body has a price, so that an endless loop is given up soon.
  constexpr int64_t steps_to_enter = 5000;
  call.spend(steps_to_enter);
  std::optional<Tensors> outputs = call.computation().run(call.get<RegionId>(name), inputs);
  if (!outputs || outputs->size() != output_count) decline();
  return std::move(*outputs);
}

bool holds(const Tensor& condition) {
  require(condition.dtype() == DType::boolean && condition.size() == 1);
  return condition.integer(0) != 0;
}

// The outputs that each pass through a body adds to.
class Collected {
 public:
  Collected(const Evaluation& call, size_t count) : call_(call), columns_(count) {}

  // Takes its outputs off the end of a pass's.
  void take_from(Tensors& outputs) {
    for (size_t i = columns_.size(); i-- > 0; outputs.pop_back()) {
      require(!outputs.back().is_sequence());
      call_.reserve(bytes_ += outputs.back().byte_size());
      columns_[i].push_back(std::move(outputs.back()));
    }
  }
  std::vector<Tensors>& columns() { return columns_; }

 private:
  const Evaluation& call_;
  std::vector<Tensors> columns_;
  size_t bytes_ = 0;
};

// A symbol in a body may stand for another number on each run.
DimList steady_shape(const Inference& call, const ValueType& item) {
  Sizes sizes;
  for (const Dim size : item.shape) sizes.push_back(size.is_fixed() ? size : Dim());
  return item.shape ? call.list(sizes) : DimList();
}

// What `count` runs that each give an `item` make, stacked along a new axis.
ValueType stacked(const Inference& call, const ValueType& item, int64_t axis, Dim count) {
  return tensor_type(item.dtype, call.inserted(steady_shape(call, item), axis, count));
}

void infer_if(Inference& call) {
  const Dim condition = call.item(0);
  for (size_t i = 0; i < call.result_count(); ++i) {
    const ValueType yes = call.body_output("then_branch", i);
    const ValueType no = call.body_output("else_branch", i);
    call.set(i, !condition.is_fixed() ? call.either(yes, no) : condition == 0 ? no : yes);
  }
}

Tensor branch(const Evaluation& call) {
  const std::string_view name = holds(call.input(0)) ? "then_branch" : "else_branch";
  return call.set_results(run_body(call, name, {}, call.result_count()));
}

void infer_loop(Inference& call) {
  const size_t carried = std::max<size_t>(call.operand_count(), 2) - 2;
  const bool starts =
      (!call.has(0) || call.is_at_least(call.item(0), 1)) && (!call.has(1) || call.item(1) == 1);
  const DimList goes_on = call.body_output("body", 0).elements;
  const Dim trips = goes_on.size() == 1 && goes_on[0] == 1 ? call.item(0) : Dim();
  for (size_t i = 0; i < call.result_count(); ++i) {
    const ValueType last = call.body_output("body", i + 1);
    if (i < carried) {
      call.set(i, call.either(call.type(i + 2), last));
    } else {
      // Without a single run, the shape is the runtime's choice.
      call.set(i, starts ? stacked(call, last, 0, trips) : tensor_type(last.dtype));
    }
  }
}

Tensor loop(const Evaluation& call) {
  const bool is_counted = call.has(0), is_conditional = call.has(1);
  const int64_t trips = is_counted ? call.scalar(0) : 0;
  // What a body takes: the trip's number, the condition, then the carried values.
  Tensors state{Tensor(), is_conditional ? call.input(1) : scalar_of(DType::boolean, 1)};
  for (size_t i = 2; i < call.operand_count(); ++i) state.push_back(call.value(i));
  require((is_counted || is_conditional) && call.result_count() >= state.size() - 2);
  Collected collected(call, call.result_count() - (state.size() - 2));
  for (int64_t trip = 0; !is_counted || trip < trips; ++trip) {
    if (!holds(state[1])) {
      // Without a condition input the spec ignores the body's, and ONNX Runtime obeys it.
      require(is_conditional);
      break;
    }
    state[0] = scalar_of(DType::i64, static_cast<double>(trip));
    Tensors outputs = run_body(call, "body", state, 1 + call.result_count());
    collected.take_from(outputs);
    std::move(outputs.begin(), outputs.end(), state.begin() + 1);
  }
  state.erase(state.begin(), state.begin() + 2);
  for (const Tensors& column : collected.columns()) state.push_back(joined(call, column, 0, true));
  return call.set_results(state);
}

size_t scan_states(const CallView& call) {
  const auto scanned = static_cast<size_t>(call.integer("num_scan_inputs", 0));
  return call.operand_count() - std::min(scanned, call.operand_count());
}

// An axis or a direction of a scanned input or output.
int64_t scan_entry(const CallView& call, std::string_view name, size_t position) {
  const Shape entries = call.integers(name);
  return position < entries.size() ? entries[position] : 0;
}

// Scan had a batch axis and another first operand in opset 8.
bool is_batched_scan(const Inference& call) { return call.is_before(9); }

void infer_scan(Inference& call) {
  const size_t states = scan_states(call);
  const Dim steps = call.size(states, scan_entry(call, "scan_input_axes", 0));
  for (size_t i = 0; i < call.result_count(); ++i) {
    const ValueType last = call.body_output("body", i);
    if (is_batched_scan(call)) {
      call.set(i, last.dtype);
    } else if (i < states) {
      call.set_like(i, i);  // unlike Loop, Scan requires that a state keeps its shape
    } else {
      call.set(i, stacked(call, last, scan_entry(call, "scan_output_axes", i - states), steps));
    }
  }
}

ValueType scan_input(const Inference& call, size_t position) {
  if (is_batched_scan(call)) return {};
  const size_t states = scan_states(call);
  const DimList shape = call.shape(position);
  if (position < states) return tensor_type(call.dtype(position), shape);
  return tensor_type(call.dtype(position),
                     call.erased(shape, scan_entry(call, "scan_input_axes", position - states)));
}

Tensor scan(const Evaluation& call) {
  const size_t carried = scan_states(call), scanned = call.operand_count() - carried;
  require(scanned > 0 && call.result_count() >= carried);
  Tensors state;
  for (size_t i = 0; i < carried; ++i) state.push_back(call.input(i));
  Ints axes;
  int64_t length = 0;
  for (size_t i = 0; i < scanned; ++i) {
    const Tensor& x = call.input(carried + i);
    axes.push_back(wrapped(scan_entry(call, "scan_input_axes", i), x.rank()));
    require(i == 0 || x.shape()[axes[i]] == length);
    length = x.shape()[axes[i]];
  }

  Collected collected(call, call.result_count() - carried);
  for (int64_t step = 0; step < length; ++step) {
    for (size_t i = 0; i < scanned; ++i) {
      const int64_t position =
          scan_entry(call, "scan_input_directions", i) != 0 ? length - 1 - step : step;
      state.push_back(
          without_axis(narrowed(call.input(carried + i), axes[i], position, 1), axes[i]));
    }
    state = run_body(call, "body", state, call.result_count());
    collected.take_from(state);
  }
  for (size_t i = 0; i < collected.columns().size(); ++i) {
    Tensors& column = collected.columns()[i];
    if (scan_entry(call, "scan_output_directions", i) != 0)
      std::reverse(column.begin(), column.end());
    state.push_back(joined(call, column, scan_entry(call, "scan_output_axes", i), true));
  }
  return call.set_results(state);
}

void infer_sequence_map(Inference& call) {
  const bool has_length = call.type(0).kind == ValueType::Kind::sequence;
  for (size_t i = 0; i < call.result_count(); ++i) {
    const ValueType item = call.body_output("body", i);
    call.set(i, ValueType{ValueType::Kind::sequence, item.dtype, steady_shape(call, item),
                          has_length ? call.type(0).elements : DimList()});
  }
}

Tensor sequence_map(const Evaluation& call) {
  const size_t length = call.sequence(0).items().size();
  require(length > 0);  // Otherwise nothing tells the results' types.
  Collected collected(call, call.result_count());
  Tensors inputs(call.operand_count()), results;
  for (size_t step = 0; step < length; ++step) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor& value = call.value(i);
      require(!value.is_sequence() || value.items().size() == length);
      inputs[i] = value.is_sequence() ? value.items()[step] : value;
    }
    Tensors outputs = run_body(call, "body", inputs, call.result_count());
    collected.take_from(outputs);
  }
  for (const Tensors& column : collected.columns()) {
    for (const Tensor& item : column) require(item.dtype() == column[0].dtype());
    results.push_back(Tensor::sequence(column[0].dtype(), column));
  }
  return call.set_results(results);
}

constexpr Implementation table[] = {
    {"If", infer_if, branch},
    {"Loop", infer_loop, loop},
    {"Scan", infer_scan, scan, 9},
    {"SequenceMap", infer_sequence_map, sequence_map},
};

}  // namespace

ValueType body_input_type(const Graph& graph, const Call& owner, size_t position) {
  const Inference call(owner, graph.dims(), &graph, {});
  const auto [domain, name] = graph.op_name(owner.op);
  if (!domain.empty()) return {};
  if (name == "Scan") return scan_input(call, position);
  if (name == "SequenceMap") return tensor_type(call.dtype(position), call.shape(position));
  if (name != "Loop") return {};
  if (position < 2) return tensor_type(position == 0 ? DType::i64 : DType::boolean);
  // A carried value may change its shape, even its rank, from one run to the next.
  return {.kind = call.type(position).kind, .dtype = call.dtype(position)};
}

constexpr Table control_ops = table;

}  // namespace graft::onnx::ops
