#include "check/trials.hpp"

#include <fmt/format.h>

#include "base/limits.hpp"
#include "check/samples.hpp"

namespace graft::check {
namespace {

using enum Spread;
constexpr Spread every_spread[] = {ordinary, ties,  near,     extreme, positive, indices,
                                   tiny,     large, negative, zeros,   near,     extreme};
constexpr Spread mild_spreads[] = {ordinary, positive, indices, negative};

// The first trials give all inputs one spread, and the later ones mix spreads. Half of those keep
// integers small, so that the floats beside an index get their turn too.
Spread spread_for(int trial, DType type, std::span<const Spread> spreads, Random& random) {
  if (trial < 2 * std::ssize(spreads)) return spreads[trial % spreads.size()];
  if (category(type) == Category::integer && trial % 2 == 0)
    return trial % 4 == 0 ? indices : zeros;
  return random.pick(spreads);
}

void set_sizes(int trial, Sampler& sampler) {
  if (trial % 5 == 4) sampler.least_size = sampler.greatest_size = 1;
  if (trial % 5 == 3) sampler.least_size = 1, sampler.greatest_size = 3;
  if (trial % 7 == 6) sampler.least_size = 0, sampler.greatest_size = trial % 3;
}

}  // namespace

TrialResults run_trials(const Comparer& comparer, int first, int stride) {
  const Graph& graph = comparer.before.host().graph();
  std::vector<double> landmarks;
  add_landmarks(graph, landmarks);
  add_landmarks(comparer.after.host().graph(), landmarks);
  const bool is_mild = comparer.leeway.is_loose();
  const std::span<const Spread> spreads =
      is_mild ? std::span<const Spread>(mild_spreads) : every_spread;
  TrialResults results;
  // Where terms cancel, any approximation is far off. A wrong formula is so on most data.
  std::vector<Failure> strays;
  for (int trial = first; trial < trial_count; trial += stride) {
    Random random(mix(trial, 0));
    Sampler sampler(mix(trial, 1));
    sampler.landmarks = landmarks;
    sampler.is_finite = comparer.leeway.is_finite;
    set_sizes(trial, sampler);
    std::vector<Tensor> inputs;
    for (const ValueId input : graph[main_region].inputs) {
      const ValueType& type = graph.type(input);
      if (inputs.emplace_back(sampler.tensor(type, spread_for(trial, type.dtype, spreads, random))))
        continue;
      results.obstacle =
          fmt::format("cannot make a random {}{}", text(type, graph.dims()), sampler.excess());
      return results;
    }
    // An index out of range, say, makes this trial no valid input.
    const Run before = comparer.before.run(inputs);
    const Run after = before.stall ? before : comparer.after.run(inputs);
    if (before.stall || (after.stall && after.stall->is_unspecified)) {
      if (results.obstacle.empty()) results.obstacle = describe(*after.stall);
    } else if (after.stall) {
      results.failure = {std::move(inputs), after.stall};
    } else if (auto difference = comparer.difference(inputs, before, after)) {
      const bool may_stray = comparer.leeway.is_lossy && difference->is_only_numerical();
      (may_stray ? strays.emplace_back() : results.failure.emplace()) =
          Failure{std::move(inputs), std::nullopt, std::move(*difference)};
    } else {
      ++results.compared;
    }
    if (results.failure || comparer.before.steps() > limits::arithmetic_steps / 4) break;
  }
  if (!results.failure && std::ssize(strays) > results.compared &&
      !graph[main_region].inputs.empty())
    results.failure = std::move(strays.front());
  results.compared += static_cast<int>(strays.size());
  if (results.compared > 0 || results.failure) results.obstacle.clear();
  return results;
}

std::string describe(const Stall& stall) {
  if (stall.node == NodeId::none) return "it is too large to run";
  return "cannot run " + stall.kind + (stall.fault.empty() ? "" : ": " + stall.fault);
}

std::string describe(const Failure& failure, std::size_t output_count) {
  if (failure.stall) return "the input graph runs, and this one " + describe(*failure.stall);
  if (output_count == 1) return failure.difference.text;
  return fmt::format("in output {}, {}", failure.difference.output, failure.difference.text);
}

std::vector<std::string> evidence(const Failure& failure,
                                  std::span<const std::string> input_names) {
  constexpr std::int64_t most_elements = 24;
  std::vector<std::string> lines;
  const auto add = [&](std::string_view label, const Tensor& tensor) {
    if (!tensor) return;
    lines.push_back(
        fmt::format("{}: {} = {}", label, type_text(tensor), elements_text(tensor, most_elements)));
  };
  for (std::size_t i = 0; i < failure.inputs.size(); ++i)
    add("with " + input_names[i], failure.inputs[i]);
  add("before", failure.difference.before);
  add("after", failure.difference.after);
  return lines;
}

}  // namespace graft::check
