// A whole job over any host: its packs, its options and its statistics. The command, the REPL and
// the Python package are thin over this.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <graft/check.hpp>
#include <graft/rewrite.hpp>

namespace graft {

class ProvenanceRecorder;
class Query;
struct ExplainOptions;
struct Explanation;

/// An option has a wrong value. The message starts with the option, as the command spells it.
class UsageError : public Error {
 public:
  explicit UsageError(std::string message) : Error(std::move(message)) {}
  const char* what() const noexcept override { return diagnostics().front().message.c_str(); }
};

/// A rule of Job::required never fired. `what()` is the report and then the explanation.
class UnmetRequirement : public Error {
 public:
  UnmetRequirement(const std::string& rule, std::shared_ptr<const Explanation> why);
  const char* what() const noexcept override { return report_.c_str(); }

  std::shared_ptr<const Explanation> explanation;  ///< Null for an engine service.

 private:
  std::string report_;
};

/// Binds a field to its name, so that a front end can offer it without knowing it.
struct Option {
  /// Typed with commas between the items.
  struct List {
    std::vector<std::string>* items;
  };
  /// Typed as a name, the separator and a value. The value then arrives as a string.
  struct Pairs {
    char separator;
    std::function<void(std::string name, Argument value)> add;
  };

  /// "--max-rewrites", "-o,--output", or "MODEL" for a positional argument. Python's keyword is the
  /// long name with underscores.
  const char* names;
  /// A bool is a flag. A vector, a List and Pairs may be given many times.
  std::variant<bool*, std::string*, std::optional<std::string>*, std::optional<std::uint64_t>*,
               std::vector<std::string>*, List, Pairs>
      target;
  const char* help;
  /// What the help calls the value.
  const char* value_name = "";
  bool required = false;
  /// Flags that are `exclusive` cannot be given together.
  bool exclusive = false;

  /// Stores a value as it is typed on the command line. Throws UsageError.
  void set(std::string_view text) const;
};

/// Packs by name, with the settings of `-I` and `-D`.
struct PackSelection {
  std::vector<std::string> names, folders;
  std::vector<std::string> definitions;  ///< Each is "NAME=VALUE".
  /// Packs that were loaded apart, and whose params `definitions` may set too.
  std::vector<Pack> companions;

  /// From `folders`, GRAFT_PATH and `definitions`.
  PackOptions options() const;
  /// Those that compile, in order. The errors and warnings of all go to `diagnostics`. A param
  /// called `packs` gets the list of `names`, unless it is set.
  std::vector<Pack> load(const Dialect& dialect, const PackOptions& options,
                         std::vector<Diagnostic>& diagnostics) const;
  /// A pattern that sees the definitions of all of them, and of `texts`. Throws Error.
  Query query(const Dialect& dialect, std::string_view pattern, PackOptions options,
              std::span<const SourceFile> texts = {}) const;
};

/// What `--stats` shows.
struct Statistics {
  struct Operator {
    std::string name;
    std::uint64_t before = 0, after = 0;
  };
  struct Phase {
    std::string name;
    double milliseconds = 0;
  };
  std::vector<Operator> operators;  ///< By name.
  std::vector<RunResult::Firings> rules;
  std::vector<RunResult::Cost> costs;  ///< The dearest first.
  std::vector<Phase> phases;
};

std::string render(const Statistics& statistics);
std::string to_json(const Statistics& statistics);

/// Runs packs in order over one host. A host with steps or options of its own derives from it, as
/// onnx::Job does. All of it throws Error.
class Job {
 public:
  std::vector<Pack> packs;
  /// `max_rewrites` counts over all the packs.
  RunOptions options;
  /// A pack with a `target` block. No rule leaves what it allows, and a job fails if the result has
  /// a node that it does not allow.
  std::optional<Pack> target;
  /// They run after `packs`, only at the nodes that the target does not allow.
  std::vector<Pack> legalizers;
  /// Rules that must fire.
  std::vector<std::string> required;
  /// Globs of the names of the nodes that rules may touch, and of those that they may not.
  std::vector<std::string> only, excluded;
  /// Compares the values from before and after. Any feed implies it.
  bool checks_values = false;
  CheckOptions check;
  std::vector<std::string> feed_files;  ///< `.npz` files, which add to `check.feeds`.
  bool wants_statistics = false;
  bool wants_provenance = false;
  /// Gets each pack's warnings when it has run, which the result has too, and the check's notes.
  std::function<void(std::span<const Diagnostic>)> warn;

  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  enum class Purpose : std::uint8_t { explain, apply };
  /// The options that mean something for this purpose, bound to the fields of this job.
  virtual std::vector<Option> option_table(Purpose purpose);
  /// Throws UsageError if an option names a rule that no pack has.
  virtual void validate();

  /// The whole job: the host's own steps, the packs, and then the checks of the result.
  RunResult run(Host& host);
  /// Only the packs, with their results added up.
  RunResult rewrite(Host& host);
  /// What one rule meets in the course of the job, which is run on `scratch`.
  Explanation explain(std::string_view rule, Host& scratch, ExplainOptions settings);

  /// Gives a name in the statistics to the time since the last phase ended.
  void end_phase(std::string name);
  const Statistics& statistics() const { return statistics_; }
  /// Null until a run with `wants_provenance`. The host of that run must still live.
  ProvenanceRecorder* recorder() const { return recorder_.get(); }

 protected:
  virtual bool records_provenance() const { return wants_provenance; }
  /// Changes what the graph takes and gives, before anything else.
  virtual void edit_interface(Host& /*host*/, std::span<Observer* const> /*observers*/) {}
  /// Brings the graph into the form that the packs should see. It computes the same afterwards.
  virtual void convert(Host& /*host*/, std::span<Observer* const> /*observers*/) {}
  /// Throws Error if the rewritten graph must not be used.
  virtual void accept(Host& /*host*/) {}
  /// The values of the inputs that a caller may leave out.
  virtual Feed default_inputs(const Host& /*host*/) const { return {}; }
  /// An independent copy, or null. Values are checked, and `required` is explained, only with one.
  virtual std::unique_ptr<Host> copy(const Host& /*host*/) const { return nullptr; }

 private:
  using Clock = std::chrono::steady_clock;

  /// `options`, with what the other fields mean for this host as it is now.
  RunOptions options_for(const Host& host) const;
  RunResult run_packs(Host& host, RunOptions remaining);
  CheckOptions check_options_for(const Host& host) const;
  /// Reads the feeds, and gives what Host::measure should be for them.
  decltype(Host::measure) measurer();
  void check_values(const Host& before, Host& after, const RunResult& result, RunOptions used);
  std::vector<Pack> all_packs() const;
  void require_firings(const RunResult& result, Host* scratch, const RunOptions& used);
  Explanation explain_edited(std::string_view rule, Host& scratch, const RunOptions& used,
                             ExplainOptions settings);
  void count_operators(const Graph& graph, std::uint64_t Statistics::Operator::*column);

  bool is_replaying_ = false;
  Statistics statistics_;
  Clock::time_point phase_start_ = Clock::now();
  std::shared_ptr<ProvenanceRecorder> recorder_;
};

}  // namespace graft
