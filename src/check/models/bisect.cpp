// Holds a rewritten model against its original, and finds the first rewrite that changes a result.
#include <fmt/format.h>

#include <algorithm>

#include "check/caveats.hpp"
#include "check/models/baseline.hpp"
#include "check/models/measure.hpp"
#include "program/program.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

using namespace check;

class Witness final : public Observer {
 public:
  explicit Witness(std::span<const Pack> packs) : packs_(packs) {}

  void finished(const Rewrite& rewrite) override {
    // A restatement goes by these names.
    caveats.leeway.is_lossy |= rewrite.rule == "input" || rewrite.rule == "output";
    if (rule != rewrite.rule) {
      for (const Pack& each : packs_) caveats.add(each, rewrite.rule);
    }
    pack = rewrite.pack;
    rule = rewrite.rule;
    root = rewrite.sources.empty() ? NodeId::none : rewrite.sources.front();
  }

  Location location() const {
    for (const Pack& each : packs_) {
      const Program& program = each.program();
      for (const Rule& candidate : program.rules) {
        if (program[candidate.name] == rule && program[candidate.pack] == pack)
          return program.locate(candidate.rewrite_range);
      }
    }
    return {};
  }

  // Of the last rewrite.
  std::string pack, rule;
  NodeId root = NodeId::none;
  Caveats caveats;  // of all

 private:
  std::span<const Pack> packs_;
};

bool has_same_types(const Graph& a, const Graph& b) {
  const auto are_alike = [&](std::span<const ValueId> ours, std::span<const ValueId> theirs) {
    return std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                      [&](ValueId x, ValueId y) { return a.type(x).dtype == b.type(y).dtype; });
  };
  return are_alike(a[main_region].inputs, b[main_region].inputs) &&
         are_alike(a.outputs(main_region), b.outputs(main_region));
}

// The least count in [lowest, highest] for which it is true, given that it is for `highest`.
std::uint64_t first_count(std::uint64_t lowest, std::uint64_t highest,
                          const std::function<bool(std::uint64_t)>& holds) {
  while (lowest < highest) {
    const std::uint64_t middle = lowest + (highest - lowest) / 2;
    if (holds(middle)) {
      highest = middle;
    } else {
      lowest = middle + 1;
    }
  }
  return lowest;
}

struct Bisection {
  std::span<const Pack> packs;
  const Replay& replay;
  Baseline& baseline;
  std::uint64_t total;

  /// `model` is what `count` rewrites make. Throws Error unless it agrees with the baseline.
  void require_same(Host& model, std::uint64_t count, const Leeway& leeway) const {
    std::optional<Disagreement> first = baseline.compare(model, leeway);
    if (!first) return;
    const std::string at_the_end = first->text;
    const std::uint64_t culprit = first_count(0, count, [&](std::uint64_t middle) {
      auto found = baseline.compare(*replay(middle, nullptr), leeway, first->trial);
      if (!found || found->is_proven != first->is_proven) return false;
      first = std::move(found);
      return true;
    });
    Diagnostic report = blame(culprit, *first);
    report.notes.push_back({"on " + baseline.inputs_text(first->trial), {}});
    if (at_the_end != first->text) report.notes.push_back({"in the end, " + at_the_end, {}});
    throw Error(std::move(report));
  }

  Diagnostic blame(std::uint64_t count, const Disagreement& disagreement) const {
    const std::string_view verb =
        disagreement.is_proven ? "changes the model's results" : "cannot be checked";
    Witness witness(packs);
    replay(count, &witness);
    if (count == 0) {
      const std::string_view step =
          witness.rule.empty() ? "converting the opset" : "restating the interface";
      return {.message = fmt::format("{} {}: {}", step, verb, disagreement.text)};
    }
    std::string where;
    if (witness.root != NodeId::none) {
      const std::unique_ptr<Host> earlier = replay(count - 1, nullptr);
      where = fmt::format(" at {} ({})", ticked(earlier->node_name(witness.root)),
                          operator_name(earlier->graph(), witness.root));
    }
    return {.message = fmt::format("'{}'{} {}", witness.rule, where, verb),
            .location = witness.location(),
            .notes = {{disagreement.text, {}},
                      {fmt::format("it is rewrite {} of {}; `--max-rewrites {}` stops before it",
                                   count, total, count - 1),
                       {}}}};
  }
};

}  // namespace

std::vector<Diagnostic> check_rewrites(std::span<const Pack> packs, Host& before, Host& after,
                                       const RunResult& run, const Replay& replay,
                                       const CheckOptions& options) {
  Caveats caveats;
  for (const RunResult::Firings& firings : run.firings) {
    for (const Pack& pack : packs) caveats.add(pack, firings.rule);
  }
  Baseline baseline(richest(packs), before, options);
  const Bisection bisection{packs, replay, baseline, run.rewrites};
  std::vector<std::string> lines = baseline.notes();
  if (std::any_of(packs.begin(), packs.end(),
                  [](const Pack& pack) { return !pack.program().restatements.empty(); }) &&
      !has_same_types(before.graph(), after.graph())) {
    caveats.leeway.is_lossy = true;
    lines.emplace_back("a pack restates the model's interface");
  }
  if (caveats.leeway.is_loose()) {
    // The rewrites before the first such rule are still held to rounding.
    const std::uint64_t first_loose = first_count(0, run.rewrites, [&](std::uint64_t count) {
      Witness witness(packs);
      replay(count, &witness);
      return witness.caveats.leeway.is_loose();
    });
    const std::uint64_t exact = first_loose - std::min<std::uint64_t>(first_loose, 1);
    if (first_loose > 0) bisection.require_same(*replay(exact, nullptr), exact, {});
    lines.push_back(fmt::format("the first {} of {} keep the results; after them, {}", exact,
                                counted(run.rewrites, "rewrite"),
                                caveats.leeway.changes ? "only types and shapes were compared"
                                                       : "values only had to stay near"));
  } else {
    lines.emplace_back("the results are the same, up to rounding");
  }
  bisection.require_same(after, run.rewrites, caveats.leeway);
  for (std::string& sentence : caveats.sentences()) lines.push_back(std::move(sentence));
  std::vector<Diagnostic> notes;
  notes.reserve(lines.size());
  for (std::string& line : lines) notes.push_back({Diagnostic::Severity::note, std::move(line)});
  return notes;
}

}  // namespace graft
