// What `graft show` prints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <graft/job.hpp>

namespace graft {

/// With nothing set, the summary of the graph.
struct View {
  bool lists_nodes = false;
  /// A node or a value. Only the nodes within `depth` steps of it are shown.
  std::optional<std::string> around;
  std::optional<std::uint64_t> depth;
  bool draws = false;

  std::vector<Option> option_table();
};

/// The graph only gains inferred types. Throws Error.
std::string show(const Dialect& dialect, Host& host, const View& view);

}  // namespace graft
