#include "check/models/baseline.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "check/models/inputs.hpp"
#include "check/rounding.hpp"
#include "check/trials.hpp"
#include "interp/infer.hpp"
#include "provenance/words.hpp"

namespace graft::check {
namespace {

// A model that has cost more than this gets no further seeded inputs.
constexpr std::uint64_t cheap_steps = 1'000'000'000;

Host& with_types(const Pack& pack, Host& model) {
  infer_types(pack, model);
  return model;
}

// Where each of `wanted` stands in `among`, by name; empty if the names are not the same.
std::vector<std::size_t> positions(const Host& a, std::span<const ValueId> wanted, const Host& b,
                                   std::span<const ValueId> among) {
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < among.size(); ++i) places.emplace(b.value_name(among[i]), i);
  std::vector<std::size_t> found;
  for (const ValueId value : wanted) {
    const auto place = places.find(a.value_name(value));
    if (place == places.end() || wanted.size() != among.size()) return {};
    found.push_back(place->second);
  }
  return found;
}

bool is_all_nan(const Tensor& tensor) {
  if (tensor.is_sequence() || !is_real(tensor.dtype())) return false;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (!std::isnan(tensor.real(i))) return false;
  }
  return tensor.size() > 0;
}

}  // namespace

Baseline::Baseline(const Pack& pack, Host& model, const CheckOptions& options)
    : pack_(pack),
      model_(model),
      options_(options),
      evaluator_(pack, with_types(pack, model), whole_model(options.cancel)) {
  for (const Feed& feed : options.feeds) add_trials(feed, 1);
  if (options.feeds.empty()) add_trials({}, 2);
}

// Results are made up for a node only when no guess at the inputs lets it run.
void Baseline::add_trials(const Feed& feed, std::size_t wanted) {
  const std::size_t earlier = trials_.size();
  const bool is_whole = feed.size() == model_.graph()[main_region].inputs.size();
  std::string obstacle;
  for (const bool stands_in : {false, true}) {
    evaluator_.options.stands_in = stands_in;
    const std::uint64_t start = evaluator_.steps();
    for (int guess = 0; guess < (is_whole ? 1 : guess_count); ++guess) {
      Trial trial{model_inputs(model_, feed, guess)};
      try {
        trial.run = run(evaluator_, trial.inputs);
        const auto nan =
            std::find_if(trial.run.outputs.begin(), trial.run.outputs.end(), is_all_nan);
        if (nan != trial.run.outputs.end())
          throw Error(value_label(trial.run, nan - trial.run.outputs.begin()) + " is all NaN");
        trials_.push_back(std::move(trial));
      } catch (const Error& error) {
        if (options_.cancel != nullptr && *options_.cancel) throw;
        if (guess == 0) obstacle = error.diagnostics().front().message;
      }
      const bool is_costly = evaluator_.steps() - start > cheap_steps;
      if (trials_.size() >= earlier + (is_costly ? 1 : wanted)) return;
      if (evaluator_.steps() - start > 20 * cheap_steps) break;
    }
    if (trials_.size() > earlier) return;
    if (options_.runtime) break;
  }
  Diagnostic report{.message =
                        fmt::format("cannot check the model, since it does not run on {}: {}",
                                    feed.empty() ? "seeded inputs" : "the feed", obstacle)};
  if (!is_whole) report.notes.push_back({"give it valid inputs with --feed FILE.npz", {}});
  throw Error(std::move(report));
}

Run Baseline::run(Evaluator& evaluator, std::span<const Tensor> inputs) const {
  Host& host = evaluator.host();
  if (options_.runtime) {
    Feed feed;
    const std::vector<ValueId>& declared = host.graph()[main_region].inputs;
    for (std::size_t i = 0; i < declared.size(); ++i) {
      const Tensor& input = inputs[evaluator.input_order.empty() ? i : evaluator.input_order[i]];
      feed.emplace(host.value_name(declared[i]),
                   converted(input, host.graph().type(declared[i]).dtype));
    }
    const std::vector<Tensor> outputs = options_.runtime(host, feed);
    if (outputs.size() != host.graph().outputs(main_region).size())
      throw Error(fmt::format("the runtime gave {}", counted(outputs.size(), "output")));
    Run run{outputs};
    for (std::size_t i = 0; i < evaluator.output_order.size(); ++i)
      run.outputs[i] = outputs[evaluator.output_order[i]];
    return run;
  }
  Run run = evaluator.run(inputs);
  if (!run.stall) return run;
  const NodeId node = run.stall->node;
  const bool is_named = node != NodeId::none && host.graph()[node].life == Life::live;
  throw Error(describe(*run.stall) + (is_named ? " at " + ticked(host.node_name(node)) : ""));
}

