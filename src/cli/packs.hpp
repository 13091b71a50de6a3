// The options with which subcommands find and configure packs.
#pragma once

#include <vector>

#include <graft/onnx.hpp>
#include <graft/query.hpp>

#include "cli/arguments.hpp"
#include "driver/options.hpp"

namespace graft::cli {

struct PackArguments : PackSelection {
  /// `-r`, `-I` and `-D`.
  void add_options(Parameters& parameters, const char* help);
  /// `PACK...`, `-I` and `-D`.
  void add_positional(Parameters& parameters, const char* help);

  using PackSelection::load;
  /// All of them, with their warnings reported. Throws Error with the errors of all.
  std::vector<Pack> load(const Dialect& dialect) const;
  /// Gives the job these packs, or the default one, and validates it.
  void load_into(onnx::Job& job);
};

}  // namespace graft::cli
