// Errors and warnings, as data and as text.
#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace graft {

/// A range of a rule file. Lines and columns count from 1, columns in characters; the end is one
/// past the last character. A line of 0 means no place.
struct Location {
  std::string file;
  std::uint32_t line = 0, column = 0, end_line = 0, end_column = 0;
  /// The lines that the range touches. Huge ones are shortened, and of many only the first few and
  /// the last are kept.
  std::string excerpt;
  std::uint32_t excerpt_begin = 0, excerpt_end = 0;  ///< The range, in bytes of `excerpt`.
};

/// The range of bytes `[begin, end)` in `text`.
Location locate(std::string_view file, std::string_view text, std::size_t begin, std::size_t end);

struct Note {
  std::string message;
  Location location;
};

struct Diagnostic {
  enum class Severity : std::uint8_t { error, warning, note };
  Severity severity = Severity::error;
  std::string message;
  Location location;
  std::string label;        ///< Stands beside the underline.
  std::vector<Note> notes;  ///< What led here, innermost first.
};

std::string_view name(Diagnostic::Severity severity);

/// The report for a terminal, with control characters escaped.
std::string render(const Diagnostic& diagnostic, bool colour = false);
std::string render(std::span<const Diagnostic> diagnostics, bool colour = false);
std::string to_json(std::span<const Diagnostic> diagnostics);

/// The one exception that the library throws for faults in rules and models.
class Error : public std::exception {
 public:
  explicit Error(std::string message);
  explicit Error(Diagnostic diagnostic);
  explicit Error(std::vector<Diagnostic> diagnostics);
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  /// The whole report.
  const char* what() const noexcept override { return report_.c_str(); }

 private:
  std::vector<Diagnostic> diagnostics_;
  std::string report_;
};

}  // namespace graft
