#pragma once

namespace graft::cli {

/// Puts the C library's heap on huge pages. A small run otherwise spends as long on page faults as
/// on its work.
void prepare_heap();

}  // namespace graft::cli
