#include <graft/check.hpp>
#include <graft/onnx.hpp>
#include <limits>

#include "cli/command.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

class Diff final : public Command {
 public:
  Parameters parameters() override {
    return {
        {.names = "A", .target = &first_path_, .help = "An ONNX file", .required = true},
        {.names = "B", .target = &second_path_, .help = "Another", .required = true},
        {"--values", &compares_values_, "Run both, and compare their results"},
        {"--feed", &feeds_, "Run them on these inputs, in place of seeded ones", "FILE.npz"},
        {"--all", &shows_all_, "List every difference, and not only the first 20 of each kind"},
    };
  }

  Exit run() override {
    CheckOptions options;
    for (const std::string& path : feeds_) options.feeds.push_back(read_npz(path));
    first_ = onnx::Model::load(first_path_);
    second_ = onnx::Model::load(second_path_);
    // An initializer that is also an input counts as both an input and a weight.
    std::vector<std::string> interface = diff(onnx::dialect(), *first_, *second_).interface;
    for (onnx::Model* model : {&*first_, &*second_})
      model->edit_interface({.freezes_initializers = true});
    ModelDiff found = diff(onnx::dialect(), *first_, *second_,
                           compares_values_ || !feeds_.empty() ? &options : nullptr);
    found.interface = std::move(interface);
    print_result(render(found, shows_all_ ? std::numeric_limits<std::size_t>::max() : 20,
                        wants_colour(stdout)));
    return found.is_empty() ? Exit::done : Exit::fault;
  }

 private:
  std::string first_path_, second_path_;
  std::vector<std::string> feeds_;
  bool compares_values_ = false, shows_all_ = false;
  std::optional<onnx::Model> first_, second_;
};

}  // namespace

std::unique_ptr<Command> diff_command() { return std::make_unique<Diff>(); }

}  // namespace graft::cli
