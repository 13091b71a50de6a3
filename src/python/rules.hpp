// The packs of one call.
#pragma once

#include <graft/job.hpp>
#include <graft/query.hpp>

#include "python/call.hpp"

namespace graft::python {

/// With what a pattern needs to see its definitions.
struct CompiledPack {
  Pack pack;
  SourceFile source;  // without a text if it was loaded by name
  bool is_text;
  PackOptions options;
};

/// What `graft._host.Rules` holds. Only its constructor needs the GIL.
struct Rules {
  explicit Rules(py::handle given);

  PackOptions options() const;
  /// `-D` may also set the params of `companions`. Throws Error.
  std::vector<Pack> load(std::vector<Diagnostic>& warnings,
                         std::vector<Pack> companions = {}) const;
  Query query(std::string_view pattern) const;

  py::object python_dialect;  // None for ONNX
  Dialect dialect;
  PackSelection arguments;
  std::map<std::string, ExternFunction, std::less<>> externs;
  bool allows_missing_externs = false;
  std::vector<const CompiledPack*> compiled;  // null for each that is named
};

}  // namespace graft::python
