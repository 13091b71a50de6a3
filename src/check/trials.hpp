// Compares two small graphs with the same inputs on a fixed series of data. The series depends on
// the graphs alone, so a counterexample of `verify` fails as a test too.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/sameness.hpp"

namespace graft::check {

/// Inputs on which the original runs, and the result stalls or differs.
struct Failure {
  std::vector<Tensor> inputs;
  std::optional<Stall> stall;
  Difference difference;
};

struct TrialResults {
  std::optional<Failure> failure;
  /// How many trials both graphs ran.
  int compared = 0;
  /// If none did and nothing failed: why.
  std::string obstacle;
};

inline constexpr int trial_count = 48;

/// Runs the trials `first`, `first + stride` and so on, until one fails.
TrialResults run_trials(const Comparer& comparer, int first = 0, int stride = 1);

/// "cannot run Relu on f32".
std::string describe(const Stall& stall);
/// What went wrong, in a few words.
std::string describe(const Failure& failure, std::size_t output_count);
/// A line for each input, and for the result before and after.
std::vector<std::string> evidence(const Failure& failure, std::span<const std::string> input_names);

}  // namespace graft::check
