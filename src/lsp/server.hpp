// `graft lsp`.
#pragma once

#include <graft/check.hpp>

namespace graft::lsp {

/// Speaks the Language Server Protocol on standard input and output until it is told to exit.
/// False if it was not shut down first.
bool serve(const Dialect& dialect, const PackOptions& options, const HostFactory& make_host);

}  // namespace graft::lsp
