#include "repl/completion.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/text.hpp"
#include "compile/compile.hpp"
#include "explain/lookup.hpp"
#include "provenance/words.hpp"
#include "repl/entry.hpp"

namespace graft::repl {
namespace {

using Words = std::vector<std::string>;
using Takes = Session::Takes;

Words files(std::string_view typed) {
  namespace fs = std::filesystem;
  const std::string folder(typed.substr(0, typed.rfind('/') + 1));
  Words words;
  std::error_code ignored;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, ignored), end; entry != end;
       entry.increment(ignored)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') && typed.size() == folder.size()) continue;
    words.push_back(folder + name + (entry->is_directory(ignored) ? "/" : ""));
  }
  return words;
}

Words language_words(const Session& session) {
  Words words = session.rulebook().defined_names();
  for (const char* word :
       {"rule", "pattern", "match", "where", "rewrite", "priority", "const", "shared", "exact",
        "scalar", "splat", "approx", "test", "given", "input", "expect"}) {
    words.emplace_back(word);
  }
  for (const BuiltinSignature& builtin : builtin_signatures) words.emplace_back(builtin.name);
  for (const Pack& pack : session.rulebook().packs()) {
    const Program& program = pack.program();
    for (const OperatorDeclaration& op : program.operators) {
      words.push_back(full_name({program[op.domain], program[op.name]}));
    }
    for (const Expansion& use : program.expansions) words.emplace_back(program[use.pattern]);
  }
  return words;
}

Words argument_words(const Session& session, Takes takes, std::string_view typed) {
  if (takes == Takes::rule) return session.rulebook().rule_names();
  if (takes == Takes::node) return session.open_model() ? names_in(*session.open_model()) : Words();
  Words words = files(typed);
  if (takes == Takes::pack) {
    const Words builtin = builtin_pack_names(session.rulebook().dialect().library().files);
    words.insert(words.end(), builtin.begin(), builtin.end());
  }
  return words;
}

std::string_view last_name_in(std::string_view line) {
  const auto start = std::find_if(line.rbegin(), line.rend(), [](unsigned char c) {
    return std::isalnum(c) == 0 && c != '_' && c != '.';
  });
  return {start.base(), line.end()};
}

}  // namespace

Completions complete(const Session& session, std::string_view line) {
  std::string_view typed = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  // Takes a word off what is typed, if the cursor is past it.
  const auto pass_word = [&] {
    const std::size_t space = typed.find(' ');
    if (space == typed.npos) return false;
    typed.remove_prefix(std::min(typed.find_first_not_of(' ', space), typed.size()));
    return true;
  };
  Words words;
  Takes takes = Takes::other;
  const std::string_view first = typed.substr(0, typed.find(' '));
  for (const Session::Command& command : Session::commands()) {
    if (first.starts_with(':') && command.name.starts_with(first)) {
      takes = command.takes;
      words.emplace_back(command.name).append(command.argument.empty() ? "" : " ");
    }
  }
  if (!is_command(line) || pass_word()) {
    if (takes == Takes::rule && pass_word()) takes = Takes::node;
    if (takes == Takes::other) typed = last_name_in(line);
    words = takes == Takes::other ? language_words(session) : argument_words(session, takes, typed);
  }
  std::erase_if(words, [&](const std::string& word) {
    return !word.starts_with(typed) || printable(word) != word;
  });
  std::sort(words.begin(), words.end());
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return {typed.size(), std::move(words)};
}

}  // namespace graft::repl
