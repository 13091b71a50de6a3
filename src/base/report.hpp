// The parts of error reports that other output for a terminal shares.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <graft/diagnostic.hpp>

namespace graft {

enum class Style : std::uint8_t { bold, faint, red, green, yellow, blue, cyan };

std::string painted(Style style, std::string_view text, bool colour);
/// The place and its underlined lines, with room in the margin for the number `widest_line`.
std::string render_excerpt(const Location& location, std::uint32_t widest_line, bool colour);

}  // namespace graft
