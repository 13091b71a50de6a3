#include <graft/provenance.hpp>

#include "cli/command.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

class Why final : public Command {
 public:
  Parameters parameters() override {
    return {
        {"NODE", &name_, "The name of a node or value, before or after the rewrites", "", true},
        {"--provenance", &path_, "What 'graft apply --provenance' wrote", "FILE", true},
    };
  }

  Exit run() override {
    print_result(Provenance::load(path_).why(name_, wants_colour(stdout)));
    return Exit::done;
  }

 private:
  std::string name_, path_;
};

}  // namespace

std::unique_ptr<Command> why_command() { return std::make_unique<Why>(); }

}  // namespace graft::cli
