#include <sys/stat.h>
#include <unistd.h>

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include <graft/onnx.hpp>
#include <graft/rewrite.hpp>

#include "cli/command.hpp"
#include "cli/packs.hpp"
#include "cli/signals.hpp"
#include "cli/statistics.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

bool is_standard_output(const std::string& path) {
  struct stat file {
  }, output{};
  return stat(path.c_str(), &file) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
         file.st_dev == output.st_dev && file.st_ino == output.st_ino;
}

class Apply final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters{
        {.names = "MODEL", .target = &input_, .help = "The ONNX file to read", .required = true},
        {"-o,--output", &output_, "The file to write; it may be MODEL", "OUT", true},
    };
    pack_arguments_.add_options(parameters, "Run these packs in order (default: std.cleanup)");
    parameters.insert(
        parameters.end(),
        {
            {"--opset", &opset_, "First convert the model to this newer opset", "N"},
            {"--disable", &options_.disabled, "Leave out a rule or an engine service", "RULE"},
            {"--max-rewrites", &options_.max_rewrites, "Stop after this many rewrites", "N"},
            {"--stats", &wants_statistics_, "Print operator counts, firings and times"},
        });
    return parameters;
  }

  Exit run() override {
    if (pack_arguments_.names.empty()) pack_arguments_.names = {"std.cleanup"};
    packs_ = pack_arguments_.load(onnx::dialect());
    require_disabled_rules();
    statistics_.end_phase("compile");

    onnx::Model& model = model_.emplace(onnx::Model::load(input_));
    statistics_.end_phase("load");
    if (wants_statistics_) statistics_.count_before(model.graph());
    if (opset_) {
      model.raise_opset(static_cast<int>(std::min<std::uint64_t>(*opset_, INT_MAX)));
      statistics_.end_phase("convert");
    }
    rewrite(model);
    if (wants_statistics_) statistics_.count_after(model.graph());

    const bool model_takes_output = wants_statistics_ && is_standard_output(output_);
    {
      const DeferredSignals deferred;
      model.save(output_);
    }
    statistics_.end_phase("save");
    if (wants_statistics_) (model_takes_output ? print_message : print_result)(statistics_.text());
    return Exit::done;
  }

 private:
  void require_disabled_rules() const {
    if (options_.disabled.empty()) return;
    std::vector<std::string> known{"dead_nodes", "duplicates", "inlining"};
    for (const Pack& pack : packs_) {
      for (std::string& name : pack.rule_names()) known.push_back(std::move(name));
    }
    for (const auto& name : options_.disabled) require_known("--disable", "rule", name, known);
  }

  void rewrite(onnx::Model& model) {
    RunOptions options = options_;
    options.print = print_rule_output;
    for (const Pack& pack : packs_) {
      const RunResult result = apply(pack, model, options);
      statistics_.end_phase("run " + pack.name());
      if (wants_statistics_) statistics_.add_firings(result);
      report(result.warnings);
      if (result.stop == RunResult::Stop::max_rewrites) {
        report(Diagnostic::Severity::note,
               fmt::format("stopped at --max-rewrites {}", options_.max_rewrites.value_or(0)));
        return;
      }
      if (options.max_rewrites) *options.max_rewrites -= result.rewrites;
    }
  }

  std::string input_, output_;
  PackArguments pack_arguments_;
  RunOptions options_;
  std::optional<std::uint64_t> opset_;
  bool wants_statistics_ = false;

  Statistics statistics_;
  std::vector<Pack> packs_;
  std::optional<onnx::Model> model_;
};

}  // namespace

std::unique_ptr<Command> apply_command() { return std::make_unique<Apply>(); }

}  // namespace graft::cli
