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
  virtual void input_created(const Rewrite& /*rewrite*/, ValueId /*value*/) {}
  virtual void input_erased(const Rewrite& /*rewrite*/, ValueId /*value*/) {}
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
  /// If set, no rewrite replaces a node for which it is false. See `select_nodes`.
  std::function<bool(NodeId)> may_touch;
  /// A pack with a `target`, in place of the running pack's own. No rule then turns nodes that it
  /// allows into one that it does not.
  const Pack* target = nullptr;
  /// Tries rules only at the nodes that the target does not allow.
  bool only_denied = false;
  /// Whether the run ends by giving the host a function for the new calls of each `function op`.
  bool outlines = true;
  /// Whether the run ends by inferring the types that it has not needed, if Host::lacks_types.
  bool completes_types = false;
  /// Fills in RunResult::costs.
  bool measures = false;
};

struct RunResult {
  enum class Stop : std::uint8_t { nothing_fires, max_rewrites, cancelled };
  struct Firings {
    std::string rule;
    std::uint64_t count = 0;
  };
  struct Cost {
    std::string rule;
    std::uint64_t attempts = 0;
    double seconds = 0;  ///< For matching, building and committing.
  };
  Stop stop = Stop::nothing_fires;
  std::uint64_t rewrites = 0;
  std::vector<Firings> firings;  ///< Of the rules and services that fired, in the pack's order.
  std::vector<Diagnostic> warnings;
  std::vector<Cost> costs;  ///< Of the rules that were tried, in the pack's order.
};

/// For RunOptions::may_touch: the nodes whose names now match a glob of `only`, or any if that is
/// empty, and none of `exclude`; and all that rewrites build from them. Throws Error for a glob
/// that matches no node.
std::function<bool(NodeId)> select_nodes(const Host& host, std::span<const std::string> only,
                                         std::span<const std::string> exclude);

/// Runs each stage until nothing fires. Throws Error if a rule fails or the rules never finish; the
/// host then holds the rewrites made before, each whole.
RunResult apply(const Pack& pack, Host& host, const RunOptions& options = {});

}  // namespace graft
