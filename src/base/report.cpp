#include "base/report.hpp"

#include <algorithm>

#include <graft/diagnostic.hpp>

#include "base/characters.hpp"
#include "base/text.hpp"

namespace graft {
namespace {

constexpr std::string_view bold = "\x1b[1m", red = "\x1b[1;31m", yellow = "\x1b[1;33m",
                           blue = "\x1b[1;34m", cyan = "\x1b[1;36m", plain = "\x1b[0m";
constexpr std::size_t tab_width = 4;

// A source line as it is shown, and the terminal columns to underline.
struct ShownLine {
  std::string text;
  std::size_t from = 0, to = 0;
};

ShownLine show_line(std::string_view line, std::size_t begin, std::size_t end) {
  ShownLine shown;
  std::size_t column = 0;
  for (std::size_t at = 0; at < line.size();) {
    Shown character{1, tab_width - column % tab_width};
    if (line[at] == '\t') {
      shown.text.append(character.columns, ' ');
    } else {
      character = show_character(line.substr(at), shown.text);
    }
    column += character.columns;
    if (at + character.bytes <= begin) shown.from = column;
    if (at < end) shown.to = column;
    at += character.bytes;
  }
  shown.to = std::max(shown.to, shown.from + 1);
  return shown;
}

class Report {
 public:
  Report(bool colour, std::uint32_t last_line)
      : colour_(colour), gutter_(std::to_string(last_line).size()) {}

  void add(Diagnostic::Severity severity, std::string_view message, const Location& location,
           std::string_view label) {
    accent_ = severity == Diagnostic::Severity::error     ? red
              : severity == Diagnostic::Severity::warning ? yellow
                                                          : cyan;
    paint(accent_, std::string(name(severity)) + ":");
    out_ += ' ';
    paint(bold, printable(message));
    out_ += '\n';
    if (location.line != 0 || !location.file.empty()) add_place(location);
    if (location.line != 0) {
      add_excerpt(location, label);
    } else if (!label.empty()) {
      paint(blue, std::string(gutter_, ' ') + " = ");
      out_ += printable(label) + '\n';
    }
  }

  void add(const Location& location, std::string_view label) {
    accent_ = cyan;
    add_place(location);
    add_excerpt(location, label);
  }

  std::string take() { return std::move(out_); }

 private:
  void paint(std::string_view style, std::string_view text) {
    if (colour_) out_ += style;
    out_ += text;
    if (colour_) out_ += plain;
  }

  void add_gutter(std::string_view number = {}) {
    paint(blue, std::string(gutter_ - number.size(), ' ').append(number).append(" |"));
  }

  void add_place(const Location& location) {
    paint(blue, std::string(gutter_, ' ') + "--> ");
    out_ += printable(location.file);
    if (location.line != 0) {
      out_ += ':' + std::to_string(location.line) + ':' + std::to_string(location.column);
    }
    out_ += '\n';
  }

  void add_excerpt(const Location& location, std::string_view label) {
    add_gutter();
    out_ += '\n';
    const std::string_view excerpt = location.excerpt;
    const std::uint32_t last_number = std::max(location.line, location.end_line);
    std::size_t start = 0;
    for (std::uint32_t number = location.line;; ++number) {
      const std::size_t stop = number < last_number ? excerpt.find('\n', start) : excerpt.npos;
      const std::string_view line = excerpt.substr(start, stop - start);
      // The underline of a later line leaves out its indentation.
      const std::size_t begin = start == 0 ? location.excerpt_begin : line.find_first_not_of(" \t");
      if (stop == excerpt.npos) {
        if (number < last_number) paint(blue, "...\n");
        const std::size_t end = std::max<std::size_t>(location.excerpt_end, start) - start;
        add_line(last_number, show_line(line, begin, end), true, label);
        return;
      }
      add_line(number, show_line(line, begin, line.size()), begin < line.size(), {});
      start = stop + 1;
    }
  }

  void add_line(std::uint32_t number, const ShownLine& line, bool underlined,
                std::string_view label) {
    add_gutter(std::to_string(number));
    if (!line.text.empty()) out_ += ' ' + line.text;
    out_ += '\n';
    if (!underlined) return;
    add_gutter();
    out_.append(line.from + 1, ' ');
    std::string underline(line.to - line.from, '^');
    if (!label.empty()) underline += ' ' + printable(label);
    paint(accent_, underline);
    out_ += '\n';
  }

  bool colour_;
  std::size_t gutter_;
  std::string_view accent_;
  std::string out_;
};

}  // namespace

std::string_view name(Diagnostic::Severity severity) {
  constexpr const char* names[] = {"error", "warning", "note"};
  return names[static_cast<std::size_t>(severity)];
}

std::string render(const Diagnostic& diagnostic, bool colour) {
  std::uint32_t last_line = std::max(diagnostic.location.line, diagnostic.location.end_line);
  for (const Note& note : diagnostic.notes) {
    last_line = std::max({last_line, note.location.line, note.location.end_line});
  }
  Report report(colour, last_line);
  report.add(diagnostic.severity, diagnostic.message, diagnostic.location, diagnostic.label);
  for (const Note& note : diagnostic.notes) {
    report.add(Diagnostic::Severity::note, note.message, note.location, {});
  }
  return report.take();
}

std::string render(std::span<const Diagnostic> diagnostics, bool colour) {
  std::string out;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (!out.empty()) out += '\n';
    out += render(diagnostic, colour);
  }
  return out;
}

std::string render_excerpt(const Location& location, std::uint32_t widest_line, bool colour) {
  Report report(colour, std::max({widest_line, location.line, location.end_line}));
  report.add(location, {});
  return report.take();
}

std::string painted(Style style, std::string_view text, bool colour) {
  constexpr std::string_view codes[] = {bold, "\x1b[2m", red, "\x1b[1;32m", yellow, blue, cyan};
  if (!colour) return std::string(text);
  return std::string(codes[static_cast<std::size_t>(style)]).append(text).append(plain);
}

Error::Error(std::string message) : Error(Diagnostic{.message = std::move(message)}) {}

Error::Error(Diagnostic diagnostic) : Error(std::vector<Diagnostic>{std::move(diagnostic)}) {}

Error::Error(std::vector<Diagnostic> diagnostics)
    : diagnostics_(std::move(diagnostics)), report_(render(diagnostics_)) {}

}  // namespace graft
