// The steps of a job, in order.
#include <graft/job.hpp>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include <graft/provenance.hpp>
#include <graft/query.hpp>
#include <graft/target.hpp>

#include "base/activity.hpp"
#include "check/models/measure.hpp"
#include "driver/options.hpp"
#include "explain/lookup.hpp"
#include "interp/context.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

constexpr std::string_view services[] = {"dead_nodes", "duplicates", "inlining"};

// Adds the entries of one pack to those of earlier packs, where a rule has the same name.
template <class Entry, class Add>
void merge(std::vector<Entry>& total, const std::vector<Entry>& more, Add add) {
  const auto earlier = std::ssize(total);
  for (const Entry& entry : more) {
    const auto end = total.begin() + earlier;
    const auto same = std::find_if(total.begin(), end,
                                   [&](const Entry& other) { return other.rule == entry.rule; });
    same != end ? add(*same, entry) : total.push_back(entry);
  }
}

void add(RunResult& total, const RunResult& result) {
  total.stop = result.stop;
  total.rewrites += result.rewrites;
  total.warnings.insert(total.warnings.end(), result.warnings.begin(), result.warnings.end());
  merge(total.firings, result.firings,
        [](auto& sum, const auto& more) { sum.count += more.count; });
  merge(total.costs, result.costs, [](auto& sum, const auto& more) {
    sum.attempts += more.attempts;
    sum.seconds += more.seconds;
  });
}

// Reports one example for each operator and each clause that stands in its way.
void require_allowed(const Pack& target, Host& host) {
  const std::vector<Denial> denials = denied_nodes(target, host);
  if (denials.empty()) return;
  std::map<std::tuple<std::string, std::string, std::uint32_t, std::uint32_t>,
           std::vector<const Denial*>>
      kinds;
  for (const Denial& denial : denials) {
    const Location& clause = denial.location;
    kinds[{operator_of(host.graph(), denial.node), clause.file, clause.line, clause.column}]
        .push_back(&denial);
  }
  std::vector<Diagnostic> diagnostics;
  for (const auto& [kind, members] : kinds) {
    const Denial& example = *members.front();
    const std::string others =
        members.size() > 1 ? fmt::format(", and {} more like it", members.size() - 1) : "";
    diagnostics.push_back(
        {.message = fmt::format("the target does not allow {}{}: {}",
                                node_title(host, example.node), others, example.reason),
         .location = example.location});
  }
  throw Error(std::move(diagnostics));
}

}  // namespace

UnmetRequirement::UnmetRequirement(const std::string& rule, std::shared_ptr<const Explanation> why)
    : Error(fmt::format("the required rule '{}' never fired", rule)),
      explanation(std::move(why)),
      report_(Error::what() + (explanation ? render(*explanation) : "")) {}

std::vector<Option> Job::option_table(Purpose purpose) {
  std::vector<Option> table{
      {"--disable", &options.disabled, "Leave out a rule or an engine service", "RULE"},
      {"--only", &only, "Let rules touch only the nodes with such names", "GLOB"},
      {"--exclude", &excluded, "Let rules touch none of the nodes with such names", "GLOB"},
      {"--feed", &feed_files, "Sample inputs, which rules may measure and --check uses",
       "FILE.npz"},
  };
  if (purpose == Purpose::explain) return table;
  table.insert(table.end(),
               {
                   {"--max-rewrites", &options.max_rewrites, "Stop after this many rewrites", "N"},
                   {"--require", &required, "Fail, and tell why, if this rule never fires", "RULE"},
                   {"--check", &checks_values, "Fail, and name the rewrite, if the results change"},
                   {"--stats", &wants_statistics, "Print operator counts, firings and times"},
               });
  return table;
}

std::vector<Pack> Job::all_packs() const {
  std::vector<Pack> all = packs;
  if (target) all.insert(all.end(), legalizers.begin(), legalizers.end());
  return all;
}

