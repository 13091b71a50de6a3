#include "cli/checking/dialect.hpp"
#include "cli/command.hpp"
#include "cli/packs.hpp"
#include "cli/terminal.hpp"
#include "editor/manual.hpp"

namespace graft::cli {
namespace {

class Doc final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters{{.names = "NAME",
                           .target = &name_,
                           .help = "An operator, builtin, pattern, function, param, rule or pack",
                           .required = true}};
    pack_arguments_.add_options(parameters, "Look in this pack too");
    dialect_.add_option(parameters);
    return parameters;
  }

  Exit run() override {
    const Dialect dialect = dialect_.load();
    print_result(editor::describe(dialect, load_for_checking(pack_arguments_, dialect), name_));
    return Exit::done;
  }

 private:
  std::string name_;
  PackArguments pack_arguments_;
  DialectArgument dialect_;
};

}  // namespace

std::unique_ptr<Command> doc_command() { return std::make_unique<Doc>(); }

}  // namespace graft::cli
