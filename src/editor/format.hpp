// `graft fmt`.
#pragma once

#include <graft/pack.hpp>
#include <string>

namespace graft::editor {

/// The same tokens and comments in the one style, with the file's own byte-order mark and line
/// ending. Throws Error if the file has a syntax error.
std::string formatted(const SourceFile& file);

}  // namespace graft::editor
