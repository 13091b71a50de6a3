// Checking rules and their results by value: tests, the search for counterexamples, and the
// comparison of models.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/host.hpp>
#include <graft/pack.hpp>
#include <graft/rewrite.hpp>

namespace graft {

/// An empty host with a main region, at an opset; 0 means the newest.
using HostFactory = std::function<std::unique_ptr<Host>(int opset)>;

/// A HostFactory for any dialect. The host has no IR behind its graph, and computes nothing itself,
/// so values come from the dialect's `define`s.
std::unique_ptr<Host> memory_host(int opset = 0);

// Tests.

struct TestOutcome {
  std::string name;
  bool passed = false;
  /// If it failed because its values could not be compared: why.
  std::string not_run;
  /// The rules that fired.
  std::vector<std::string> fired;
  /// What weakens the comparison of values: "structure only", "'to_f16' is lossy: …".
  std::vector<std::string> caveats;
  /// The failure, and any warnings.
  std::vector<Diagnostic> diagnostics;
};

std::size_t test_count(const Pack& pack);
TestOutcome run_test(const Pack& pack, std::size_t index, const HostFactory& make_host,
                     const std::function<void(std::string_view)>& print = {});
/// The rules that the pack's own files define, and not those that it includes.
std::vector<std::string> own_rules(const Pack& pack);
/// Those of them that fired in none of the tests.
std::vector<std::string> untested_rules(const Pack& pack, std::span<const TestOutcome> outcomes);

/// One line.
std::string render(const TestOutcome& outcome, bool colour = false);

// Counterexamples.

struct VerifyOptions {
  std::uint64_t seed = 0;
  /// Multiplies the work that is spent on the rule, which is otherwise about half a second's.
  double effort = 1;
  /// Is told now and then how many instances have been compared.
  std::function<void(std::uint64_t)> progress;
  /// Set it from any thread to make the search throw Error.
  const std::atomic<bool>* cancel = nullptr;
};

struct Verdict {
  enum class Kind : std::uint8_t { holds, wrong, unreached };
  std::string rule;
  Location location;
  Kind kind = Kind::unreached;
  /// The distinct graphs on which the rule fired, and whose values were compared.
  std::uint64_t instances = 0;
  /// What went wrong, or why the rule was not reached.
  std::string reason;
  /// The text of a `test` that fails when it is added to the pack. A rule that holds has one if
  /// a clause before its `rewrite` can raise an error.
  std::string counterexample;
  std::vector<Location> unfired_alternatives;
  std::vector<std::string> caveats;  ///< As in TestOutcome.
};

/// Builds graphs that the rule matches, applies it alone, and compares values. The same arguments
/// give the same verdict. Throws Error if the pack has no such rule.
Verdict verify(const Pack& pack, std::string_view rule, const HostFactory& make_host,
               const VerifyOptions& options = {});

std::string render(const Verdict& verdict, bool colour = false);
std::string to_json(std::span<const Verdict> verdicts);

// Models.

/// Values for a model's inputs, by name. Those that it lacks are seeded.
using Feed = std::map<std::string, Tensor, std::less<>>;

/// NumPy's files, as `save`, `savez` and `savez_compressed` write them. Throws Error.
Tensor read_npy(const std::filesystem::path& path);
Feed read_npz(const std::filesystem::path& path);

/// The outputs of a model, in order. Throws Error if it cannot run.
using Runtime = std::function<std::vector<Tensor>(Host& model, const Feed& inputs)>;

struct CheckOptions {
  std::vector<Feed> feeds;  ///< With none, seeded ones are made.
  Runtime runtime;          ///< In place of graft's evaluator.
  /// Set it from any thread to make the check throw Error.
  const std::atomic<bool>* cancel = nullptr;
};

/// Makes the same rewrites on a fresh copy, and stops after so many. The observer may be null.
using Replay = std::function<std::unique_ptr<Host>(std::uint64_t max_rewrites, Observer* observer)>;

/// Runs both models. If they differ, throws Error naming the first rewrite at fault; also if they
/// cannot be compared. Otherwise gives notes on what was compared. `packs`, which is not empty,
/// made `after` from `before` in `run`.
std::vector<Diagnostic> check_rewrites(std::span<const Pack> packs, Host& before, Host& after,
                                       const RunResult& run, const Replay& replay,
                                       const CheckOptions& options = {});

/// A line for each difference. The names of nodes and of inner values are not compared.
struct ModelDiff {
  std::vector<std::string> interface, operators, nodes, weights, values;
  /// What the comparison of values covered. These are no differences.
  std::vector<std::string> notes;

  bool is_empty() const {
    return interface.empty() && operators.empty() && nodes.empty() && weights.empty() &&
           values.empty();
  }
};

/// With `values`, it also runs both; what cannot be compared then counts as a difference.
ModelDiff diff(const Dialect& dialect, Host& a, Host& b, const CheckOptions* values = nullptr);

/// It shows at most `most_lines` of each kind.
std::string render(const ModelDiff& diff, std::size_t most_lines = 20, bool colour = false);

}  // namespace graft
