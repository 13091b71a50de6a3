#include "check/rule_tests.hpp"

#include <graft/rewrite.hpp>

#include "base/text.hpp"
#include "check/test_structure.hpp"
#include "check/test_values.hpp"
#include "interp/infer.hpp"
#include "rewrite/worklist.hpp"

namespace graft {
namespace {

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
  const auto outputs = context.graph.outputs(RegionId{0});
  const std::vector<ValueId> found(outputs.begin(), outputs.end());
  const auto found_note = [&] { return Note{"found     " + spell(context, graph, found), {}}; };
  if (test.expected.count == 0) {
    if (!is_changed) return std::nullopt;
    return Diagnostic{.message = "the graph should have stayed unchanged", .notes = {found_note()}};
  }
  // `expect Conv(x, w * 2)` may mean a folded weight, or a Mul that stays.
  std::optional<Diagnostic> failure;
  for (const bool computes : {true, false}) {
    try {
      const std::vector<ValueId> expected = graph.build_expected(computes);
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

void run_checked(const Pack& pack, const Test& test, Host& host, const RunOptions& options,
                 TestOutcome& outcome) {
  Context context(pack, host);
  context.print = options.print;
  TestGraph graph(context, test);
  graph.build_input();
  ValueCheck values(context, graph);

  const std::size_t nodes_before = all_nodes(context.graph).size();
  const RunResult run = apply(pack, host, options);
  outcome.diagnostics = run.warnings;
  infer_types(pack, host);
  context.begin(RegionId{0});
  std::optional<Diagnostic> failure =
      check_structure(context, graph, test, has_changed(context.graph, run, nodes_before));
  context.roll_back();
  if (!failure && run.rewrites > 0) {
    failure = values.compare(context);
    outcome.not_run = values.not_run();
  }
  outcome.passed = !failure;
  if (!failure) return;
  failure->message =
      fmt::format("test \"{}\" fails: {}", printable(outcome.name), failure->message);
  failure->location = pack.program().locate(test.expect_range);
  failure->notes.push_back({list_firings(run), {}});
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
    run_checked(pack, test, *make_host(test.opset), {.print = print}, outcome);
  } catch (const Error& error) {
    for (Diagnostic diagnostic : error.diagnostics()) {
      diagnostic.notes.push_back(
          {fmt::format("in the test \"{}\"", printable(outcome.name)), program.locate(test.range)});
      outcome.diagnostics.push_back(std::move(diagnostic));
    }
  }
  return outcome;
}

}  // namespace graft
