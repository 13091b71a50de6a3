#pragma once

#include <graft/graph.hpp>

namespace graft {

/// A host adds the region of its main graph first.
inline constexpr RegionId main_region{0};

}  // namespace graft
