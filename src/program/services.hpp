// What `enable` can turn on in a stage.
#pragma once

#include <array>
#include <string_view>

namespace graft {

inline constexpr std::array<std::string_view, 3> service_names = {"dead_nodes", "duplicates",
                                                                  "inlining"};

}  // namespace graft
