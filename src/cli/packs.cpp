#include "cli/packs.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

void add_settings(PackArguments& arguments, Parameters& parameters) {
  parameters.push_back({"-I,--include", &arguments.folders,
                        "Look for dotted names here, and then in GRAFT_PATH", "FOLDER"});
  parameters.push_back({"-D,--define", &arguments.definitions, "Set a param", "NAME=VALUE"});
}

}  // namespace

void require_params(const PackOptions& options, std::span<const Pack> packs,
                    std::string_view option) {
  if (options.params.empty()) return;
  std::vector<std::string> known;
  for (const Pack& pack : packs) {
    for (std::string& name : pack.param_names()) known.push_back(std::move(name));
  }
  for (const auto& param : options.params) require_known(option, "param", param.first, known);
}

void PackArguments::add_options(Parameters& parameters, const char* help) {
  parameters.push_back({"-r,--rules", &names, help, "PACK"});
  add_settings(*this, parameters);
}

void PackArguments::add_positional(Parameters& parameters, const char* help) {
  parameters.push_back({.names = "PACK", .target = &names, .help = help, .required = true});
  add_settings(*this, parameters);
}

PackOptions PackArguments::options() const {
  PackOptions options;
  options.search_path.assign(folders.begin(), folders.end());
  const char* variable = std::getenv("GRAFT_PATH");
  for (std::string_view rest = variable != nullptr ? variable : ""; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    if (!folder.empty()) options.search_path.emplace_back(folder);
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
  for (const std::string& definition : definitions) {
    const std::size_t equals = definition.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError(fmt::format("-D takes NAME=VALUE, not '{}'", definition));
    }
    options.params[definition.substr(0, equals)] = definition.substr(equals + 1);
  }
  return options;
}

std::vector<Pack> PackArguments::load(const Dialect& dialect, const PackOptions& options,
                                      std::vector<Diagnostic>& diagnostics) const {
  const auto note = [&](const std::vector<Diagnostic>& found) {
    diagnostics.insert(diagnostics.end(), found.begin(), found.end());
  };
  std::vector<Pack> packs;
  for (const std::string& name : names) {
    try {
      packs.push_back(Pack::load(dialect, name, options));
      note(packs.back().warnings());
    } catch (const Error& error) {
      note(error.diagnostics());
    }
  }
  if (packs.size() == names.size()) require_params(options, packs, definition_option);
  return packs;
}

std::vector<Pack> PackArguments::load(const Dialect& dialect) const {
  std::vector<Diagnostic> diagnostics;
  std::vector<Pack> packs = load(dialect, options(), diagnostics);
  if (packs.size() < names.size()) throw Error(std::move(diagnostics));
  report(diagnostics);
  return packs;
}

Query PackArguments::query(const Dialect& dialect, std::string_view pattern, PackOptions options,
                           std::span<const SourceFile> texts) const {
  // The pattern may well not call them.
  options.allow_missing_externs = true;
  Query query(dialect, pattern, names, options, texts);
  require_params(options, {&query.pack(), 1}, definition_option);
  return query;
}

std::string suggestion(std::string_view word, std::span<const std::string> known) {
  const std::vector<std::string_view> candidates(known.begin(), known.end());
  const std::optional<std::string_view> meant = closest(word, candidates);
  return meant ? fmt::format(": did you mean '{}'?", *meant) : "";
}

void require_known(std::string_view option, std::string_view kind, std::string_view name,
                   std::span<const std::string> known) {
  if (std::find(known.begin(), known.end(), name) != known.end()) return;
  throw UsageError(
      fmt::format("{}: the packs have no {} '{}'{}", option, kind, name, suggestion(name, known)));
}

}  // namespace graft::cli
