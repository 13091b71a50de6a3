// The option `--dialect`: whose operators the rules are about, and the host that they run over.
#pragma once

#include <graft/check.hpp>
#include <optional>
#include <string>

#include "cli/arguments.hpp"

namespace graft::cli {

struct DialectArgument {
  std::optional<std::string> file;

  void add_option(Parameters& parameters);
  /// ONNX's, unless a file was given. Throws Error.
  Dialect load() const;
  HostFactory hosts() const;
};

/// All the packs, with their warnings reported. An `extern fn` need not be supplied, since a test
/// may stub it. Throws Error with the errors of all.
std::vector<Pack> load_for_checking(const PackSelection& selection, const Dialect& dialect);

}  // namespace graft::cli
