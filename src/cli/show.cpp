#include <graft/onnx.hpp>
#include <graft/query.hpp>

#include "cli/command.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

class Show final : public Command {
 public:
  Parameters parameters() override { return {{"MODEL", &input_, "An ONNX file", "", true}}; }

  Exit run() override {
    print_result(summarize(onnx::dialect(), model_.emplace(onnx::Model::load(input_))));
    return Exit::done;
  }

 private:
  std::string input_;
  std::optional<onnx::Model> model_;
};

}  // namespace

std::unique_ptr<Command> show_command() { return std::make_unique<Show>(); }

}  // namespace graft::cli
