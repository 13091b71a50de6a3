// The table of commands, and those that only look.
#include "repl/session.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "base/report.hpp"
#include "base/text.hpp"
#include "driver/options.hpp"
#include "editor/manual.hpp"
#include "explain/lookup.hpp"
#include "explain/node_text.hpp"
#include "explain/pattern_text.hpp"
#include "onnx/io/side_file.hpp"
#include "program/program.hpp"
#include "provenance/words.hpp"
#include "repl/entry.hpp"

namespace graft::repl {
namespace {

constexpr std::size_t most_lines = 40, most_matches = 5, most_pictures = 20;

}  // namespace

std::span<const Session::Command> Session::commands() {
  using enum Takes;
  static constexpr Command table[] = {
      {":open", "MODEL", file, &Session::open, "Open an ONNX file"},
      {":load", "PACK", pack, &Session::load, "Add a pack: its rules, patterns and functions"},
      {":reload", "", other, &Session::reload, "Read the packs again"},
      {":rules", "", other, &Session::list_rules, "List the rules, in the order of their stages"},
      {":apply", "[RULE]", rule, &Session::apply, "Rewrite until nothing fires"},
      {":step", "[RULE]", rule, &Session::step, "Make one rewrite, and show it"},
      {":diff", "[all]", other, &Session::diff, "Show the last change, or all since :open"},
      {":undo", "", other, &Session::undo, "Take back the last :apply or :step"},
      {":explain", "RULE [NODE]", rule, &Session::explain, "Tell why a rule does not fire"},
      {":why", "NODE", node, &Session::why, "Tell where a node came from, or what became of it"},
      {":show", "[NODE]", node, &Session::show, "Describe a node, or the model"},
      {":pattern", "NODE [DEPTH]", node, &Session::write_pattern,
       "Write a pattern that matches there"},
      {":eval", "EXPR", other, &Session::evaluate,
       "Compute; it sees the last pattern's first match"},
      {":test", "", other, &Session::test, "Run the tests that were typed or loaded"},
      {":verify", "[RULE]", rule, &Session::verify, "Look for a counterexample to a rule"},
      {":dot", "FILE", file, &Session::draw, "Draw the last pattern's matches, for Graphviz"},
      {":save", "FILE", file, &Session::save, "Write the model"},
      {":more", "", other, &Session::more, "Print what the last result left out"},
      {":help", "[NAME]", other, &Session::help, "Print this, or what a name or a pack is"},
      {":quit", "", other, &Session::quit, "Leave; so does Ctrl-D"},
  };
  return table;
}

Session::Session(const Dialect& dialect, HostFactory hosts, PackSelection packs,
                 const Console& console)
    : console_(console), hosts_(std::move(hosts)), rulebook_(dialect, std::move(packs), console) {}

void Session::run(std::string_view entry) {
  entry = trimmed(entry);
  if (is_command(entry)) return run_command(entry);
  if (is_blank(entry)) return;
  // As patterns, these would be variables that match every node.
  if (entry == "help") return run_command(":help");
  if (entry == "quit" || entry == "exit") return run_command(":quit");
  rest_ = nullptr;
  const std::optional<std::string> declared = declared_in(entry);
  if (!declared) return search(entry);
  const bool replaces = rulebook_.define(*declared, entry);
  if (is_test(*declared)) return run_typed_test(*declared);
  if (bench_) bench_->cursor() = {};
  print(fmt::format("{} {}\n", replaces ? "replaced" : "defined", printable(*declared)));
}

void Session::run_command(std::string_view line) {
  const std::string_view word = take_word(line);
  std::vector<std::string> names, fitting;
  const Command* chosen = nullptr;
  for (const Command& command : commands()) {
    names.emplace_back(command.name);
    if (!command.name.starts_with(word)) continue;
    fitting.emplace_back(command.name);
    chosen = &command;
  }
  if (fitting.size() > 1) throw Error(fmt::format("'{}' could be {}", word, listed(fitting, "or")));
  if (chosen == nullptr) {
    const std::string near = suggestion(word, names);
    throw Error(
        fmt::format("there is no command '{}'{}", word, near.empty() ? "; see :help" : near));
  }
  const bool is_needed = !chosen->argument.empty() && !chosen->argument.starts_with('[');
  if (line.empty() ? is_needed : chosen->argument.empty()) {
    throw Error(fmt::format("{} takes {}", chosen->name, is_needed ? chosen->argument : "nothing"));
  }
  if (chosen->run != &Session::more) rest_ = nullptr;
  (this->*chosen->run)(line);
}

void Session::print(const std::string& text) {
  const auto lines = static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n'));
  if (lines <= most_lines + most_lines / 4) return console_.print_result(text);
  std::size_t end = 0;
  for (std::size_t i = 0; i < most_lines; ++i) end = text.find('\n', end) + 1;
  console_.print_result(
      text.substr(0, end) +
      fmt::format("… and {} more lines; :more prints them\n", lines - most_lines));
  rest_ = [rest = text.substr(end)] { return rest; };
}

void Session::more(std::string_view /*nothing*/) {
  if (!rest_) throw Error("the last result is whole");
  const std::string text = std::exchange(rest_, nullptr)();
  // By lines, so that Ctrl-C can stop it.
  for (std::size_t at = 0; at < text.size();) {
    check_cancel(&console_.interrupted);
    const std::size_t end = std::min(text.find('\n', at), text.size()) + 1;
    console_.print_result(std::string_view(text).substr(at, end - at));
    at = end;
  }
}

void Session::help(std::string_view name) {
  if (!name.empty()) return print(editor::describe(rulebook_.dialect(), rulebook_.packs(), name));
  std::string text =
      "Type a pattern, such as Softmax(x), to see its matches, or else its nearest miss.\n"
      "Type a rule, pattern, fn, op, param or use to define it, or a test to run it.\n"
      "Tab completes; Ctrl-C stops.\n\n";
  for (const Command& command : commands()) {
    const std::string usage = fmt::format("{} {}", command.name, command.argument);
    text += fmt::format("  {} {}\n",
                        painted(Style::bold, fmt::format("{:22}", usage), console_.has_colour),
                        command.help);
  }
  console_.print_result(text);
}

Workbench& Session::bench() {
  if (!bench_) throw Error("no model is open; use :open MODEL");
  return *bench_;
}

NodeId Session::node(std::string_view name) {
  const NodeId found = node_named(bench().model(), name);
  if (found != NodeId::none) return found;
  for (const Provenance::Record& record : bench().recorder().provenance().find(name)) {
    if (record.removed_by().empty()) continue;
    throw Error(fmt::format("`{}` was removed by {}; :why tells more", name, record.removed_by()));
  }
  fail_no_node(name, names_in(bench().model()));
}

void Session::search(std::string_view pattern) {
  const Query query = rulebook_.query(pattern);
  onnx::Model& model = bench().model();
  const Matches matches = find(query, model, {most_matches, &console_.interrupted});
  last_pattern_ = pattern;
  if (matches.count == 0) {
    return print(render(graft::explain(query, model, {.limit = 1, .cancel = &console_.interrupted}),
                        console_.has_colour));
  }
  print(render(matches, model, console_.has_colour));
  if (matches.found.size() == matches.count) return;
  rest_ = [this, query] {
    return render(find(query, bench().model(), {.cancel = &console_.interrupted}), bench().model(),
                  console_.has_colour);
  };
}

void Session::list_rules(std::string_view /*nothing*/) {
  constexpr std::size_t width = 96;
  std::string text;
  for (const Pack& pack : rulebook_.packs()) {
    const Program& program = pack.program();
    for (const Stage& stage : program.stages) {
      const std::string name =
          stage.name.count > 0 ? fmt::format(", stage {}", program[stage.name]) : "";
      text += painted(Style::bold, printable(pack.name()) + name, console_.has_colour) + ": " +
              counted(stage.rules.count, "rule");
      std::size_t column = width;
      for (const std::uint32_t index : part(program.indices, stage.rules)) {
        const std::string_view rule = program[program.rules[index].name];
        if (column + rule.size() >= width) {
          text += '\n';
          column = 0;
        }
        text.append("  ").append(rule);
        column += rule.size() + 2;
      }
      text += '\n';
    }
  }
  print(text);
}

void Session::explain(std::string_view arguments) {
  const std::string_view rule = take_word(arguments);
  ExplainOptions options{.cancel = &console_.interrupted};
  if (!arguments.empty()) options.at = arguments;
  const auto tell = [this, packs = rulebook_.packs(),
                     name = std::string(rule)](const ExplainOptions& how) {
    return graft::explain(packs, name, bench().model(), how);
  };
  const Explanation explanation = tell(options);
  print(render(explanation, console_.has_colour));
  if (explanation.misses.size() == explanation.kinds) return;
  options.limit = explanation.kinds;
  rest_ = [this, tell, options] { return render(tell(options), console_.has_colour); };
}

void Session::why(std::string_view name) {
  print(bench().recorder().provenance().why(name, console_.has_colour));
}

void Session::show(std::string_view name) {
  print(name.empty()
            ? summarize(rulebook_.dialect(), bench().model())
            : node_details(rulebook_.dialect(), bench().model(), node(name), console_.has_colour));
}

void Session::write_pattern(std::string_view arguments) {
  int depth = 2;
  // A name may have spaces, and end in a number.
  const std::size_t space = arguments.find_last_of(" \t");
  if (space != arguments.npos && node_named(bench().model(), arguments) == NodeId::none) {
    const std::string_view digits = arguments.substr(space + 1);
    const char* end = digits.data() + digits.size();
    if (std::from_chars(digits.data(), end, depth).ptr == end) {
      arguments = trimmed(arguments.substr(0, space));
    }
    if (depth < 1) throw Error("DEPTH counts levels of nodes, from 1 up");
  }
  console_.print_result(pattern_for(rulebook_.dialect(), bench().model(), node(arguments), depth) +
                        '\n');
}

void Session::evaluate(std::string_view text) {
  std::optional<Pack> alone;
  try {
    alone = rulebook_.expression(text);
  } catch (const Error&) {
    if (last_pattern_.empty()) throw;
  }
  if (alone) {
    const std::unique_ptr<Host> nothing = hosts_(0);
    Host& model = bench_ ? bench_->model() : *nothing;
    return print(expression_value(*alone, model, console_.print_rule_output) + '\n');
  }
  // The expression is computed at the first match alone.
  const Matches matches =
      find(rulebook_.query(last_pattern_), bench().model(), {1, &console_.interrupted});
  const std::string name = "evaluated";
  const Query query = rulebook_.query(fmt::format("{}\nlet {} = {}", last_pattern_, name, text));
  if (matches.found.empty()) throw Error("the last pattern has no match that would give its names");
  FindOptions options{.cancel = &console_.interrupted, .root = matches.found[0].root};
  std::string value = "unknown";
  for (const Found& found : find(query, bench().model(), options).found) {
    for (const Binding& binding : found.bindings) {
      if (binding.name == name) value = printable(binding.text);
    }
  }
  print(value + '\n');
}

void Session::draw(std::string_view path) {
  if (last_pattern_.empty())
    throw Error(":dot draws the matches of the last pattern; type one first");
  onnx::require_own_place(":dot", path, bench().path(), {});
  onnx::Model& model = bench().model();
  const Matches matches =
      find(rulebook_.query(last_pattern_), model, {most_pictures, &console_.interrupted});
  if (matches.count == 0) throw Error("the last pattern has no match to draw");
  onnx::SideFile file(path);
  file.write(to_dot(matches, model));
  file.publish();
  const std::string some = matches.found.size() < matches.count
                               ? fmt::format("the first {} of ", matches.found.size())
                               : "";
  print(fmt::format("drew {}{} in {}\n", some, counted(matches.count, "match"), printable(path)));
}

}  // namespace graft::repl
