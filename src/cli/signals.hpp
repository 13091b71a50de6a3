#pragma once

#include <array>
#include <csignal>

namespace graft::cli {

/// While it lives, Ctrl-C and its like wait, so that a file being written leaves no part behind. A
/// second Ctrl-C does not wait.
class DeferredSignals {
 public:
  DeferredSignals();
  ~DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;

 private:
  static constexpr std::array numbers{SIGINT, SIGTERM, SIGHUP};
  std::array<struct sigaction, numbers.size()> previous_{};
};

}  // namespace graft::cli
