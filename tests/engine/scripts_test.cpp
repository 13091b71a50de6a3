// Runs scripts/*.rule. A line of dashes in a comment starts another pack. Its tests must pass,
// except where a comment such as `#    ^ error: text` expects a report at that column of the line
// above.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <graft/onnx.hpp>
#include <set>

#include <graft/check.hpp>

namespace {

using namespace graft;

struct Expectation {
  std::uint32_t line, column;
  std::string text;
};

struct Script {
  SourceFile source;
  std::vector<Expectation> expectations;
};

std::vector<Script> read_scripts(const std::filesystem::path& path) {
  std::vector<Script> scripts{{{path.string(), ""}}};
  std::ifstream file(path);
  std::uint32_t number = 0, code_line = 0;
  for (std::string line; std::getline(file, line);) {
    // Blank lines in front keep the line numbers those of the file.
    if (line.starts_with("# ---")) scripts.push_back({{path.string(), std::string(number, '\n')}});
    ++number;
    scripts.back().source.text += line + '\n';
    const std::size_t caret = line.find("^ ");
    if (!line.starts_with('#') || caret == std::string::npos) {
      code_line = number;
      continue;
    }
    scripts.back().expectations.push_back(
        {code_line, static_cast<std::uint32_t>(caret + 1), line.substr(caret + 2)});
  }
  return scripts;
}

std::unique_ptr<Host> empty_model(int opset) {
  return std::make_unique<onnx::Model>(onnx::Model::empty(opset == 0 ? onnx::newest_opset : opset));
}

std::vector<Diagnostic> run(const SourceFile& source) {
  std::vector<Diagnostic> reports;
  try {
    const Pack pack = Pack::compile(onnx::dialect(), source, {.allow_missing_externs = true});
    CHECK(test_count(pack) > 0);
    for (std::size_t i = 0; i < test_count(pack); ++i) {
      const TestOutcome outcome = run_test(pack, i, empty_model);
      reports.insert(reports.end(), outcome.diagnostics.begin(), outcome.diagnostics.end());
    }
  } catch (const Error& error) {
    return error.diagnostics();
  }
  return reports;
}

// The position may be that of the report or of one of its notes.
bool meets(const Diagnostic& report, const Expectation& expected) {
  const auto is_there = [&](const Location& place) {
    return place.line == expected.line && place.column == expected.column;
  };
  if (expected.text.starts_with("note: ")) {
    return std::any_of(report.notes.begin(), report.notes.end(), [&](const Note& note) {
      return is_there(note.location.line == 0 ? report.location : note.location) &&
             note.message.find(expected.text.substr(6)) != std::string::npos;
    });
  }
  const bool is_error = report.severity == Diagnostic::Severity::error;
  const std::size_t colon = expected.text.find(": ");
  return is_there(report.location) &&
         expected.text.substr(0, colon) == (is_error ? "error" : "warning") &&
         (report.message + " " + report.label).find(expected.text.substr(colon + 2)) !=
             std::string::npos;
}

}  // namespace

TEST_CASE("the scripts do what they say") {
  const std::filesystem::directory_iterator folder("tests/engine/scripts");
  const std::set<std::filesystem::path> paths(begin(folder), end(folder));
  REQUIRE(!paths.empty());
  for (const std::filesystem::path& path : paths) {
    for (const Script& script : read_scripts(path)) {
      const std::vector<Diagnostic> reports = run(script.source);
      for (const Diagnostic& report : reports) {
        const bool is_expected =
            std::any_of(script.expectations.begin(), script.expectations.end(),
                        [&](const Expectation& expected) { return meets(report, expected); });
        CHECK_MESSAGE(is_expected, render(report));
      }
      for (const Expectation& expected : script.expectations) {
        const bool is_met =
            std::any_of(reports.begin(), reports.end(),
                        [&](const Diagnostic& report) { return meets(report, expected); });
        CHECK_MESSAGE(is_met, path.string(), ":", expected.line, ":", expected.column, " lacks ",
                      expected.text);
      }
    }
  }
}
