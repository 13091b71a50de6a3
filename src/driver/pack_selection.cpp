// Finding and configuring packs by name.
#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include <graft/query.hpp>

#include "base/text.hpp"
#include "driver/options.hpp"

namespace graft {
namespace {

// As it is written in a rule.
std::string list_of_strings(std::span<const std::string> items) {
  std::string list = "[";
  for (const std::string& item : items) {
    list += '"';
    for (const char c : printable(item))
      list.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    list += "\",";
  }
  return list + ']';
}

}  // namespace

PackOptions PackSelection::options() const {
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

std::vector<Pack> PackSelection::load(const Dialect& dialect, const PackOptions& options,
                                      std::vector<Diagnostic>& diagnostics) const {
  const auto note = [&](const std::vector<Diagnostic>& found) {
    diagnostics.insert(diagnostics.end(), found.begin(), found.end());
  };
  PackOptions with_names = options;
  with_names.params.try_emplace("packs", list_of_strings(names));
  std::vector<Pack> packs;
  for (const std::string& name : names) {
    try {
      packs.push_back(Pack::load(dialect, name, with_names));
      note(packs.back().warnings());
    } catch (const Error& error) {
      note(error.diagnostics());
    }
  }
  std::vector<Pack> all = packs;
  all.insert(all.end(), companions.begin(), companions.end());
  if (packs.size() == names.size()) require_params(options, all);
  return packs;
}

Query PackSelection::query(const Dialect& dialect, std::string_view pattern, PackOptions options,
                           std::span<const SourceFile> texts) const {
  // The pattern may well not call them.
  options.allow_missing_externs = true;
  Query query(dialect, pattern, names, options, texts);
  require_params(options, {&query.pack(), 1});
  return query;
}

}  // namespace graft
