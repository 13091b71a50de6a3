#include "cli/arguments.hpp"

#include <filesystem>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/terminal.hpp"
#include "driver/options.hpp"

namespace graft::cli {
namespace {

// An option's values are taken as they were typed: CLI11's own conversions give brackets and
// commas a meaning, and read "-1" as a huge count.
CLI::Option* add(CLI::App& app, const Parameter& parameter) {
  if (std::holds_alternative<bool*>(parameter.target)) {
    const auto set = [&parameter] { parameter.set({}); };
    return app.add_flag_callback(parameter.names, set, parameter.help);
  }
  const auto store = [&parameter](const std::vector<std::string>& values) {
    for (const std::string& value : values) parameter.set(value);
    return true;
  };
  CLI::Option* option = app.add_option(parameter.names, CLI::callback_t(store), parameter.help);
  option->type_name(parameter.value_name)->required(parameter.required);
  const bool is_repeated = std::holds_alternative<std::vector<std::string>*>(parameter.target) ||
                           std::holds_alternative<Option::List>(parameter.target) ||
                           std::holds_alternative<Option::Pairs>(parameter.target);
  if (is_repeated) option->take_all();
  if (is_repeated && option->get_positional()) option->expected(1, -1)->allow_extra_args();
  return option;
}

// A misspelt option comes first, since it may be why something else seems to be missing.
void reject_unknown_options(const CLI::App& app) {
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  for (const std::string& word : app.remaining()) {
    if (word == "--") return;
    if (!word.starts_with('-') || word == "-") continue;
    const std::string name = word.substr(0, word.find('='));
    std::string hint = suggestion(name, known);
    if (hint.empty() && !word.starts_with("--")) {
      hint = "; put '--' before an argument that starts with '-'";
    }
    throw UsageError(("there is no option '" + name).append("'").append(hint));
  }
}

[[noreturn]] void reject_argument(const CLI::App& app) {
  std::vector<std::string> words = app.remaining();
  std::erase(words, "--");
  const std::string word = words.empty() ? "--" : words.front();
  const bool is_pack = word.ends_with(".rule") || word.starts_with("std.");
  const bool needs_option = is_pack && app.get_option_no_throw("-r") != nullptr;
  throw UsageError("unexpected argument '" + word + "'" +
                   (needs_option ? "; put -r before each pack" : ""));
}

}  // namespace

void require_model_last(const char* what, const std::string& first) {
  std::error_code ignored;
  if (!first.ends_with(".onnx") || !std::filesystem::exists(first, ignored)) return;
  throw UsageError("the " + std::string(what) + " comes first, and then the model");
}

bool parse_arguments(const char* summary, const Parameters& parameters, int argc, char** argv) {
  CLI::App app(summary, std::string("graft ") + argv[0]);
  std::vector<CLI::Option*> exclusive;
  for (const Parameter& parameter : parameters) {
    CLI::Option* option = add(app, parameter);
    if (!parameter.exclusive) continue;
    for (CLI::Option* other : exclusive) option->excludes(other);
    exclusive.push_back(option);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    print_result(app.help());
    return false;
  } catch (const CLI::ParseError& error) {
    reject_unknown_options(app);
    if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) reject_argument(app);
    throw UsageError(error.what());
  }
  return true;
}

}  // namespace graft::cli
