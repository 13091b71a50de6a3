// Runs the `test`s of a pack.
#pragma once

#include <functional>
#include <graft/host.hpp>
#include <graft/pack.hpp>
#include <memory>
#include <string>
#include <vector>

namespace graft {

/// An empty host with a main region, at an opset; 0 means the newest.
using HostFactory = std::function<std::unique_ptr<Host>(int opset)>;

struct TestOutcome {
  std::string name;
  bool passed = false;
  /// Why the values were not compared; empty if they were, or if nothing fired.
  std::string not_run;
  /// The failure, and any warnings.
  std::vector<Diagnostic> diagnostics;
};

std::size_t test_count(const Pack& pack);
TestOutcome run_test(const Pack& pack, std::size_t index, const HostFactory& make_host,
                     const std::function<void(std::string_view)>& print = {});

}  // namespace graft
