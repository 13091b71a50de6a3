#include <graft/query.hpp>

#include "cli/command.hpp"
#include "cli/packs.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

class Explain final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters{
        {"RULE", &rule_, "A rule of the packs, as NAME or PACK.NAME", "", true},
        {"MODEL", &input_, "The ONNX file to try it on", "", true},
    };
    pack_arguments_.add_options(parameters,
                                "The packs as 'apply' gets them (default: std.cleanup)");
    parameters.insert(
        parameters.end(),
        {
            {"--at", &options_.at, "Only matches that start at, or take in, this node", "NODE"},
            {"--limit", &limit_, "Show this many kinds of miss (default: 3)", "N"},
            {"--json", &wants_json_, "Print the explanation as JSON"},
        });
    for (Option& option : job_.option_table(Job::Purpose::explain)) {
      parameters.push_back(std::move(option));
    }
    return parameters;
  }

  Exit run() override {
    require_model_last("rule", rule_);
    pack_arguments_.load_into(job_);
    onnx::Model& model = model_.emplace(onnx::Model::load(input_));
    options_.limit = limit_.value_or(options_.limit);
    const Explanation explanation = job_.explain(rule_, model, options_);
    print_result(wants_json_ ? to_json(explanation) : render(explanation, wants_colour(stdout)));
    return Exit::done;
  }

 private:
  std::string rule_, input_;
  PackArguments pack_arguments_;
  onnx::Job job_;
  ExplainOptions options_;
  std::optional<std::uint64_t> limit_;
  bool wants_json_ = false;
  std::optional<onnx::Model> model_;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<Explain>(); }

}  // namespace graft::cli
