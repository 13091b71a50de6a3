// UTF-8 text as a terminal shows it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace graft {

struct Shown {
  std::size_t bytes;    // taken from the text
  std::size_t columns;  // filled on the terminal
};

/// Appends the first character of `text`, which is not empty, or its escape.
Shown show_character(std::string_view text, std::string& out);

}  // namespace graft
