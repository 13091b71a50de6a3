// The search for a counterexample to one rule: it generates instances, varies those that fire, and
// shrinks the first that fails.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/text.hpp"
#include "check/test_graph.hpp"
#include "check/verify/generator.hpp"
#include "check/verify/judge.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

using namespace check;

// In the units of Judge::work.
constexpr double search_work = 2'000'000, shrinking_work = 1'000'000;
constexpr std::uint64_t work_per_graph = 30, work_per_try = 12;
// Each instance gets an eighth of the trials, so that more instances can be tried.
constexpr int trial_stride = 8;
constexpr std::size_t most_kept = 256, most_repeats = 400;

struct Candidate {
  Instance instance;
  Tape tape;  // empty if the generator did not make it
};

/// Keeps a test's graph as it stands just before the rule fires.
class Collector final : public Observer {
 public:
  Collector(std::string_view rule, const Graph& graph, int opset, std::vector<Instance>& found)
      : rule_(rule), graph_(graph), opset_(opset), found_(found) {}

  bool allow(const Rewrite& rewrite) override {
    if (rewrite.rule != rule_ || std::exchange(has_fired_, true)) return true;
    auto instance = Instance::read(graph_, graph_.outputs(main_region), opset_);
    if (instance) found_.push_back(std::move(*instance));
    is_beyond_instances = !instance;
    return true;
  }

  bool is_beyond_instances = false;

 private:
  std::string_view rule_;
  const Graph& graph_;
  int opset_;
  std::vector<Instance>& found_;
  bool has_fired_ = false;
};

class Search {
 public:
  Search(const Dialect& dialect, const Pack& pack, const Rule& rule, const HostFactory& make_host,
         std::string_view target, const VerifyOptions& options)
      : pack_(pack),
        program_(pack.program()),
        options_(options),
        subject_(dialect, pack, rule, make_host),
        judge_(subject_, target),
        random_(options.seed),
        verdict_{std::string(program_[rule.name]), program_.locate(rule.range)} {
    subject_.target = target;
  }

  Verdict run() {
    for (Instance& instance : test_instances()) consider({std::move(instance)}, {}, 1);
    const std::size_t from_tests = fired_.size();
    const auto limit = static_cast<std::uint64_t>(search_work * options_.effort);
    while (!is_confirmed_ && judge_.work < limit && repeats_ < most_repeats) {
      if (options_.cancel != nullptr && *options_.cancel) throw Error("interrupted");
      // The harder it is to make the rule fire, the more is made of what did.
      const bool is_hard = 4 * verdict_.instances < tried_;
      if (fired_.empty() || random_.below(4) >= (is_hard ? 3U : 1U)) {
        consider(generated({}));
      } else if (const Candidate& parent = fired_[random_.below(
                     from_tests > 0 && random_.one_in(3) ? from_tests : fired_.size())];
                 parent.tape.empty() || random_.one_in(4)) {
        consider({mutated(parent.instance, random_, subject_.has_tensors)}, {}, trial_stride);
      } else {
        consider(generated(varied(parent.tape)));
      }
    }
    return conclude();
  }

 private:
  std::vector<Instance> test_instances() {
    std::vector<Instance> found;
    for (std::size_t i = 0; i < program_.tests.size(); ++i) {
      const Test& test = program_.tests[i];
      const std::unique_ptr<Host> host = subject_.make_host(test.opset);
      Collector collector(verdict_.rule, host->graph(), test.opset, found);
      try {
        Context context(pack_, *host);
        TestGraph(context, test).build_input();
        const TestSetting setting(pack_, program_[test.target]);
        RunOptions options = setting.options();
        options.observers = {&collector};
        apply(pack_, *host, options);
      } catch (const Error&) {
        continue;  // `graft test` reports it
      }
      // A graph with bodies cannot be varied, and counts just as it is.
      if (collector.is_beyond_instances && !test.is_structure_only &&
          run_test(pack_, i, subject_.make_host, [](std::string_view) {}).passed) {
        ++verdict_.instances;
      }
    }
    return found;
  }

  Generated generated(const Tape& tape) {
    Generated made = generate(subject_, tape, random_);
    judge_.work += work_per_graph + work_per_try * made.tries;
    return made;
  }

  Tape varied(Tape tape) {
    for (std::size_t count = 1 + random_.below(4); count > 0 && !tape.empty(); --count)
      tape.erase(tape.begin() + static_cast<std::ptrdiff_t>(random_.below(tape.size())));
    return tape;
  }

