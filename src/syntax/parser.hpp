// Text to syntax tree.
#pragma once

#include <cstdint>

#include "syntax/tree.hpp"

namespace graft::syntax {

enum class Start : std::uint8_t { file, query, expression };

/// Fills in `tree.nodes` and `tree.errors` from `tree.text`, after dropping a byte-order mark and
/// making lone carriage returns line feeds. A query or expression with an error has an empty root.
void parse(Tree& tree, Start start);

}  // namespace graft::syntax
