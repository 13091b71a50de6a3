#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/packs.hpp"
#include "cli/signals.hpp"
#include "cli/terminal.hpp"
#include "onnx/io/output_file.hpp"

namespace graft::cli {
namespace {

class Apply final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters{{"MODEL", &input_, "The ONNX file to read, or -", "", true}};
    pack_arguments_.add_options(parameters, "Run these packs in order (default: std.cleanup)");
    for (Option& option : job_.option_table(Job::Purpose::apply)) {
      parameters.push_back(std::move(option));
    }
    parameters.push_back({"--json", &wants_json_, "Print what --stats shows as JSON"});
    return parameters;
  }

  Exit run() override {
    job_.check_outputs(input_);
    const auto is_printed = [](const auto& path) {
      return path && onnx::is_standard_output(*path);
    };
    const bool file_takes_output = is_printed(job_.output) || is_printed(job_.provenance_file);
    if (wants_json_ && file_takes_output) {
      throw UsageError("--json needs standard output, and a file is written there");
    }
    job_.wants_statistics |= wants_json_;
    job_.options.print = print_rule_output;
    job_.warn = [](std::span<const Diagnostic> warnings) { report(warnings); };
    pack_arguments_.load_into(job_);
    job_.end_phase("compile");

    onnx::Model& model = model_.emplace(onnx::Model::load(input_));
    try {
      const RunResult result = job_.run(model);
      if (result.stop == RunResult::Stop::max_rewrites) {
        report(Diagnostic::Severity::note,
               fmt::format("stopped at --max-rewrites {}", result.rewrites));
      }
    } catch (const UnmetRequirement& unmet) {
      report(unmet.diagnostics());
      if (unmet.explanation) print_message(render(*unmet.explanation, wants_colour(stderr)));
      return Exit::fault;
    }
    {
      const DeferredSignals deferred;
      job_.save(model);
    }
    if (wants_json_) {
      print_result(to_json(job_.statistics()));
    } else if (job_.wants_statistics) {
      (file_takes_output ? print_message : print_result)(render(job_.statistics()));
    }
    return Exit::done;
  }

 private:
  std::string input_;
  PackArguments pack_arguments_;
  onnx::Job job_;
  bool wants_json_ = false;
  std::optional<onnx::Model> model_;
};

}  // namespace

std::unique_ptr<Command> apply_command() { return std::make_unique<Apply>(); }

}  // namespace graft::cli
