#include "check/test_values.hpp"

#include "base/limits.hpp"
#include "check/samples.hpp"
#include "interp/convert.hpp"
#include "interp/invoke.hpp"

namespace graft {
namespace {

constexpr RegionId main_region{0};

// The narrowest float that either graph computes in bounds how well they can agree.
DType lowest_precision(const Graph& graph) {
  DType lowest = DType::f64;
  for (std::uint32_t value = 0; value < graph.value_count(); ++value) {
    const DType type = graph.type(ValueId{value}).dtype;
    const bool is_lower = type == DType::bf16 || (type == DType::f16 && lowest != DType::bf16) ||
                          (type == DType::f32 && lowest == DType::f64);
    if (is_lower) lowest = type;
  }
  return lowest;
}

std::optional<std::string> difference(Context& context, const Tensor& before, const Tensor& after) {
  if (!same_type_and_shape(before, after)) {
    return fmt::format("{} became {}", text(context.facts.type_of(before), context.dims),
                       text(context.facts.type_of(after), context.dims));
  }
  for (std::size_t i = 0; i < before.items().size(); ++i) {
    if (auto found = difference(context, before.items()[i], after.items()[i])) return found;
  }
  const auto at = before.is_sequence()
                      ? std::nullopt
                      : first_difference(before, after, lowest_precision(context.graph));
  if (!at) return std::nullopt;
  if (!is_arithmetic(before.dtype())) return "its bytes changed";
  return fmt::format("element {} was {}, and is now {}", *at,
                     describe(context, element(before, *at)),
                     describe(context, element(after, *at)));
}

}  // namespace

ValueCheck::ValueCheck(Context& context, const TestGraph& test) : names_(test.input_names()) {
  const std::vector<ValueId> inputs = context.graph[main_region].inputs;
  std::uint64_t arithmetic_steps = 0;
  for (int number = 0; number < Sampler::trial_count; ++number) {
    Sampler sampler(number, number + 1);
    Trial trial;
    for (const ValueId input : inputs) {
      trial.inputs.push_back(sampler.tensor(context.graph.type(input)));
      if (trial.inputs.back()) continue;
      not_run_ = fmt::format("cannot make a random {}{}",
                             text(context.graph.type(input), context.dims), sampler.excess());
      return;
    }
    // An index out of range, say, makes this trial no valid input.
    if (auto outputs = run(context, trial.inputs))
      trials_.push_back({std::move(trial.inputs), std::move(*outputs)});
    // Each byte of a result takes a step, so this bounds the memory of all trials too.
    arithmetic_steps += context.arithmetic_steps;
    if (arithmetic_steps > limits::arithmetic_steps / 4) return;
  }
}

std::optional<std::vector<Tensor>> ValueCheck::run(Context& context,
                                                   const std::vector<Tensor>& inputs) {
  context.begin(main_region);
  const Scoped folding(context.is_folding, false);
  NodeId stuck = NodeId::none;
  auto outputs = run_region(context, main_region, inputs, &stuck);
  context.roll_back();
  if (!outputs) {
    not_run_ = stuck == NodeId::none
                   ? "it is too large to run"
                   : "cannot run " + describe(context, Value::of(&context.operators.of(stuck)));
  }
  return outputs;
}

std::optional<Diagnostic> ValueCheck::compare(Context& context) {
  const Trial* stuck = nullptr;
  bool has_run = false;
  for (const Trial& trial : trials_) {
    const auto outputs = run(context, trial.inputs);
    if (!outputs && stuck == nullptr) stuck = &trial;
    has_run |= outputs.has_value();
    for (std::size_t i = 0; outputs && i < outputs->size(); ++i) {
      const auto found = difference(context, trial.outputs[i], (*outputs)[i]);
      if (found)
        return failure(context, trial,
                       outputs->size() == 1 ? *found : fmt::format("in output {}, {}", i, *found));
    }
  }
  // The operators have kernels, then, so it is this input that the new graph fails on.
  if (has_run && stuck != nullptr)
    return failure(context, *stuck, "the input graph runs, and this one " + not_run_);
  if (has_run) not_run_.clear();
  return std::nullopt;
}

Diagnostic ValueCheck::failure(Context& context, const Trial& trial, std::string label) const {
  Diagnostic diagnostic{.message = "the rewritten graph gives other values",
                        .label = std::move(label)};
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const Value input = Value::of(&trial.inputs[i]);
    diagnostic.notes.push_back(
        {fmt::format("with {}: {} = {}", names_[i],
                     text(context.facts.type_of(trial.inputs[i]), context.dims),
                     describe(context, plain_elements(context, input).value_or(input))),
         {}});
  }
  return diagnostic;
}

}  // namespace graft
