// A small dialect, and ways to look at what the compiler makes of a text.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <doctest/doctest.h>
#include <graft/pack.hpp>

#include "program/program.hpp"

namespace graft::testing_compiler {

const Dialect& small_dialect();
Pack compiled(std::string_view text, const PackOptions& options = {});
/// Empty if it compiles.
std::vector<Diagnostic> errors_in(std::string_view text, const PackOptions& options = {});
/// Options whose resolver knows these packs.
PackOptions with_packs(std::map<std::string, std::string, std::less<>> packs);

/// `marked` has one error, at the range between « and », and its report contains `expected`.
void check_error(std::string_view marked, std::string_view expected,
                 const PackOptions& options = {});
/// The same for a pattern, and what may follow it, in a rule of its own.
void check_pattern_error(std::string_view marked, std::string_view expected);

/// The opcodes of a query between `root` and `accept`, without `close` and `move`; "!" marks a
/// flag.
std::string opcodes(std::string_view query, std::string_view definitions = {});
std::string repeated(std::string_view text, std::size_t count);

}  // namespace graft::testing_compiler
