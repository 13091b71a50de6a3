// Counts what fires, and ends a run whose rules would never finish.
#pragma once

#include <array>
#include <cstdint>
#include <graft/rewrite.hpp>
#include <string_view>
#include <vector>

#include "interp/context.hpp"
#include "program/services.hpp"

namespace graft {

enum class Service : std::uint8_t { dead_nodes, duplicates, inlining };

/// A "cause" is an index into Program::rules, or after those, a Service.
class Progress {
 public:
  explicit Progress(const Context& context);

  std::uint32_t cause_of(Service service) const;
  std::string_view name_of(std::uint32_t cause) const;

  void start_stage();
  /// Throws Error if a limit is passed. `root` may be none.
  void record(std::uint32_t cause, NodeId root, std::span<const NodeId> created);

  std::uint64_t rewrites() const { return rewrites_; }
  std::vector<RunResult::Firings> firings() const;
  /// For an error in `rule`: the node that it was matching, and where that came from.
  Note whereabouts(const Rule& rule, NodeId node) const;

 private:
  struct Birth {
    std::uint32_t cause = no_index;
    std::uint32_t generation = 0;
    std::uint32_t family = no_index;  // in `family_work_`, if it comes from a node that was built
  };
  Birth birth_of(NodeId node) const;
  bool was_built_in_stage(NodeId node) const;
  Birth follow(std::uint32_t cause, NodeId root, std::span<const NodeId> created);
  void count_constants();
  [[noreturn]] void fail(std::string_view limit, NodeId root) const;

  const Context& context_;
  std::vector<std::uint64_t> counts_;
  std::uint32_t first_new_node_;
  std::vector<Birth> births_;
  std::vector<std::uint64_t> family_work_;
  std::array<std::uint32_t, 64> recent_{};
  std::uint64_t rewrites_ = 0;

  struct StageCounts {
    std::uint64_t first_rewrite = 0;
    std::uint32_t first_node = 0, first_value = 0;
    std::uint32_t counted_values = 0;  // those whose bytes are in `constant_bytes`
    std::uint64_t constant_bytes = 0, late_work = 0, inlined_nodes = 0;
  };
  StageCounts stage_;
};

}  // namespace graft
