#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cli/checking/dialect.hpp"
#include "cli/command.hpp"
#include "cli/packs.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

class Test final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters;
    pack_arguments_.add_positional(parameters, "A .rule file, a folder of them or a dotted name");
    dialect_.add_option(parameters);
    return parameters;
  }

  Exit run() override {
    std::size_t passed = 0, failed = 0;
    for (const Pack& pack : load_for_checking(pack_arguments_, dialect_.load())) {
      if (test_count(pack) == 0)
        print_message(fmt::format("{} has no tests\n", printable(pack.name())));
      std::vector<TestOutcome> outcomes;
      for (std::size_t i = 0; i < test_count(pack); ++i) {
        outcomes.push_back(run_test(pack, i, dialect_.hosts(), print_rule_output));
        ++(outcomes.back().passed ? passed : failed);
        print_result(render(outcomes.back(), wants_colour(stdout)));
        report(outcomes.back().diagnostics);
      }
      const std::vector<std::string> untested = untested_rules(pack, outcomes);
      if (!untested.empty())
        print_result(fmt::format("no test fires: {}\n", fmt::join(untested, ", ")));
    }
    print_result(fmt::format("{} passed, {} failed\n", passed, failed));
    return failed == 0 ? Exit::done : Exit::fault;
  }

 private:
  PackArguments pack_arguments_;
  DialectArgument dialect_;
};

}  // namespace

std::unique_ptr<Command> test_command() { return std::make_unique<Test>(); }

}  // namespace graft::cli
