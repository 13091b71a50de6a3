#include <fmt/core.h>

#include <graft/onnx.hpp>

#include "base/text.hpp"
#include "check/rule_tests.hpp"
#include "cli/command.hpp"
#include "cli/packs.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

std::unique_ptr<Host> empty_model(int opset) {
  return std::make_unique<onnx::Model>(onnx::Model::empty(opset == 0 ? onnx::newest_opset : opset));
}

class Test final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters;
    pack_arguments_.add_positional(parameters, "A .rule file, a folder of them or a dotted name");
    return parameters;
  }

  Exit run() override {
    std::size_t passed = 0, failed = 0;
    for (const Pack& pack : pack_arguments_.load(onnx::dialect())) {
      if (test_count(pack) == 0)
        print_message(fmt::format("{} has no tests\n", printable(pack.name())));
      for (std::size_t i = 0; i < test_count(pack); ++i) {
        const TestOutcome outcome = run_test(pack, i, empty_model, print_rule_output);
        ++(outcome.passed ? passed : failed);
        const bool lacks_values = outcome.passed && !outcome.not_run.empty();
        print_result(
            fmt::format("{} {}{}\n", outcome.passed ? "ok    " : "FAILED", printable(outcome.name),
                        lacks_values ? " (not run on values: " + outcome.not_run + ")" : ""));
        report(outcome.diagnostics);
      }
    }
    print_result(fmt::format("{} passed, {} failed\n", passed, failed));
    return failed == 0 ? Exit::done : Exit::fault;
  }

 private:
  PackArguments pack_arguments_;
};

}  // namespace

std::unique_ptr<Command> test_command() { return std::make_unique<Test>(); }

}  // namespace graft::cli