  void consider(Generated made) {
    if (!made.instance) ++tried_;
    if (made.instance)
      consider({std::move(*made.instance), std::move(made.tape)}, made.alternatives, trial_stride);
  }

  void consider(Candidate candidate, const std::vector<PatternId>& alternatives, int stride) {
    using enum Finding::Kind;
    ++tried_;
    ++judge_.work;
    repeats_ = seen_.insert(candidate.instance.hash()).second ? 0 : repeats_ + 1;
    if (repeats_ > 0 || is_confirmed_) return;
    const Finding finding =
        judge_.examine(candidate.instance, static_cast<int>(random_.below(stride)), stride);
    if (finding.kind == same || finding.kind == wrong) {
      if (++verdict_.instances % 64 == 0 && options_.progress)
        options_.progress(verdict_.instances);
      for (const PatternId id : alternatives) taken_.insert(place_of(id));
    }
    if (finding.kind == unchecked && obstacle_.empty()) obstacle_ = finding.text;
    if (finding.kind == silent && !silent_) {
      silent_ = std::move(candidate.instance);
    } else if (finding.kind == broken && !broken_) {
      broken_ = std::move(candidate);
    } else if (finding.kind == same) {
      if (fired_.size() < most_kept) fired_.emplace_back();
      fired_[fired_.size() < most_kept ? fired_.size() - 1
                                       : most_kept - 1 - random_.below(most_kept / 2)] =
          std::move(candidate);
    } else if (finding.kind == wrong) {
      // Another rule of the pack may hide this one, and then a test would not fail.
      is_confirmed_ = judge_.fails_in_pack(candidate.instance);
      if (is_confirmed_ || !wrong_) wrong_ = std::move(candidate);
    }
  }

  // Lowers one choice at a time while that helps, and then tries changes to the graph itself.
  void shrink(Candidate& best, Finding::Kind kind) {
    const std::uint64_t limit = judge_.work + static_cast<std::uint64_t>(shrinking_work);
    const auto offer = [&](Instance instance, Tape tape) {
      if (instance.cost() >= best.instance.cost() || judge_.examine(instance).kind != kind ||
          (is_confirmed_ && !judge_.fails_in_pack(instance))) {
        return false;
      }
      best = {std::move(instance), std::move(tape)};
      return true;
    };
    for (int idle_rounds = 0; idle_rounds < 3 && judge_.work < limit; ++idle_rounds) {
      for (std::size_t i = 0; i < best.tape.size() && judge_.work < limit; ++i) {
        if (best.tape[i].number == 0) continue;
        Tape tape = best.tape;
        tape[i].number = idle_rounds == 0 ? 0 : random_.below(tape[i].number);
        Generated made = generated(tape);
        if (made.instance && offer(std::move(*made.instance), std::move(made.tape)))
          idle_rounds = -1;
      }
    }
    for (int i = 0; i < 300 && judge_.work < limit; ++i)
      offer(mutated(best.instance, random_, subject_.has_tensors), {});
  }

  std::string test_text(Candidate& candidate, Finding::Kind kind, std::string& reason) {
    shrink(candidate, kind);
    const Finding finding = judge_.examine(candidate.instance);
    reason = finding.text;
    const Instance& instance = candidate.instance;
    const Spelling spelling =
        spell_test(pack_, *instance.build(pack_, subject_.make_host), instance.opset);
    std::string text = fmt::format("test \"a counterexample to {}\" {{\n", verdict_.rule);
    if (!subject_.target.empty())
      text += fmt::format("  target {}\n", json_string(subject_.target));
    text += spelling.clauses;
    if (finding.failure) {
      for (const std::string& line : evidence(*finding.failure, spelling.input_names))
        text += "  # " + line + '\n';
    }
    if (kind == Finding::Kind::wrong && !is_confirmed_)
      text += "  # Another rule of the pack hides this, so run it with this rule alone.\n";
    return text + "}\n";
  }

