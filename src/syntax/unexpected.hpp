// The wording of syntax errors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "syntax/tree.hpp"

namespace graft::syntax {

/// The end of the letters, digits and underscores from `at` on.
std::size_t end_of_word(std::string_view text, std::size_t at);

/// Says what stands at `place` instead of `expected`. `token_end` ends the token before it.
SyntaxError unexpected_text(std::string_view text, std::uint32_t place, std::uint32_t token_end,
                            std::string_view expected);

}  // namespace graft::syntax
