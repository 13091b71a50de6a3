#include <graft/onnx.hpp>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "driver/show.hpp"

namespace graft::cli {
namespace {

class Show final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters{{"MODEL", &input_, "An ONNX file, or -", "", true}};
    for (Option& option : view_.option_table()) parameters.push_back(std::move(option));
    return parameters;
  }

  Exit run() override {
    print_result(show(onnx::dialect(), model_.emplace(onnx::Model::load(input_)), view_));
    return Exit::done;
  }

 private:
  std::string input_;
  View view_;
  std::optional<onnx::Model> model_;
};

}  // namespace

std::unique_ptr<Command> show_command() { return std::make_unique<Show>(); }

}  // namespace graft::cli