  Verdict conclude() {
    verdict_.caveats = judge_.caveats().sentences();
    if (wrong_) {
      verdict_.kind = Verdict::Kind::wrong;
      verdict_.counterexample = test_text(*wrong_, Finding::Kind::wrong, verdict_.reason);
    } else if (verdict_.instances > 0) {
      verdict_.kind = Verdict::Kind::holds;
      if (broken_)
        verdict_.counterexample = test_text(*broken_, Finding::Kind::broken, verdict_.reason);
      add_unfired_alternatives();
    } else if (!obstacle_.empty()) {
      verdict_.reason = "it fires, but its values cannot be compared: " + obstacle_;
    } else if (broken_) {
      verdict_.reason = judge_.examine(broken_->instance).text;
    } else if (const std::string why = silent_ ? judge_.explain(*silent_) : ""; !why.empty()) {
      verdict_.reason = "it fires on no graph that was made; on the first, " + why;
    } else {
      verdict_.reason = "no graph that runs and meets its clauses was found; give it a test";
    }
    return std::move(verdict_);
  }

  // A named pattern is written out at each use, and counts once.
  using Place = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>;
  Place place_of(PatternId id) const {
    const SourceRange range = program_.patterns[id].range;
    return {range.source, range.begin, range.end};
  }

  void add_unfired_alternatives() {
    std::set<Place> unfired;
    std::unordered_set<PatternId> seen;
    std::vector<PatternId> pending;
    const auto add_all = [&](Slice patterns, Slice clauses) {
      for (const PatternId id : part(program_.pattern_indices, patterns)) pending.push_back(id);
      for (const std::uint32_t index : part(program_.pattern_indices, clauses)) {
        if (program_.clauses[index].kind == Clause::Kind::match)
          pending.push_back(program_.clauses[index].pattern);
      }
    };
    add_all(subject_.rule.source.roots, subject_.rule.source.clauses);
    while (!pending.empty()) {
      const PatternId id = pending.back();
      pending.pop_back();
      const Pattern& pattern = program_.patterns[id];
      if (!seen.insert(id).second || pattern.kind == PatternKind::element_type) continue;
      if (pattern.kind == PatternKind::node) {
        for (const NamedOperand& named :
             part(program_.named_operands, program_.node_patterns[pattern.value].named))
          pending.push_back(named.pattern);
      }
      if (pattern.kind != PatternKind::alternatives) {
        add_all(pattern.children, pattern.clauses);
        continue;
      }
      for (const PatternId child : part(program_.pattern_indices, pattern.children)) {
        if (taken_.contains(place_of(child))) {
          pending.push_back(child);
        } else {
          unfired.insert(place_of(child));
        }
      }
    }
    for (const auto& [source, begin, end] : unfired)
      verdict_.unfired_alternatives.push_back(program_.locate({source, begin, end}));
  }

  const Pack& pack_;
  const Program& program_;
  const VerifyOptions& options_;
  Subject subject_;
  Judge judge_;
  Random random_;
  Verdict verdict_;
  std::vector<Candidate> fired_;
  std::unordered_set<std::uint64_t> seen_;
  std::set<Place> taken_;
  std::size_t tried_ = 0, repeats_ = 0;
  std::optional<Candidate> wrong_, broken_;
  bool is_confirmed_ = false;
  std::optional<Instance> silent_;
  std::string obstacle_;
};

}  // namespace

Verdict verify(const Pack& pack, std::string_view name, const HostFactory& make_host,
               const VerifyOptions& options) {
  // The tests that fire the rule tell what it needs: stubs for extern functions, or a target.
  Pack stubbed = pack;
  std::set<std::string_view> targets{""};
  for (std::size_t i = test_count(pack); i-- > 0;) {
    const Test& test = pack.program().tests[i];
    if (test.stubs.count == 0 && test.target.count == 0) continue;
    const TestOutcome outcome = run_test(pack, i, make_host, [](std::string_view) {});
    if (std::count(outcome.fired.begin(), outcome.fired.end(), name) == 0) continue;
    if (test.stubs.count > 0) stubbed = with_stubs(pack, test);
    targets.insert(pack.program()[test.target]);
  }
  const Program& program = stubbed.program();
  const auto rule = std::find_if(program.rules.begin(), program.rules.end(),
                                 [&](const Rule& each) { return program[each.name] == name; });
  if (rule == program.rules.end())
    throw Error(fmt::format("{} has no rule '{}'", pack.name(), name));
  Verdict best;
  for (const std::string_view target : targets) {
    Verdict verdict = Search(pack.dialect(), stubbed, *rule, make_host, target, options).run();
    if (verdict.kind == Verdict::Kind::wrong) return verdict;
    if (verdict.instances >= best.instances) best = std::move(verdict);
  }
  return best;
}

}  // namespace graft