std::optional<Disagreement> Baseline::compare(Host& other, const Leeway& leeway,
                                              std::optional<std::size_t> only_trial) {
  const Graph &ours = model_.graph(), &theirs = other.graph();
  if (ours[main_region].inputs.size() != theirs[main_region].inputs.size() ||
      ours.outputs(main_region).size() != theirs.outputs(main_region).size()) {
    return Disagreement{false, "the models have different numbers of inputs or outputs"};
  }
  Evaluator evaluator(pack_, other, whole_model(options_.cancel));
  evaluator.options.stands_in = evaluator_.options.stands_in = true;
  evaluator.input_order =
      positions(other, theirs[main_region].inputs, model_, ours[main_region].inputs);
  evaluator.output_order =
      positions(model_, ours.outputs(main_region), other, theirs.outputs(main_region));
  for (std::size_t i = 0; i < theirs[main_region].inputs.size(); ++i) {
    const ValueId input = theirs[main_region].inputs[i];
    const DType now = theirs.type(input).dtype;
    const DType old = trials_.front()
                          .inputs[evaluator.input_order.empty() ? i : evaluator.input_order[i]]
                          .dtype();
    if (now == old || (is_real(now) && is_real(old))) continue;
    return Disagreement{false, fmt::format("the input {} was {}, and is now {}",
                                           ticked(other.value_name(input)), name(old), name(now))};
  }
  for (std::size_t i = 0; i < trials_.size(); ++i) {
    if (only_trial.value_or(i) != i) continue;
    if (auto found = compare(evaluator, trials_[i], leeway)) {
      found->trial = i;
      return found;
    }
  }
  return std::nullopt;
}

std::optional<Disagreement> Baseline::compare(Evaluator& other, const Trial& trial,
                                              const Leeway& leeway) {
  Run result;
  try {
    result = run(other, trial.inputs);
  } catch (const Error& error) {
    if (options_.cancel != nullptr && *options_.cancel) throw;
    return Disagreement{true, "it no longer runs: " + error.diagnostics().front().message};
  }
  const std::vector<StandIn>&old_nodes = trial.run.stand_ins, &new_nodes = result.stand_ins;
  const auto [ours, theirs] =
      std::mismatch(old_nodes.begin(), old_nodes.end(), new_nodes.begin(), new_nodes.end(),
                    [](const StandIn& a, const StandIn& b) { return a.signature == b.signature; });
  if (ours != old_nodes.end() || theirs != new_nodes.end()) {
    const bool is_ours = theirs == new_nodes.end() ||
                         (ours != old_nodes.end() && ours->signature < theirs->signature);
    const Host& host = is_ours ? model_ : other.host();
    const NodeId node = is_ours ? ours->node : theirs->node;
    return Disagreement{false, fmt::format("cannot run {}, and it is not the same in both models",
                                           operator_name(host.graph(), node))};
  }
  // A rule that says so may change the float type of an output.
  for (std::size_t i = 0; leeway.is_loose() && i < result.outputs.size(); ++i)
    result.outputs[i] = converted(result.outputs[i], trial.run.outputs[i].dtype());
  const auto difference =
      options_.runtime
          ? plain_difference(trial.run.outputs, result.outputs, leeway)
          : Comparer{evaluator_, other, leeway, true}.difference(trial.inputs, trial.run, result);
  if (!difference) return std::nullopt;
  return Disagreement{
      true, fmt::format("in {}, {}", value_label(trial.run, difference->output), difference->text)};
}

std::string Baseline::value_label(const Run& run, std::size_t index) const {
  const auto outputs = model_.graph().outputs(main_region);
  if (index < outputs.size()) return "the output " + ticked(model_.value_name(outputs[index]));
  index -= outputs.size();
  for (const StandIn& node : run.stand_ins) {
    if (index < node.operands.size())
      return fmt::format("input {} of {}", index, operator_name(model_.graph(), node.node));
    index -= node.operands.size();
  }
  return "the results";
}

std::string Baseline::inputs_text(std::size_t trial) const {
  constexpr std::size_t most_inputs = 6;
  const std::vector<ValueId>& inputs = model_.graph()[main_region].inputs;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < std::min(inputs.size(), most_inputs); ++i) {
    parts.push_back(ticked(model_.value_name(inputs[i])) + ": " +
                    type_text(trials_[trial].inputs[i]));
  }
  if (inputs.size() > most_inputs)
    parts.push_back(fmt::format("{} more", inputs.size() - most_inputs));
  return fmt::format("{} ({})",
                     options_.feeds.empty() ? "seeded inputs" : fmt::format("feed {}", trial + 1),
                     fmt::join(parts, ", "));
}

std::vector<std::string> Baseline::notes() const {
  std::vector<std::string> notes;
  std::set<std::string> skipped;
  for (std::size_t i = 0; i < trials_.size(); ++i) {
    notes.push_back(fmt::format("compared {} on {}",
                                counted(trials_[i].run.outputs.size(), "output"), inputs_text(i)));
    for (const StandIn& node : trials_[i].run.stand_ins)
      skipped.insert(operator_name(model_.graph(), node.node));
  }
  if (!skipped.empty()) {
    notes.push_back(fmt::format(
        "{} could not be run; its inputs were compared, and both models went on from equal seeded "
        "outputs",
        fmt::join(skipped, ", ")));
  }
  return notes;
}

}  // namespace graft::check
