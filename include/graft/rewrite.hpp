// Running a pack over a host.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/host.hpp>
#include <graft/pack.hpp>

namespace graft {

/// A rewrite that passed every check.
struct Rewrite {
  std::string_view pack;
  std::string_view rule;  ///< Or an engine service: "dead_nodes", "duplicates", "inlining".
  std::string_view file;  ///< Empty for a service.
  std::uint32_t line = 0;
  std::span<const NodeId> sources;  ///< The nodes that it replaces, its root first.
};

/// Told of each edit. It may read the host and set metadata, and must not throw after `allow`.
class Observer {
 public:
  virtual ~Observer() = default;
  /// Before the first edit. False is a veto.
  virtual bool allow(const Rewrite& /*rewrite*/) { return true; }
  virtual void constant_created(const Rewrite& /*rewrite*/, ValueId /*value*/) {}
  virtual void node_created(const Rewrite& /*rewrite*/, NodeId /*node*/) {}
  virtual void value_replaced(const Rewrite& /*rewrite*/, ValueId /*from*/, ValueId /*to*/) {}
  virtual void node_erased(const Rewrite& /*rewrite*/, NodeId /*node*/) {}
  virtual void constant_erased(const Rewrite& /*rewrite*/, ValueId /*value*/) {}
  /// After the last edit.
  virtual void finished(const Rewrite& /*rewrite*/) {}
};

struct RunOptions {
  std::vector<std::string> disabled;  ///< Names of rules and services.
  /// Stops without an error after this many rewrites.
  std::optional<std::uint64_t> max_rewrites;
  /// Runs only the stages from `first_stage` up to, and not including, `stage_limit`.
  std::size_t first_stage = 0;
  std::optional<std::size_t> stage_limit;
  /// Set it from any thread to stop the run between two rewrites.
  const std::atomic<bool>* cancel = nullptr;
  std::vector<Observer*> observers;
  /// Gets each line that a rule prints.
  std::function<void(std::string_view)> print;
};

struct RunResult {
  enum class Stop : std::uint8_t { nothing_fires, max_rewrites, cancelled };
  struct Firings {
    std::string rule;
    std::uint64_t count = 0;
  };
  Stop stop = Stop::nothing_fires;
  std::uint64_t rewrites = 0;
  std::vector<Firings> firings;  ///< Of the rules and services that fired, in the pack's order.
  std::vector<Diagnostic> warnings;
};

/// Runs each stage until nothing fires. Throws Error if a rule fails or the rules never finish; the
/// host then holds the rewrites made before, each whole.
RunResult apply(const Pack& pack, Host& host, const RunOptions& options = {});

}  // namespace graft
