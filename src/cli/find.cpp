#include <graft/onnx.hpp>
#include <graft/query.hpp>

#include "cli/command.hpp"
#include "cli/packs.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

class Find final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters{
        {"PATTERN", &pattern_, "What would follow 'match' in a rule", "", true},
        {"MODEL", &input_, "The ONNX file to search", "", true},
    };
    pack_arguments_.add_options(parameters, "Let the pattern use this pack's definitions");
    parameters.insert(
        parameters.end(),
        {
            {"--limit", &limit_, "List at most this many matches", "N"},
            {"--count", &wants_count_, "Print only the number of matches", "", false, true},
            {"--json", &wants_json_, "Print the matches as JSON", "", false, true},
            {"--dot", &wants_dot_, "Print a picture of each, for Graphviz", "", false, true},
        });
    return parameters;
  }

  Exit run() override {
    require_model_last("pattern", pattern_);
    const Query query = pack_arguments_.query(onnx::dialect(), pattern_, pack_arguments_.options());
    report(query.pack().warnings());
    onnx::Model& model = model_.emplace(onnx::Model::load(input_));
    FindOptions options;
    if (limit_ || wants_count_) options.limit = wants_count_ ? 0 : *limit_;
    const Matches matches = find(query, model, options);
    print_result(wants_count_  ? std::to_string(matches.count) + '\n'
                 : wants_json_ ? to_json(matches, model)
                 : wants_dot_  ? to_dot(matches, model)
                               : render(matches, model, wants_colour(stdout)));
    if (matches.count == 0 && !wants_count_ && !wants_json_ && !wants_dot_) {
      print_message(render(explain(query, model, {.limit = 1}), wants_colour(stderr)));
    }
    return Exit::done;
  }

 private:
  std::string pattern_, input_;
  PackArguments pack_arguments_;
  std::optional<std::uint64_t> limit_;
  bool wants_count_ = false, wants_json_ = false, wants_dot_ = false;
  std::optional<onnx::Model> model_;
};

}  // namespace

std::unique_ptr<Command> find_command() { return std::make_unique<Find>(); }

}  // namespace graft::cli
