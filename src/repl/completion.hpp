// What Tab offers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "repl/session.hpp"

namespace graft::repl {

struct Completions {
  std::size_t typed = 0;           ///< The bytes before the cursor that each word starts with.
  std::vector<std::string> words;  ///< Sorted.
};

/// `line` is the text before the cursor.
Completions complete(const Session& session, std::string_view line);

}  // namespace graft::repl
