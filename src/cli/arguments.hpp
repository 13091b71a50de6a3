// What a subcommand accepts. Only arguments.cpp sees the parsing library, which is slow to compile.
#pragma once

#include <string>
#include <vector>

#include <graft/job.hpp>

namespace graft::cli {

using Parameter = Option;
using Parameters = std::vector<Parameter>;
/// The command line is wrong: exit status 2.
using graft::UsageError;

/// Fills the targets from `argv`, which starts at the subcommand's name. False if it printed help
/// instead. Throws UsageError.
bool parse_arguments(const char* summary, const Parameters& parameters, int argc, char** argv);

/// Throws UsageError if `first`, which should be `what` precedes MODEL, is the model.
void require_model_last(const char* what, const std::string& first);

}  // namespace graft::cli
