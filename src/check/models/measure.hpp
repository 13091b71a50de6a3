// The sizes of a model's values on sample inputs.
#pragma once

#include <graft/check.hpp>

namespace graft::check {

/// The pack with which to run a model, since one may declare and define operators of its own.
const Pack& richest(std::span<const Pack> packs);

/// Runs the model on each feed. What follows a node that cannot be computed stays unmeasured.
Measurements measure(const Pack& pack, Host& model, const CheckOptions& options);

}  // namespace graft::check
