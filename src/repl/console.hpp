// What the REPL needs of the program that runs it.
#pragma once

#include <atomic>
#include <functional>
#include <graft/diagnostic.hpp>
#include <span>
#include <string_view>

namespace graft::repl {

struct Console {
  std::function<void(std::string_view)> print_result, print_rule_output;
  std::function<void(std::span<const Diagnostic>)> report;
  /// Runs an action that Ctrl-C must not cut short.
  std::function<void(const std::function<void()>&)> without_interrupts;
  const std::atomic<bool>& interrupted;
  bool has_colour = false;
};

}  // namespace graft::repl