void Job::validate() {
  const auto check_names = [](std::string_view option, std::span<const std::string> names,
                              std::span<const Pack> owners) {
    if (names.empty()) return;
    std::vector<std::string> known(std::begin(services), std::end(services));
    for (const Pack& pack : owners) {
      for (std::string& name : pack.rule_names()) known.push_back(std::move(name));
    }
    for (const std::string& name : names) require_known(option, "rule", name, known);
  };
  check_names("--disable", options.disabled, all_packs());
  check_names("--require", required, packs);
  if (target && !has_target(*target)) {
    throw UsageError(fmt::format("--target: {} has no 'target' block", target->name()));
  }
}

RunResult Job::run(Host& host) {
  is_replaying_ = false;
  validate();
  const Scoped measuring(host.measure, measurer());
  const bool is_checked = checks_values || !check.feeds.empty() || check.runtime;
  RunOptions observed = options_for(host);
  if (records_provenance()) {
    recorder_ = std::make_shared<ProvenanceRecorder>(host);
    observed.observers.push_back(recorder_.get());
  }
  end_phase("load");
  statistics_.operators.clear();
  count_operators(host.graph(), &Statistics::Operator::before);
  edit_interface(host, observed.observers);
  const std::unique_ptr<Host> before = is_checked || !required.empty() ? copy(host) : nullptr;
  if (is_checked && (!before || packs.empty())) {
    throw Error("checking values needs a pack, and a host that can be copied");
  }
  convert(host, observed.observers);
  RunResult result = run_packs(host, observed);
  if (result.stop == RunResult::Stop::cancelled) return result;
  statistics_.rules = result.firings;
  statistics_.costs = result.costs;
  std::stable_sort(statistics_.costs.begin(), statistics_.costs.end(),
                   [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
  count_operators(host.graph(), &Statistics::Operator::after);
  require_firings(result, before.get(), observed);
  accept(host);
  if (target) require_allowed(*target, host);
  if (is_checked) check_values(*before, host, result, observed);
  return result;
}

RunResult Job::rewrite(Host& host) { return run_packs(host, options_for(host)); }

RunOptions Job::options_for(const Host& host) const {
  RunOptions full = options;
  if (target) full.target = &*target;
  full.measures |= wants_statistics;
  if (only.empty() && excluded.empty()) return full;
  full.may_touch = [own = options.may_touch, selected = select_nodes(host, only, excluded)](
                       NodeId node) { return selected(node) && (!own || own(node)); };
  return full;
}

RunResult Job::run_packs(Host& host, RunOptions remaining) {
  RunResult total;
  const std::vector<Pack> all = all_packs();
  for (const Pack& pack : all) {
    if (&pack == all.data() + packs.size()) remaining.only_denied = true;
    // The last run has inferred most types already, which saving would otherwise do again.
    remaining.completes_types = &pack == &all.back();
    const RunResult result = apply(pack, host, remaining);
    end_phase("run " + pack.name());
    if (warn && !is_replaying_) warn(result.warnings);
    add(total, result);
    if (result.stop != RunResult::Stop::nothing_fires) break;
    if (remaining.max_rewrites) *remaining.max_rewrites -= result.rewrites;
  }
  return total;
}

CheckOptions Job::check_options_for(const Host& host) const {
  CheckOptions settings = check;
  settings.cancel = options.cancel;
  // Seeded values in place of weights or shapes would rarely let the original run.
  const Feed defaults = default_inputs(host);
  if (settings.feeds.empty() && !defaults.empty()) settings.feeds.emplace_back();
  for (Feed& feed : settings.feeds) feed.insert(defaults.begin(), defaults.end());
  return settings;
}

decltype(Host::measure) Job::measurer() {
  for (const std::string& file : std::exchange(feed_files, {}))
    check.feeds.push_back(read_npz(file));
  if (check.feeds.empty()) return nullptr;
  // A replay asks at the same points of the same rewrites, which the number of values tells apart.
  const auto earlier =
      std::make_shared<std::map<std::uint32_t, std::shared_ptr<const Measurements>>>();
  return [this, earlier](const Host& host) {
    std::shared_ptr<const Measurements>& found = (*earlier)[host.graph().value_count()];
    if (found) return found;
    const std::unique_ptr<Host> twin = copy(host);
    if (!twin) throw Error("measuring values needs a host that can be copied");
    twin->measure = nullptr;
    return found = std::make_shared<const Measurements>(
               check::measure(check::richest(all_packs()), *twin, check_options_for(host)));
  };
}

void Job::check_values(const Host& before, Host& after, const RunResult& result, RunOptions used) {
  used.print = nullptr;
  const auto replay = [&](std::uint64_t max_rewrites, Observer* observer) {
    std::unique_ptr<Host> host = copy(before);
    used.max_rewrites = max_rewrites;
    used.observers.assign(observer != nullptr ? 1 : 0, observer);
    convert(*host, {});
    run_packs(*host, used);
    return host;
  };
  const CheckOptions settings = check_options_for(before);
  is_replaying_ = true;
  const std::vector<Diagnostic> notes = Activity("checking the results").run([&] {
    return check_rewrites(all_packs(), *copy(before), after, result, replay, settings);
  });
  is_replaying_ = false;
  end_phase("check");
  if (warn) warn(notes);
}

void Job::require_firings(const RunResult& result, Host* scratch, const RunOptions& used) {
  for (const std::string& rule : required) {
    const auto has_fired = [&](const auto& fired) { return fired.rule == rule && fired.count > 0; };
    if (std::any_of(result.firings.begin(), result.firings.end(), has_fired)) continue;
    if (scratch == nullptr || std::count(std::begin(services), std::end(services), rule) > 0) {
      throw UnmetRequirement(rule, nullptr);
    }
    throw UnmetRequirement(rule,
                           std::make_shared<Explanation>(explain_edited(rule, *scratch, used, {})));
  }
}

Explanation Job::explain(std::string_view rule, Host& scratch, ExplainOptions settings) {
  validate();
  const Scoped measuring(scratch.measure, measurer());
  const RunOptions used = options_for(scratch);
  edit_interface(scratch, {});
  return explain_edited(rule, scratch, used, std::move(settings));
}

Explanation Job::explain_edited(std::string_view rule, Host& scratch, const RunOptions& used,
                                ExplainOptions settings) {
  convert(scratch, {});
  settings.disabled = used.disabled;
  settings.cancel = used.cancel;
  settings.may_touch = used.may_touch;
  settings.target = used.target;
  return explain_by_rewriting(packs, rule, scratch, settings);
}

void Job::end_phase(std::string name) {
  if (is_replaying_) return;
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double, std::milli> spent = now - phase_start_;
  statistics_.phases.push_back({std::move(name), spent.count()});
  phase_start_ = now;
}

void Job::count_operators(const Graph& graph, std::uint64_t Statistics::Operator::*column) {
  if (!wants_statistics) return;
  std::vector<std::uint64_t> counts(graph.op_count());
  for (std::uint32_t id = 0; id < graph.node_count(); ++id) {
    if (graph.is_operation(NodeId{id})) ++counts[index_of(graph[NodeId{id}].op)];
  }
  std::map<std::string, Statistics::Operator> by_name;
  for (const Statistics::Operator& op : statistics_.operators) by_name[op.name] = op;
  for (std::uint32_t id = 0; id < counts.size(); ++id) {
    if (counts[id] == 0) continue;
    const std::string name = full_name(graph.op_name(OpId{id}));
    by_name.try_emplace(name, Statistics::Operator{name}).first->second.*column += counts[id];
  }
  statistics_.operators.clear();
  for (auto& entry : by_name) statistics_.operators.push_back(std::move(entry.second));
  // Counting belongs to no phase.
  phase_start_ = Clock::now();
}

}  // namespace graft
