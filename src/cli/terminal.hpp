// Results go to standard output, and all else to standard error.
#pragma once

#include <cstdio>
#include <span>
#include <string>
#include <string_view>

#include <graft/diagnostic.hpp>

namespace graft::cli {

/// True for a terminal that takes control codes.
bool is_terminal(std::FILE* stream);
/// True for a terminal that shows colour, unless NO_COLOR is set.
bool wants_colour(std::FILE* stream);

/// A line on standard error that the next status, or any other output, replaces.
void show_status(const std::string& text);
void print_result(std::string_view text);
void print_message(std::string_view text);
void report(std::span<const Diagnostic> diagnostics);
void report(Diagnostic::Severity severity, std::string message);
/// For RunOptions::print.
void print_rule_output(std::string_view line);

}  // namespace graft::cli
