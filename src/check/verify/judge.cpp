#include "check/verify/judge.hpp"

#include <algorithm>
#include <cmath>
#include <graft/query.hpp>

#include "interp/infer.hpp"

namespace graft::check {
namespace {

constexpr std::uint64_t work_per_rewrite = 60, steps_per_work = 500;

std::string words_of(const Diagnostic& diagnostic) {
  return diagnostic.message + (diagnostic.label.empty() ? "" : ": " + diagnostic.label);
}

}  // namespace

Judge::Judge(Subject& subject, std::string_view target)
    : pack_(subject.pack),
      rule_(subject.rule),
      make_host_(subject.make_host),
      samples_(subject.samples),
      setting_(pack_, target),
      alone_(setting_.options()) {
  const std::string_view name = pack_.program()[rule_.name];
  alone_.disabled = pack_.rule_names();
  std::erase(alone_.disabled, name);
  alone_.disabled.insert(alone_.disabled.end(), {"dead_nodes", "duplicates", "inlining"});
  alone_.max_rewrites = 1;

  caveats_.add(pack_, name);
}

Finding Judge::examine(const Instance& instance, int first, int stride) {
  using enum Finding::Kind;
  work += work_per_rewrite + 20 * instance.operations.size() + alone_.disabled.size() / 2;
  const std::unique_ptr<Host> host = instance.build(pack_, make_host_);
  RunResult run;
  try {
    run = apply(pack_, *host, alone_);
  } catch (const Error& error) {
    const Diagnostic& report = error.diagnostics().front();
    if (!is_valid(instance)) return {};
    return {is_in_rewrite(report) ? wrong : broken, "it raises an error: " + words_of(report)};
  }
  if (run.rewrites > 0) {
    Finding finding = compare(instance, *host, caveats_.leeway, first, stride);
    if (finding.kind == wrong && stride > 1) return examine(instance);
    return finding.failure && is_rounded_by_folding(instance, *finding.failure) ? Finding{same}
                                                                                : finding;
  }
  if (run.warnings.empty() || !is_valid(instance)) return {};
  const std::string warning = words_of(run.warnings.front());
  return {wrong, "the engine refuses it: " + warning.substr(warning.find(": ") + 2)};
}

Finding Judge::compare(const Instance& instance, Host& rewritten, const Leeway& leeway, int first,
                       int stride) {
  using enum Finding::Kind;
  const std::unique_ptr<Host> original = instance.build(pack_, make_host_);
  TrialResults results;
  {
    Evaluator before(pack_, *original), after(pack_, rewritten);
    before.on_computed =
        after.on_computed = [this](std::string kind) { computed_.insert(std::move(kind)); };
    results = run_trials({before, after, leeway}, first, stride);
    work += work_per_rewrite + (before.steps() + after.steps()) / steps_per_work;
  }
  if (!results.failure) return {results.compared > 0 ? same : unchecked, results.obstacle};
  // That the evaluator lacks an operator is no fault of the rule.
  const std::optional<Stall>& stall = results.failure->stall;
  if (stall && stall->fault.empty() && !computed_.contains(stall->kind))
    return {unchecked, describe(*stall)};
  if (!is_valid(instance, &*results.failure)) return {};
  return {wrong, describe(*results.failure, instance.outputs.size()), std::move(results.failure)};
}

bool Judge::is_valid(const Instance& instance, const Failure* failure) {
  const std::unique_ptr<Host> host = instance.build(pack_, make_host_);
  if (first_invalid_node(pack_, *host)) return false;
  Evaluator strict(pack_, *host);
  strict.is_valid = [this](const Invocation& call) {
    return samples_.allows(pack_.program(), call);
  };
  const bool runs = failure != nullptr
                        ? !strict.run(failure->inputs).stall
                        : run_trials({strict, strict, {.changes = true}}, 0, 5).compared > 0;
  work += work_per_rewrite + strict.steps() / steps_per_work;
  return runs;
}

bool Judge::is_rounded_by_folding(const Instance& instance, const Failure& failure) {
  if (!failure.difference.is_only_numerical()) return false;
  const Tensor &before = failure.difference.before, &after = failure.difference.after;
  const DType type = before.dtype();
  // Without inputs all is folded, and a result that should be 0 has nothing to be measured against.
  bool is_negligible = failure.inputs.empty();
  for (std::int64_t i = 0; i < before.size(); ++i)
    is_negligible &= std::abs(before.real(i) - after.real(i)) < 1e-6;
  if (is_negligible) return true;
  const auto is_foldable = [&](const Instance::Value& value) {
    return value.constant && value.constant.dtype() == type;
  };
  if (std::none_of(instance.values.begin(), instance.values.end(), is_foldable)) return false;
  for (const DType wider : {DType::f64, DType::f32}) {
    if (bit_width(wider) <= bit_width(type)) continue;
    Instance twin = instance;
    twin.convert(type, wider);
    const Finding::Kind kind = examine(twin).kind;
    if (kind != Finding::Kind::silent) return kind == Finding::Kind::same;
  }
  return false;
}

bool Judge::is_in_rewrite(const Diagnostic& error) const {
  const Location rewrite = pack_.program().locate(rule_.rewrite_range);
  const auto is_inside = [&](const Location& place) {
    return place.file == rewrite.file && place.line <= rewrite.end_line &&
           std::pair(place.line, place.column) >= std::pair(rewrite.line, rewrite.column);
  };
  return is_inside(error.location) ||
         std::any_of(error.notes.begin(), error.notes.end(),
                     [&](const Note& note) { return is_inside(note.location); });
}

bool Judge::fails_in_pack(const Instance& instance) {
  const std::unique_ptr<Host> host = instance.build(pack_, make_host_);
  work += 10 * work_per_rewrite;
  try {
    const RunResult run = apply(pack_, *host, setting_.options());
    Caveats all;
    for (const RunResult::Firings& firings : run.firings) all.add(pack_, firings.rule);
    return run.rewrites == 0 ||
           compare(instance, *host, all.leeway, 0, 1).kind != Finding::Kind::same;
  } catch (const Error&) {
    return true;
  }
}

std::string Judge::explain(const Instance& instance) {
  const std::unique_ptr<Host> host = instance.build(pack_, make_host_);
  const Explanation explanation = explain_by_rewriting(
      {&pack_, 1}, pack_.program()[rule_.name], *host, {.limit = 1, .disabled = alone_.disabled});
  if (explanation.misses.empty() || explanation.misses[0].obstacles.empty()) return {};
  return explanation.misses[0].obstacles[0].front().message;
}

}  // namespace graft::check
