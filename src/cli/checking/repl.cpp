// `graft repl`: gathers lines into entries, and survives their errors.
#include "cli/command.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <utility>

#include "base/activity.hpp"
#include "base/text.hpp"
#include "cli/checking/dialect.hpp"
#include "cli/packs.hpp"
#include "cli/signals.hpp"
#include "cli/terminal.hpp"
#include "repl/entry.hpp"
#include "repl/line_editor.hpp"
#include "repl/session.hpp"

namespace graft::cli {
namespace {

using namespace repl;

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
  return line.substr(byte_order_mark_size(line));
}

class Repl final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters{{"MODEL", &input_, "An ONNX file to open"}};
    pack_arguments_.add_options(parameters, "Load these packs (default: std.cleanup)");
    dialect_.add_option(parameters);
    return parameters;
  }

  Exit run() override {
    session_ =
        std::make_unique<Session>(dialect_.load(), dialect_.hosts(), pack_arguments_, console_);
    if (input_) session_->open(*input_);
    if (isatty(STDIN_FILENO) == 0) {
      read_entries(nullptr);
      return has_failed_ ? Exit::fault : Exit::done;
    }
    catch_interrupts();
    print_message("Type a pattern, a definition or :help.\n");
    LineEditor editor([this](std::string_view line) { return complete(*session_, line); });
    read_entries(&editor);
    return Exit::done;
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
      if (!line && editor != nullptr) print_message("\n");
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
      if (interrupted) print_message("\n");
      report(error.diagnostics());
    } catch (const OutOfMemory& fault) {
      report(Diagnostic::Severity::error, fault.what());
    } catch (const std::bad_alloc&) {
      report(Diagnostic::Severity::error, "out of memory");
    } catch (const std::exception& error) {
      report(Diagnostic::Severity::error, error.what());
    }
    if (interrupted) std::clearerr(stdout);
    has_failed_ = true;
  }

  std::optional<std::string> input_;
  PackArguments pack_arguments_;
  DialectArgument dialect_;
  const Console console_{print_result,
                         print_rule_output,
                         [](std::span<const Diagnostic> found) { report(found); },
                         [](const std::function<void()>& action) {
                           const DeferredSignals deferred;
                           action();
                         },
                         interrupted,
                         wants_colour(stdout)};
  std::unique_ptr<Session> session_;
  bool has_failed_ = false;
};

}  // namespace

std::unique_ptr<Command> repl_command() { return std::make_unique<Repl>(); }

}  // namespace graft::cli
