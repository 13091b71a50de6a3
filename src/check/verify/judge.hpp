// Applies one rule to one instance, and compares the graphs from before and after.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "check/caveats.hpp"
#include "check/test_setting.hpp"
#include "check/trials.hpp"
#include "check/verify/generator.hpp"

namespace graft::check {

struct Finding {
  enum class Kind : std::uint8_t {
    silent,     // the rule does not fire
    unchecked,  // it fires, and nothing can be compared
    same,
    broken,  // one of its clauses before `rewrite` raises an error
    wrong,
  };
  Kind kind = Kind::silent;
  std::string text;
  std::optional<Failure> failure;
};

class Judge {
 public:
  Judge(Subject& subject, std::string_view target);

  /// Runs the trials `first`, `first + stride` and so on.
  Finding examine(const Instance& instance, int first = 0, int stride = 1);
  /// Whether a test of the instance fails with all the rules of the pack at work.
  bool fails_in_pack(const Instance& instance);
  /// Why the rule does not fire on the instance, in the words of `explain`.
  std::string explain(const Instance& instance);

  const Caveats& caveats() const { return caveats_; }
  /// How much has been done, in units of about a quarter of a microsecond. It is counted and not
  /// measured, so that a search ends at the same place on every machine.
  std::uint64_t work = 0;

 private:
  Finding compare(const Instance& instance, Host& rewritten, const Leeway& leeway, int first,
                  int stride);
  /// Whether it runs by the letter of its operators: on the inputs of `failure`, or on any.
  bool is_valid(const Instance& instance, const Failure* failure = nullptr);
  /// Whether the difference is gone once the rule itself folds its constants in a wider type.
  bool is_rounded_by_folding(const Instance& instance, const Failure& failure);
  bool is_in_rewrite(const Diagnostic& error) const;

  const Pack& pack_;
  const Rule& rule_;
  const HostFactory& make_host_;
  SampleFunctions& samples_;
  TestSetting setting_;
  RunOptions alone_;
  Caveats caveats_;
  /// The Stall::kinds that the evaluator is known to compute.
  std::set<std::string> computed_;
};

}  // namespace graft::check
