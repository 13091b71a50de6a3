// A model with the results that it gives, against which other models are held.
#pragma once

#include <graft/check.hpp>
#include <optional>
#include <string>
#include <vector>

#include "check/sameness.hpp"

namespace graft::check {

struct Disagreement {
  /// False if the two could not be compared.
  bool is_proven = true;
  std::string text;
  /// Which of the baseline's sets of inputs shows it.
  std::size_t trial = 0;
};

class Baseline {
 public:
  /// Runs the model on the feeds, or on seeded inputs. Throws Error if it runs on none.
  Baseline(const Pack& pack, Host& model, const CheckOptions& options);

  /// `other` has inputs and outputs of the same names, in any order.
  std::optional<Disagreement> compare(Host& other, const Leeway& leeway,
                                      std::optional<std::size_t> only_trial = std::nullopt);
  /// "x: f32[1, 3]".
  std::string inputs_text(std::size_t trial) const;
  /// What a comparison covers, and what it does not.
  std::vector<std::string> notes() const;

 private:
  struct Trial {
    std::vector<Tensor> inputs;
    Run run;
  };

  void add_trials(const Feed& feed, std::size_t wanted);
  /// Throws Error if the model does not run.
  Run run(Evaluator& evaluator, std::span<const Tensor> inputs) const;
  std::optional<Disagreement> compare(Evaluator& other, const Trial& trial, const Leeway& leeway);
  std::string value_label(const Run& run, std::size_t index) const;

  const Pack& pack_;
  Host& model_;
  const CheckOptions& options_;
  Evaluator evaluator_;
  std::vector<Trial> trials_;
};

}  // namespace graft::check
