// What `--stats` prints.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include <graft/rewrite.hpp>

namespace graft::cli {

class Statistics {
 public:
  /// Names the time since the last phase ended.
  void end_phase(std::string name);
  void count_before(const Graph& graph);
  void count_after(const Graph& graph);
  void set_firings(std::vector<RunResult::Firings> firings) { firings_ = std::move(firings); }
  std::string text() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Operator {
    std::string name;
    std::uint64_t before = 0, after = 0;
  };
  struct Phase {
    std::string name;
    double milliseconds;
  };
  void count(const Graph& graph, std::uint64_t Operator::*column);

  std::vector<Operator> operators_;  // by OpId
  std::vector<RunResult::Firings> firings_;
  std::vector<Phase> phases_;
  Clock::time_point phase_start_ = Clock::now();
};

}  // namespace graft::cli
