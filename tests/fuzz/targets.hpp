// What the fuzzers run on each input, and what the test suite runs on those that found a fault.
// Each gives the reports that a user would see. Anything that it throws is a fault.
#pragma once

#include <string>
#include <string_view>

namespace graft::fuzz {

/// Compiles a pack and runs its tests.
std::string rules(std::string_view text);
/// Reads a model, applies std.cleanup, writes it, and reads that again.
std::string model(std::string_view bytes);
/// Reads a history, asks it everything, writes it, and reads that again.
std::string provenance(std::string_view json);

}  // namespace graft::fuzz
