// What "the same" means, for tests, for `verify` and for checking models. Where the original gives
// a value that is not NaN, the result has the same type, shape and value, up to rounding.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "check/evaluator.hpp"

namespace graft::check {

/// What the rules that fired say of themselves.
struct Leeway {
  bool is_lossy = false;  // values need only be close, on ordinary data
  bool changes = false;   // only types and shapes must stay
  bool is_finite = false;

  bool is_loose() const { return is_lossy || changes; }
};

struct Difference {
  /// Counts on through the operands of the stand-ins.
  std::size_t output = 0;
  /// "element [0, 2] was 6, and is now 7".
  std::string text;
  Tensor before, after;

  /// Whether the types and shapes agree, and no finite float has ceased to be finite.
  bool is_only_numerical() const;
};

/// "f32[2, 3]".
std::string type_text(const Tensor& tensor);
std::string element_text(const Tensor& tensor, std::int64_t index);
/// As nested lists, which end in "…" after `most` elements.
std::string elements_text(const Tensor& tensor, std::int64_t most);

/// Whether two constants are equal, up to the rounding of their type.
bool are_close(const Tensor& a, const Tensor& b);

/// For results that cannot be computed again in f64, and so get a wider tolerance.
std::optional<Difference> plain_difference(std::span<const Tensor> before,
                                           std::span<const Tensor> after, const Leeway& leeway);

struct Comparer {
  Evaluator& before;
  Evaluator& after;
  Leeway leeway;
  /// For models, where an overflow that f64 does not have is a fault too, and runs are costly.
  bool is_model = false;

  /// `old_run` and `new_run` are the evaluators' last plain runs, on `inputs`. Neither has stalled,
  /// and their stand-ins have the same signatures.
  std::optional<Difference> difference(std::span<const Tensor> inputs, const Run& old_run,
                                       const Run& new_run) const;
};

}  // namespace graft::check
