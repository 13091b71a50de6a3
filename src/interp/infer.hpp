// Inference of a whole graph at once, for tools that show types.
#pragma once

#include <graft/host.hpp>
#include <graft/pack.hpp>

namespace graft {

/// Fills Graph::type for every live value, with the pack's operator declarations.
void infer_types(const Pack& pack, Host& host);

}  // namespace graft
