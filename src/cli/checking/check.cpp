#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/checking/dialect.hpp"
#include "cli/command.hpp"
#include "cli/packs.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

class Check final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters{{"--json", &json_, "Print the errors and warnings as a JSON list"}};
    pack_arguments_.add_positional(parameters, "A .rule file, a folder of them or a dotted name");
    dialect_.add_option(parameters);
    return parameters;
  }

  Exit run() override {
    PackOptions options = pack_arguments_.options();
    options.allow_missing_externs = true;
    std::vector<Diagnostic> diagnostics;
    const std::vector<Pack> packs = pack_arguments_.load(dialect_.load(), options, diagnostics);
    if (json_) {
      print_result(to_json(diagnostics) + '\n');
    } else {
      report(diagnostics);
      for (const Pack& pack : packs) {
        print_result(fmt::format("{}: ok, {}\n", printable(pack.name()),
                                 counted(pack.rule_names().size(), "rule")));
      }
    }
    return packs.size() == pack_arguments_.names.size() ? Exit::done : Exit::fault;
  }

 private:
  PackArguments pack_arguments_;
  DialectArgument dialect_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<Check>(); }

}  // namespace graft::cli
