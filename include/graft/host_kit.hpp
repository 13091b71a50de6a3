// A check of a Host implementation, for use with any test framework.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <graft/host.hpp>
#include <graft/pack.hpp>

namespace graft {

/// A small program in the host's IR.
struct HostSample {
  /// An adapter over a new copy of the program.
  std::function<std::unique_ptr<Host>()> open;
  /// A second adapter, which reads the IR as `edited`, a result of `open`, has left it.
  std::function<std::unique_ptr<Host>(Host& edited)> reopen;
  /// Optional: runs the program under a result of `open`, and tells all that can be seen of the
  /// run. Nothing else can show an effect that neither a declaration nor the adapter mentions.
  std::function<std::string(Host& host)> run;
  /// Calls the copy constructor of a result of `open`. Needed only if Host::copies_own_their_ir.
  std::function<std::unique_ptr<Host>(const Host& host)> copy;
};

/// What is wrong with the adapter; nothing if it passes. The index that it builds must be well
/// formed, and after each rewrite of `pack` the IR must say what the engine's index says. It runs
/// the pack once for each rewrite, so keep the sample small. Throws Error if a rule fails.
std::vector<std::string> check_host(const HostSample& sample, const Pack& pack);

}  // namespace graft
