// The subcommands. Each has a file of its own, and a line in the table of main.cpp.
#pragma once

#include <memory>

#include "cli/arguments.hpp"

namespace graft::cli {

enum class Exit { done = 0, fault = 1, usage = 2 };

/// It is never destroyed, so what takes long to free, such as a model, belongs in its members.
class Command {
 public:
  virtual ~Command() = default;
  virtual Parameters parameters() = 0;
  /// An Error or UsageError that it throws is reported, and sets the exit status.
  virtual Exit run() = 0;
};

std::unique_ptr<Command> apply_command();
std::unique_ptr<Command> check_command();
std::unique_ptr<Command> diff_command();
std::unique_ptr<Command> doc_command();
std::unique_ptr<Command> explain_command();
std::unique_ptr<Command> find_command();
std::unique_ptr<Command> fmt_command();
std::unique_ptr<Command> lsp_command();
std::unique_ptr<Command> repl_command();
std::unique_ptr<Command> show_command();
std::unique_ptr<Command> why_command();
std::unique_ptr<Command> test_command();
std::unique_ptr<Command> verify_command();

}  // namespace graft::cli
