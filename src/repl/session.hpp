// What the REPL does with each entry.
#pragma once

#include <graft/check.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "repl/rulebook.hpp"
#include "repl/workbench.hpp"

namespace graft::repl {

class Session {
 public:
  enum class Takes : std::uint8_t { other, file, pack, rule, node };
  struct Command {
    std::string_view name;
    std::string_view argument;  // in brackets if it may be left out
    Takes takes;
    void (Session::*run)(std::string_view argument);
    std::string_view help;
  };
  static std::span<const Command> commands();

  /// `hosts` are those of the dialect, for tests.
  Session(const Dialect& dialect, HostFactory hosts, PackSelection packs, const Console& console);

  /// A command, a definition or a pattern. Throws what the user should be told.
  void run(std::string_view entry);
  bool has_quit() const { return has_quit_; }

  void open(std::string_view path);
  const Rulebook& rulebook() const { return rulebook_; }
  /// Null if none is open.
  const onnx::Model* open_model() const { return bench_ ? &bench_->model() : nullptr; }

 private:
  void run_command(std::string_view line);
  void search(std::string_view pattern);
  void run_typed_test(std::string_view key);

  void load(std::string_view name);
  void reload(std::string_view);
  void list_rules(std::string_view);
  void apply(std::string_view name);
  void step(std::string_view name);
  void diff(std::string_view extent);
  void undo(std::string_view);
  void explain(std::string_view arguments);
  void why(std::string_view name);
  void show(std::string_view name);
  void write_pattern(std::string_view arguments);
  void evaluate(std::string_view text);
  void test(std::string_view);
  void verify(std::string_view name);
  void draw(std::string_view path);
  void save(std::string_view path);
  void more(std::string_view);
  void help(std::string_view name);
  void quit(std::string_view) { has_quit_ = true; }

  Workbench& bench();
  NodeId node(std::string_view name);
  /// Those that run the rule or pack of that name and nothing else, or everything.
  std::vector<Pack> select(std::string_view name, RunOptions& options);
  /// Prints it, cut if it is long.
  void print(const std::string& text);

  const Console& console_;
  HostFactory hosts_;
  Rulebook rulebook_;
  std::unique_ptr<Workbench> bench_;
  std::string last_pattern_;
  /// What `:more` prints.
  std::function<std::string()> rest_;
  bool has_quit_ = false;
};

}  // namespace graft::repl
