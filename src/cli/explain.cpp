#include <graft/query.hpp>

#include "cli/command.hpp"
#include "cli/job.hpp"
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
            {"--opset", &job_.opset, "First convert the model to this newer opset", "N"},
            {"--disable", &job_.options.disabled, "Leave out a rule or an engine service", "RULE"},
            {"--json", &wants_json_, "Print the explanation as JSON"},
        });
    return parameters;
  }

  Exit run() override {
    require_model_last("rule", rule_);
    if (pack_arguments_.names.empty()) pack_arguments_.names.emplace_back(default_pack);
    job_.packs = pack_arguments_.load(onnx::dialect());
    job_.check("--disable");
    onnx::Model& model = model_.emplace(onnx::Model::load(input_));
    job_.convert(model);
    options_.disabled = job_.options.disabled;
    options_.limit = limit_.value_or(options_.limit);
    const Explanation explanation = explain_by_rewriting(job_.packs, rule_, model, options_);
    print_result(wants_json_ ? to_json(explanation) : render(explanation, wants_colour(stdout)));
    return Exit::done;
  }

 private:
  std::string rule_, input_;
  PackArguments pack_arguments_;
  Job job_;
  ExplainOptions options_;
  std::optional<std::uint64_t> limit_;
  bool wants_json_ = false;
  std::optional<onnx::Model> model_;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<Explain>(); }

}  // namespace graft::cli
