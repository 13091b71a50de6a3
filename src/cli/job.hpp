// The library's job, under the names that the REPL uses.
#pragma once

#include <graft/onnx.hpp>
#include <graft/provenance.hpp>

#include "onnx/io/side_file.hpp"

namespace graft::cli {

using graft::Job;
using onnx::default_pack;
using onnx::require_own_place;

}  // namespace graft::cli
