#include <graft/provenance.hpp>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "onnx/io/input_file.hpp"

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
    const Provenance provenance =
        onnx::is_standard_stream(path_)
            ? Provenance::from_json(onnx::InputFile(path_).bytes(), "standard input")
            : Provenance::load(path_);
    print_result(provenance.why(name_, wants_colour(stdout)));
    return Exit::done;
  }

 private:
  std::string name_, path_;
};

}  // namespace

std::unique_ptr<Command> why_command() { return std::make_unique<Why>(); }

}  // namespace graft::cli
