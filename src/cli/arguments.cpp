#include "cli/arguments.hpp"

#include <charconv>
#include <filesystem>
#include <type_traits>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/packs.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

std::uint64_t parse_count(const char* names, const std::string& text) {
  std::uint64_t count = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc() || stop != end) {
    throw UsageError(std::string(names) + " takes a whole number from 0 up, not '" + text + "'");
  }
  return count;
}

// An option's values are taken as they were typed: CLI11's own conversions give brackets and
// commas a meaning, and read "-1" as a huge count.
template <class Target>
CLI::Option* add_valued(CLI::App& app, const Parameter& parameter, Target* target) {
  constexpr bool repeated = std::is_same_v<Target, std::vector<std::string>>;
  const auto store = [&parameter, target](const std::vector<std::string>& values) {
    if constexpr (repeated) {
      *target = values;
    } else if constexpr (std::is_same_v<Target, std::optional<std::uint64_t>>) {
      *target = parse_count(parameter.names, values.front());
    } else {
      *target = values.front();
    }
    return true;
  };
  CLI::Option* option = app.add_option(parameter.names, CLI::callback_t(store), parameter.help);
  option->type_name(parameter.value_name)->required(parameter.required);
  if (repeated) option->take_all();
  if (repeated && option->get_positional()) option->expected(1, -1)->allow_extra_args();
  return option;
}

CLI::Option* add(CLI::App& app, const Parameter& parameter) {
  return std::visit(
      [&]<class Target>(Target* target) {
        if constexpr (std::is_same_v<Target, bool>) {
          const auto set = [target] { *target = true; };
          return app.add_flag_callback(parameter.names, set, parameter.help);
        } else {
          return add_valued(app, parameter, target);
        }
      },
      parameter.target);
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
