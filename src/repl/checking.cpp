// The commands that test and verify rules.
#include <fmt/format.h>

#include "driver/options.hpp"
#include "explain/lookup.hpp"
#include "repl/session.hpp"

namespace graft::repl {

void Session::run_typed_test(std::string_view key) {
  const Pack pack = rulebook_.with_typed_tests(key);
  const TestOutcome outcome = run_test(pack, 0, hosts_, console_.print_rule_output);
  print(render(outcome, console_.has_colour));
  if (!outcome.passed) throw Error(outcome.diagnostics);
  console_.report(outcome.diagnostics);
}

void Session::test(std::string_view /*nothing*/) {
  std::vector<Pack> packs = rulebook_.loaded();
  packs.push_back(rulebook_.with_typed_tests());
  std::size_t passed = 0, failed = 0;
  for (const Pack& pack : packs) {
    for (std::size_t i = 0; i < test_count(pack); ++i) {
      check_cancel(&console_.interrupted);
      const TestOutcome outcome = run_test(pack, i, hosts_, console_.print_rule_output);
      ++(outcome.passed ? passed : failed);
      console_.report(outcome.diagnostics);
    }
  }
  const std::string summary = fmt::format("{} passed, {} failed", passed, failed);
  if (failed > 0) throw Error(summary);
  print(summary + '\n');
}

void Session::verify(std::string_view name) {
  const std::vector<Pack> packs = rulebook_.packs();
  std::vector<std::pair<const Pack*, std::string>> chosen;
  for (const Pack& pack : packs) {
    for (std::string& rule : name.empty() ? own_rules(pack) : pack.rule_names()) {
      if (name.empty() ? &pack == &packs.back() : rule == name) chosen.emplace_back(&pack, rule);
    }
  }
  if (chosen.empty() && name.empty()) throw Error("there is no rule to verify");
  if (chosen.empty()) {
    throw Error(
        fmt::format("there is no rule '{}'{}", name, suggestion(name, rulebook_.rule_names())));
  }
  std::size_t wrong = 0;
  for (const auto& [pack, rule] : chosen) {
    const Verdict verdict = graft::verify(*pack, rule, hosts_, {.cancel = &console_.interrupted});
    console_.print_result(render(verdict, console_.has_colour));
    wrong += verdict.kind == Verdict::Kind::wrong ? 1 : 0;
  }
  if (wrong > 0)
    throw Error(fmt::format("{} {} wrong", wrong, wrong == 1 ? "rule is" : "rules are"));
}

}  // namespace graft::repl
