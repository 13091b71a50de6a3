// Seeded inputs that a real model accepts: indices in range, and masks that are masks.
#pragma once

#include <graft/check.hpp>
#include <vector>

namespace graft::check {

/// How many guesses `model_inputs` has at the sizes and ranges that a model takes.
inline constexpr int guess_count = 8;

/// A tensor for each input of the model: that of `feed`, or a seeded one. Throws Error if the feed
/// does not fit, or if an input cannot be made.
std::vector<Tensor> model_inputs(const Host& model, const Feed& feed, int guess);

}  // namespace graft::check
