#include "cli/terminal.hpp"

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <utility>

#include "base/text.hpp"

namespace graft::cli {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::mutex output_mutex;
bool has_status = false;

void clear_status() {
  if (std::exchange(has_status, false)) std::fputs("\r\x1b[K", stderr);
}

void write_to(std::FILE* stream, std::string_view text) {
  if (text.empty()) return;
  const std::lock_guard lock(output_mutex);
  clear_status();
  std::fwrite(text.data(), 1, text.size(), stream);
}

}  // namespace

bool is_terminal(std::FILE* stream) {
  return environment("TERM") != "dumb" && isatty(fileno(stream)) != 0;
}

bool wants_colour(std::FILE* stream) {
  return environment("NO_COLOR").empty() && is_terminal(stream);
}

void show_status(const std::string& text) {
  const std::lock_guard lock(output_mutex);
  clear_status();
  has_status = !text.empty();
  // Wrapping is off while it is written, so that it stays on one line.
  if (has_status) std::fprintf(stderr, "\x1b[?7l%s\x1b[?7h", text.c_str());
}

void print_result(std::string_view text) { write_to(stdout, text); }

void print_message(std::string_view text) {
  // Keeps the order when both streams go to one file.
  std::fflush(stdout);
  write_to(stderr, text);
}

void report(std::span<const Diagnostic> diagnostics) {
  if (!diagnostics.empty()) print_message(render(diagnostics, wants_colour(stderr)));
}

void report(Diagnostic::Severity severity, std::string message) {
  const Diagnostic diagnostic{.severity = severity, .message = std::move(message)};
  report({&diagnostic, 1});
}

void print_rule_output(std::string_view line) { print_message(printable(line) + '\n'); }

}  // namespace graft::cli
