// The options with which subcommands find and configure packs.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/pack.hpp>
#include <graft/query.hpp>

#include "cli/arguments.hpp"

namespace graft::cli {

struct PackArguments {
  std::vector<std::string> names, folders, definitions;
  /// What the user calls `definitions`.
  std::string_view definition_option = "-D";

  /// `-r`, `-I` and `-D`.
  void add_options(Parameters& parameters, const char* help);
  /// `PACK...`, `-I` and `-D`.
  void add_positional(Parameters& parameters, const char* help);

  /// From `-I`, GRAFT_PATH and `-D`.
  PackOptions options() const;
  /// Those that compile, in order. The errors and warnings of all go to `diagnostics`.
  std::vector<Pack> load(const Dialect& dialect, const PackOptions& options,
                         std::vector<Diagnostic>& diagnostics) const;
  /// All of them, with their warnings reported. Throws Error with the errors of all.
  std::vector<Pack> load(const Dialect& dialect) const;
  /// A pattern that sees the definitions of all of them, and of `texts`. Throws Error.
  Query query(const Dialect& dialect, std::string_view pattern, PackOptions options,
              std::span<const SourceFile> texts = {}) const;
};

/// Throws UsageError unless each param that is set is in one of the packs.
void require_params(const PackOptions& options, std::span<const Pack> packs,
                    std::string_view option);

/// Throws UsageError, with a suggestion, unless `name` is among `known`.
void require_known(std::string_view option, std::string_view kind, std::string_view name,
                   std::span<const std::string> known);

/// ": did you mean 'x'?", or nothing.
std::string suggestion(std::string_view word, std::span<const std::string> known);

}  // namespace graft::cli
