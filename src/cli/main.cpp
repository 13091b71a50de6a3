#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/heap.hpp"
#include "cli/packs.hpp"
#include "cli/status_line.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

struct Subcommand {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
  bool is_interactive = false;
};

constexpr Subcommand subcommands[] = {
    {"apply", "Rewrite a model with packs of rules", apply_command},
    {"find", "List the places where a pattern matches", find_command},
    {"explain", "Tell why a rule does not fire", explain_command},
    {"why", "Tell where a node came from, or what became of it", why_command},
    {"show", "Summarize a model", show_command},
    {"diff", "Tell what differs between two models", diff_command},
    {"check", "Compile packs and report their errors", check_command},
    {"test", "Run the tests of packs", test_command},
    {"verify", "Look for a counterexample to each rule of packs", verify_command},
    {"repl", "Try patterns and rules on a model, one at a time", repl_command, true},
    {"fmt", "Format rule files", fmt_command},
    {"doc", "Show the signature and comment of a name, or the reference of a pack", doc_command},
    {"lsp", "Serve an editor over standard input and output", lsp_command, true},
};

std::string overview() {
  std::string text =
      "graft rewrites ONNX models with rules.\nUsage: graft COMMAND [ARGUMENTS]\n\nCommands:\n";
  for (const Subcommand& subcommand : subcommands) {
    text += fmt::format("  {:9} {}\n", subcommand.name, subcommand.summary);
  }
  return text +
         "\n'graft COMMAND --help' describes one, and 'graft --version' gives the version.\n";
}

const Subcommand& find_subcommand(std::string_view name) {
  std::vector<std::string> names;
  for (const Subcommand& subcommand : subcommands) {
    if (subcommand.name == name) return subcommand;
    names.emplace_back(subcommand.name);
  }
  throw UsageError(fmt::format("there is no command '{}'{}", name, suggestion(name, names)));
}

void report_error(std::string message) { report(Diagnostic::Severity::error, std::move(message)); }

Exit run(int argc, char** argv, std::unique_ptr<Command>& command) {
  if (argc < 2) {
    print_message(overview());
    return Exit::usage;
  }
  const std::string_view word = argv[1];
  if (word == "help" && argc == 3 && argv[2] != word) {
    std::string option = "--help";
    char* asked[] = {argv[0], argv[2], option.data()};
    return run(3, asked, command);
  }
  if (word == "--version" || word == "--help" || word == "-h" || word == "help") {
    print_result(word == "--version" ? "graft " GRAFT_VERSION "\n" : overview());
    return Exit::done;
  }
  try {
    const Subcommand& subcommand = find_subcommand(word);
    command = subcommand.make();
    if (!parse_arguments(subcommand.summary, command->parameters(), argc - 1, argv + 1)) {
      return Exit::done;
    }
    std::optional<StatusLine> status;
    if (!subcommand.is_interactive) status.emplace();
    return command->run();
  } catch (const UsageError& error) {
    report_error(error.what());
    print_message(
        fmt::format("See 'graft {}{}--help'.\n", command ? word : "", command ? " " : ""));
    return Exit::usage;
  } catch (const Error& error) {
    report(error.diagnostics());
  } catch (const OutOfMemory& fault) {
    report_error(fault.what());
  } catch (const std::bad_alloc&) {
    report_error("out of memory");
  } catch (const std::exception& error) {
    report_error(error.what());
  }
  return Exit::fault;
}

}  // namespace
}  // namespace graft::cli

int main(int argc, char** argv) {
  using graft::cli::Exit;
  graft::cli::prepare_heap();
  // A file size limit then fails the write, which is cleaned up and reported.
  std::signal(SIGXFSZ, SIG_IGN);

  std::unique_ptr<graft::cli::Command> command;
  Exit status = graft::cli::run(argc, argv, command);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    graft::cli::report_error(std::string("cannot write the output: ") + std::strerror(errno));
    status = Exit::fault;
  }
#ifdef __SANITIZE_ADDRESS__
  return static_cast<int>(status);
#else
  // The system frees a large graph much sooner than its destructors would.
  std::_Exit(static_cast<int>(status));
#endif
}
