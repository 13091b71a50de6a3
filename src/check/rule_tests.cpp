// Runs the `test`s of a pack.
#include <graft/check.hpp>

#include "base/report.hpp"
#include "base/text.hpp"
#include "check/caveats.hpp"
#include "check/test_setting.hpp"
#include "check/test_structure.hpp"
#include "check/trials.hpp"

#include "interp/infer.hpp"
#include "rewrite/worklist.hpp"

namespace graft {
namespace {

using namespace check;

constexpr std::string_view structure_hint =
    "if only its structure matters, write `@structure_only` before it";

std::string list_firings(const RunResult& run) {
  std::string text;
  for (const RunResult::Firings& firings : run.firings) {
    text += fmt::format("{}'{}'", text.empty() ? "" : ", ", firings.rule);
    if (firings.count > 1) text += fmt::format(" {} times", firings.count);
  }
  return text.empty() ? "no rule fired" : "fired: " + text;
}

// A number that a test writes twice is two constants, and merging them is no change to speak of.
bool has_changed(const Graph& graph, const RunResult& run, std::size_t nodes_before) {
  const bool merged_only = run.firings.size() == 1 && run.firings.front().rule == "duplicates";
  return merged_only ? all_nodes(graph).size() != nodes_before : run.rewrites > 0;
}

std::optional<Diagnostic> check_structure(Context& context, TestGraph& graph, const Test& test,
                                          bool is_changed) {
  const Results found = graph.found();
  const auto found_note = [&] { return Note{"found     " + spell(context, graph, found), {}}; };
  if (!test.has_expect) {
    if (is_changed) return std::nullopt;
    return Diagnostic{.message = "no rule fires", .label = "without `expect`, one must"};
  }
  if (test.expected.count == 0) {
    if (!is_changed) return std::nullopt;
    return Diagnostic{.message = "the graph should have stayed unchanged", .notes = {found_note()}};
  }
  // `expect Conv(x, w * 2)` may mean a folded weight, or a Mul that stays.
  std::optional<Diagnostic> failure;
  for (const bool computes : {true, false}) {
    try {
      const Results expected = graph.build_expected(computes);
      const auto difference = structural_difference(context, graph, expected, found);
      if (!difference) return std::nullopt;
      if (!computes) break;
      failure =
          Diagnostic{.message = "the result is not the expected one",
                     .label = *difference,
                     .notes = {{"expected  " + spell(context, graph, expected), {}}, found_note()}};
    } catch (const Error&) {
      if (computes) throw;
    }
    context.roll_back();
  }
  return failure;
}

std::optional<Diagnostic> check_values(const Pack& pack, const Test& test, Host& original,
                                       Host& rewritten, const Leeway& leeway,
                                       std::string& not_run) {
  const std::vector<std::string> input_names = [&] {
    Context context(pack, original);
    TestGraph graph(context, test);
    graph.build_input();
    return graph.input_names();
  }();
  Evaluator before(pack, original), after(pack, rewritten);
  const TrialResults results = run_trials({before, after, leeway});
  if (results.compared > 0 && !results.failure) return std::nullopt;
  if (!results.failure) {
    not_run = results.obstacle;
    return Diagnostic{.message = "its values cannot be compared",
                      .label = results.obstacle,
                      .notes = {{std::string(structure_hint), {}}}};
  }
  Diagnostic failure{
      .message = results.failure->stall ? "the rewritten graph does not run"
                                        : "the rewritten graph gives other values",
      .label = describe(*results.failure, original.graph().outputs(main_region).size())};
  if (results.failure->stall && results.failure->stall->fault.empty())
    failure.notes.push_back({std::string(structure_hint), {}});
  for (std::string& line : evidence(*results.failure, input_names))
    failure.notes.push_back({std::move(line), {}});
  return failure;
}

void run_checked(const Pack& pack, const Test& test, const HostFactory& make_host,
                 const RunOptions& options, TestOutcome& outcome) {
  const std::unique_ptr<Host> host = make_host(test.opset);
  Context context(pack, *host);
  context.print = options.print;
  TestGraph graph(context, test);
  graph.build_input();

  const std::size_t nodes_before = all_nodes(context.graph).size();
  const RunResult run = apply(pack, *host, options);
  outcome.diagnostics = run.warnings;
  Caveats caveats;
  for (const RunResult::Firings& firings : run.firings) {
    outcome.fired.push_back(firings.rule);
    caveats.add(pack, firings.rule);
  }
  outcome.caveats =
      test.is_structure_only ? std::vector<std::string>{"structure only"} : caveats.sentences();
  infer_types(pack, *host);
  context.begin(main_region);
  std::optional<Diagnostic> failure =
      check_structure(context, graph, test, has_changed(context.graph, run, nodes_before));
  context.roll_back();
  if (!failure && run.rewrites > 0 && !test.is_structure_only)
    failure =
        check_values(pack, test, *make_host(test.opset), *host, caveats.leeway, outcome.not_run);
  outcome.passed = !failure;
  if (!failure) return;
  failure->message =
      fmt::format("test \"{}\" fails: {}", printable(outcome.name), failure->message);
  failure->location = pack.program().locate(test.expect_range);
  if (test.has_expect || run.rewrites > 0) failure->notes.push_back({list_firings(run), {}});
  outcome.diagnostics.push_back(std::move(*failure));
}

}  // namespace

std::size_t test_count(const Pack& pack) { return pack.program().tests.size(); }

TestOutcome run_test(const Pack& pack, std::size_t index, const HostFactory& make_host,
                     const std::function<void(std::string_view)>& print) {
  const Program& program = pack.program();
  const Test& test = program.tests[index];
  TestOutcome outcome{std::string(program[test.name])};
  try {
    const TestSetting setting(pack, program[test.target]);
    RunOptions options = setting.options();
    options.print = print;
    run_checked(with_stubs(pack, test), test, make_host, options, outcome);
  } catch (const Error& error) {
    for (Diagnostic diagnostic : error.diagnostics()) {
      diagnostic.notes.push_back(
          {fmt::format("in the test \"{}\"", printable(outcome.name)), program.locate(test.range)});
      outcome.diagnostics.push_back(std::move(diagnostic));
    }
  }
  return outcome;
}

std::vector<std::string> own_rules(const Pack& pack) {
  const Program& program = pack.program();
  std::vector<std::string> names;
  for (const Rule& rule : program.rules) {
    if (program[rule.pack] == pack.name()) names.emplace_back(program[rule.name]);
  }
  return names;
}

std::vector<std::string> untested_rules(const Pack& pack, std::span<const TestOutcome> outcomes) {
  std::vector<std::string> names = own_rules(pack);
  for (const TestOutcome& outcome : outcomes) {
    for (const std::string& rule : outcome.fired) std::erase(names, rule);
  }
  return names;
}

std::string render(const TestOutcome& outcome, bool colour) {
  std::string line = outcome.passed ? painted(Style::green, "ok    ", colour)
                                    : painted(Style::red, "FAILED", colour);
  line += ' ' + printable(outcome.name);
  for (const std::string& caveat : outcome.caveats) line += " (" + caveat + ")";
  return line + '\n';
}

}  // namespace graft
