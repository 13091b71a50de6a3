// Rules that change while a program runs.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include <graft/pack.hpp>

namespace graft {

/// The last version of a pack that compiled. Any thread may call any method.
class ReloadablePack {
 public:
  /// As Pack::load. Throws Error, since there is no earlier version to keep.
  ReloadablePack(Dialect dialect, std::string path_or_name, PackOptions options = {});

  /// A run keeps the version that it started with. It does not wait for a reload to compile.
  Pack current() const;
  /// Compiles the pack and its imports again. Returns the errors, if any, and then changes nothing.
  [[nodiscard]] std::vector<Diagnostic> reload();

 private:
  const Dialect dialect_;
  const std::string path_or_name_;
  const PackOptions options_;
  std::mutex reloading_;  // so that a slow reload cannot undo a later one
  mutable std::mutex swapping_;
  Pack current_;
};

}  // namespace graft
