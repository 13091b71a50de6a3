#include <sys/stat.h>
#include <unistd.h>

#include <fmt/core.h>

#include <graft/onnx.hpp>
#include <graft/rewrite.hpp>

#include "cli/command.hpp"
#include "cli/job.hpp"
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
            {"--opset", &job_.opset, "First convert the model to this newer opset", "N"},
            {"--disable", &job_.options.disabled, "Leave out a rule or an engine service", "RULE"},
            {"--max-rewrites", &job_.options.max_rewrites, "Stop after this many rewrites", "N"},
            {"--provenance", &provenance_, "Write each node's history, for 'graft why'", "FILE"},
            {"--stats", &wants_statistics_, "Print operator counts, firings and times"},
        });
    return parameters;
  }

  Exit run() override {
    if (provenance_) require_own_place("--provenance", *provenance_, input_, output_);
    if (pack_arguments_.names.empty()) pack_arguments_.names.emplace_back(default_pack);
    job_.packs = pack_arguments_.load(onnx::dialect());
    job_.check("--disable");
    statistics_.end_phase("compile");

    onnx::Model& model = model_.emplace(onnx::Model::load(input_));
    if (provenance_) job_.options.observers.push_back(&recorder_.emplace(model));
    statistics_.end_phase("load");
    if (wants_statistics_) statistics_.count_before(model.graph());
    job_.convert(model);
    if (job_.opset) statistics_.end_phase("convert");
    rewrite(model);
    if (wants_statistics_) statistics_.count_after(model.graph());

    const bool file_takes_output =
        wants_statistics_ &&
        (is_standard_output(output_) || (provenance_ && is_standard_output(*provenance_)));
    save(model);
    statistics_.end_phase("save");
    if (wants_statistics_) (file_takes_output ? print_message : print_result)(statistics_.text());
    return Exit::done;
  }

 private:
  void rewrite(onnx::Model& model) {
    job_.options.print = print_rule_output;
    const RunResult total = job_.rewrite(model, [this](const Pack& pack, const RunResult& result) {
      statistics_.end_phase("run " + pack.name());
      report(result.warnings);
    });
    if (wants_statistics_) statistics_.set_firings(total.firings);
    if (total.stop == RunResult::Stop::max_rewrites) {
      report(Diagnostic::Severity::note,
             fmt::format("stopped at --max-rewrites {}", total.rewrites));
    }
  }

  void save(const onnx::Model& model) {
    const DeferredSignals deferred;
    if (!recorder_ || !provenance_) return model.save(output_);
    save_with_provenance(*recorder_, *provenance_, [&] { model.save(output_); });
  }

  std::string input_, output_;
  std::optional<std::string> provenance_;
  PackArguments pack_arguments_;
  Job job_;
  bool wants_statistics_ = false;

  Statistics statistics_;
  std::optional<onnx::Model> model_;
  std::optional<ProvenanceRecorder> recorder_;
};

}  // namespace

std::unique_ptr<Command> apply_command() { return std::make_unique<Apply>(); }

}  // namespace graft::cli
