// `graft repl`: gathers lines into entries, and survives their errors.
#include "cli/command.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <utility>

#include "cli/terminal.hpp"
#include "repl/entry.hpp"
#include "repl/line_editor.hpp"
#include "repl/session.hpp"

namespace graft::repl {
namespace {

std::atomic<bool> interrupted = false;

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = true; };
  sigaction(SIGINT, &action, nullptr);
}

std::optional<std::string> read_piped_line() {
  std::string line;
  int c = 0;
  while ((c = std::getchar()) != EOF && c != '\n') line += static_cast<char>(c);
  if (c == EOF && line.empty()) return std::nullopt;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  return line.starts_with(byte_order_mark) ? line.substr(byte_order_mark.size()) : line;
}

class Repl final : public cli::Command {
 public:
  cli::Parameters parameters() override {
    cli::Parameters parameters{{"MODEL", &input_, "An ONNX file to open"}};
    pack_arguments_.add_options(parameters, "Load these packs (default: std.cleanup)");
    return parameters;
  }

  cli::Exit run() override {
    session_ = std::make_unique<Session>(pack_arguments_, interrupted);
    if (input_) session_->open(*input_);
    if (isatty(STDIN_FILENO) == 0) {
      read_entries(nullptr);
      return has_failed_ ? cli::Exit::fault : cli::Exit::done;
    }
    catch_interrupts();
    cli::print_message("Type a pattern, a definition or :help.\n");
    LineEditor editor([this](std::string_view line) { return complete(*session_, line); });
    read_entries(&editor);
    return cli::Exit::done;
  }

 private:
  void read_entries(LineEditor* editor) {
    std::string entry;
    const auto finish_entry = [&] {
      if (editor != nullptr && !is_blank(entry)) editor->remember(entry);
      run_entry(std::exchange(entry, {}));
    };
    while (!session_->has_quit()) {
      std::fflush(stdout);
      interrupted = false;
      const std::optional<std::string> line =
          editor != nullptr ? editor->read(entry.empty() ? "graft> " : "  ...> ")
                            : read_piped_line();
      if (!line && editor != nullptr) cli::print_message("\n");
      if (interrupted) {
        entry.clear();
        continue;
      }
      // An entry that is never closed must not swallow the commands after it.
      if (!entry.empty() && (!line || is_command(*line))) finish_entry();
      if (!line) return;
      entry += (entry.empty() ? "" : "\n") + *line;
      if (!is_unfinished(entry)) finish_entry();
    }
  }

  void run_entry(const std::string& entry) {
    try {
      session_->run(entry);
      // A write that Ctrl-C cut short is no fault of the output.
      if (interrupted) std::clearerr(stdout);
      return;
    } catch (const Error& error) {
      if (interrupted) cli::print_message("\n");
      cli::report(error.diagnostics());
    } catch (const std::bad_alloc&) {
      cli::report(Diagnostic::Severity::error, "out of memory");
    } catch (const std::exception& error) {
      cli::report(Diagnostic::Severity::error, error.what());
    }
    if (interrupted) std::clearerr(stdout);
    has_failed_ = true;
  }

  std::optional<std::string> input_;
  cli::PackArguments pack_arguments_;
  std::unique_ptr<Session> session_;
  bool has_failed_ = false;
};

}  // namespace
}  // namespace graft::repl

std::unique_ptr<graft::cli::Command> graft::cli::repl_command() {
  return std::make_unique<repl::Repl>();
}
