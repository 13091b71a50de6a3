// Operators that run a body.
#include <vector>

#include "onnx/kernels/convert.hpp"
#include "onnx/kernels/strided.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
namespace {

using Tensors = std::vector<Tensor>;

Tensors run_body(const Context& context, std::string_view name, const Tensors& inputs,
                 size_t output_count) {
  // Even an empty body has a price, so that an endless loop is given up soon.
  constexpr int64_t steps_to_enter = 5000;
  context.spend(steps_to_enter);
  std::optional<Tensors> outputs = context.computation().run(context.get<RegionId>(name), inputs);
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
  Collected(const Context& context, size_t count) : context_(context), columns_(count) {}

  // Takes its outputs off the end of a pass's.
  void take_from(Tensors& outputs) {
    for (size_t i = columns_.size(); i-- > 0; outputs.pop_back()) {
      require(!outputs.back().is_sequence());
      context_.reserve(bytes_ += outputs.back().byte_size());
      columns_[i].push_back(std::move(outputs.back()));
    }
  }
  std::vector<Tensors>& columns() { return columns_; }

 private:
  const Context& context_;
  std::vector<Tensors> columns_;
  size_t bytes_ = 0;
};

Tensor branch(const Context& context) {
  const std::string_view name = holds(context.input(0)) ? "then_branch" : "else_branch";
  return context.set_results(run_body(context, name, {}, context.result_count()));
}

Tensor loop(const Context& context) {
  const bool is_counted = context.has(0), is_conditional = context.has(1);
  const int64_t trips = is_counted ? context.scalar(0) : 0;
  // What a body takes: the trip's number, the condition, then the carried values.
  Tensors state{Tensor(), is_conditional ? context.input(1) : scalar_of(DType::boolean, 1)};
  for (size_t i = 2; i < context.input_count(); ++i) state.push_back(context.value(i));
  require((is_counted || is_conditional) && context.result_count() >= state.size() - 2);
  Collected collected(context, context.result_count() - (state.size() - 2));
  for (int64_t trip = 0; !is_counted || trip < trips; ++trip) {
    if (!holds(state[1])) {
      // Without a condition input the spec ignores the body's, and ONNX Runtime obeys it.
      require(is_conditional);
      break;
    }
    state[0] = scalar_of(DType::i64, static_cast<double>(trip));
    Tensors outputs = run_body(context, "body", state, 1 + context.result_count());
    collected.take_from(outputs);
    std::move(outputs.begin(), outputs.end(), state.begin() + 1);
  }
  state.erase(state.begin(), state.begin() + 2);
  for (const Tensors& column : collected.columns())
    state.push_back(joined(context, column, 0, true));
  return context.set_results(state);
}

Tensor scan(const Context& context) {
  const int64_t scanned = context.get<int64_t>("num_scan_inputs");
  require(scanned > 0 && static_cast<size_t>(scanned) <= context.input_count());
  const size_t carried = context.input_count() - scanned;
  require(context.result_count() >= carried);
  Tensors state;
  for (size_t i = 0; i < carried; ++i) state.push_back(context.input(i));
  Ints axes = context.integers("scan_input_axes", scanned, 0);
  const Ints directions = context.integers("scan_input_directions", scanned, 0);
  int64_t length = 0;
  for (int64_t i = 0; i < scanned; ++i) {
    const Tensor& x = context.input(carried + i);
    axes[i] = wrapped(axes[i], x.rank());
    require(i == 0 || x.shape()[axes[i]] == length);
    length = x.shape()[axes[i]];
  }

  const size_t count = context.result_count() - carried;
  Collected collected(context, count);
  for (int64_t step = 0; step < length; ++step) {
    for (int64_t i = 0; i < scanned; ++i) {
      const int64_t position = directions[i] != 0 ? length - 1 - step : step;
      state.push_back(
          without_axis(narrowed(context.input(carried + i), axes[i], position, 1), axes[i]));
    }
    state = run_body(context, "body", state, context.result_count());
    collected.take_from(state);
  }
  const Ints output_axes = context.integers("scan_output_axes", count, 0);
  const Ints output_directions = context.integers("scan_output_directions", count, 0);
  for (size_t i = 0; i < count; ++i) {
    Tensors& column = collected.columns()[i];
    if (output_directions[i] != 0) std::reverse(column.begin(), column.end());
    state.push_back(joined(context, column, output_axes[i], true));
  }
  return context.set_results(state);
}

Tensor sequence_map(const Context& context) {
  const size_t length = context.sequence(0).items().size();
  require(length > 0);  // Otherwise nothing tells the results' types.
  Collected collected(context, context.result_count());
  Tensors inputs(context.input_count()), results;
  for (size_t step = 0; step < length; ++step) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor& value = context.value(i);
      require(!value.is_sequence() || value.items().size() == length);
      inputs[i] = value.is_sequence() ? value.items()[step] : value;
    }
    Tensors outputs = run_body(context, "body", inputs, context.result_count());
    collected.take_from(outputs);
  }
  for (const Tensors& column : collected.columns()) {
    for (const Tensor& item : column) require(item.dtype() == column[0].dtype());
    results.push_back(Tensor::sequence(column[0].dtype(), column));
  }
  return context.set_results(results);
}

constexpr Kernel all[] = {
    {"If", branch}, {"Loop", loop}, {"Scan", scan, 9}, {"SequenceMap", sequence_map}};

}  // namespace

constexpr Table control_kernels = sorted(all);

}  // namespace graft::onnx::kernels
