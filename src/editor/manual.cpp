#include "editor/manual.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "compile/compile.hpp"
#include "sema/compilation.hpp"
#include "sema/sources.hpp"
#include "syntax/parser.hpp"
#include "syntax/tokens.hpp"

namespace graft::editor {
namespace {

using syntax::Kind;
using syntax::Ref;

std::string_view without_mark(std::string_view comment) {
  return comment.substr(comment.starts_with("# ") ? 2 : 1);
}

// The lines of comment directly above `begin`.
std::string comment_above(std::string_view text, std::size_t begin) {
  std::string comment;
  for (std::size_t end = text.substr(0, begin).rfind('\n'); end != text.npos;) {
    const std::size_t before = text.substr(0, end).rfind('\n');
    const auto line = syntax::tokenize(text.substr(before + 1, end - before - 1));
    if (line.size() != 1 || line[0].kind != syntax::Token::Kind::comment) break;
    comment.insert(0, std::string(without_mark(line[0].text)) + '\n');
    end = before;
  }
  return comment;
}

std::string opening_comment(std::string_view text) {
  std::string comment;
  for (const syntax::Token& token : syntax::tokenize(text)) {
    if (token.line_breaks > 1) return comment;
    if (token.kind != syntax::Token::Kind::comment) break;
    comment.append(without_mark(token.text)) += '\n';
  }
  return {};
}

// What a user needs of a function or a pattern is its parameters, and of the rest all of it.
std::uint32_t end_of_signature(Ref declaration) {
  if (declaration.is(Kind::function) || declaration.is(Kind::pattern))
    return declaration.find(Kind::parameters)->range().end;
  return (declaration.is(Kind::stage) ? declaration[0] : declaration).range().end;
}

void add_entries(Ref::Run declarations, std::vector<Entry>& entries) {
  constexpr Kind named[] = {Kind::rule,  Kind::pattern, Kind::function,  Kind::op,  Kind::param,
                            Kind::trait, Kind::stage,   Kind::host_type, Kind::test};
  std::uint32_t begin = no_index;  // of the declaration with its annotations
  for (const Ref declaration : declarations) {
    begin = std::min(begin, declaration.range().begin);
    if (declaration.is(Kind::annotation)) continue;
    if (std::count(std::begin(named), std::end(named), declaration.kind()) > 0) {
      const syntax::Tree& tree = declaration.tree();
      const Ref name = declared_name(declaration);
      std::string signature = tree.text.substr(begin, end_of_signature(declaration) - begin);
      std::erase(signature, '\r');
      entries.push_back({declaration.kind(),
                         spelled(name),
                         std::move(signature),
                         comment_above(tree.text, begin),
                         {tree.name, name.range().begin, name.range().end},
                         begin,
                         declaration.range().end});
    }
    if (declaration.is(Kind::stage)) add_entries(declaration.from(1), entries);
    begin = no_index;
  }
}

std::vector<SourceFile> sources_of(const Program& program, std::size_t first) {
  std::vector<SourceFile> files;
  for (const Source& source : program.sources.subspan(first))
    files.push_back({std::string(program[source.name]), std::string(program[source.text])});
  return files;
}

std::vector<SourceFile> with_builtin_files(const Dialect& dialect,
                                           std::span<const SourceFile> own) {
  std::vector<SourceFile> files(own.begin(), own.end());
  files.push_back(builtin_declarations());
  for (SourceFile& file : sources_of(dialect.library().prelude, 0))
    files.push_back(std::move(file));
  for (const BuiltinFile& file : dialect.library().files)
    files.push_back({std::string(file.path), std::string(file.text)});
  std::set<std::string> seen;
  std::erase_if(files, [&](const SourceFile& file) { return !seen.insert(file.name).second; });
  return files;
}

std::string printable_lines(std::string_view text, std::string_view margin) {
  std::string lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    lines.append(line.empty() ? "" : margin).append(printable(line)) += '\n';
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return lines;
}

std::string shown(const Entry& entry) {
  return printable_lines(entry.signature, "") + printable_lines(entry.comment, "    ");
}

// A rule stands for its name here, since the whole of each would be the pack itself.
std::string reference_of(const sema::PackText& pack) {
  std::string text;
  for (const SourceFile& file : pack.files) {
    text += fmt::format("{}== {}\n{}\n", text.empty() ? "" : "\n", printable(file.name),
                        printable_lines(opening_comment(file.text), ""));
    for (Entry& entry : entries_of(file)) {
      if (entry.kind == Kind::rule) entry.signature.resize(entry.place.end - entry.begin);
      if (entry.kind != Kind::test) text += shown(entry);
    }
  }
  return text;
}

[[noreturn]] void unknown(const Dialect& dialect, std::span<const SourceFile> own,
                          std::string_view name) {
  std::vector<std::string> names = builtin_pack_names(dialect.library().files);
  for (const SourceFile& file : with_builtin_files(dialect, own)) {
    for (Entry& entry : entries_of(file)) {
      if (entry.kind != Kind::test) names.push_back(std::move(entry.name));
    }
  }
  const std::string meant = sema::suggestion(name, {names.begin(), names.end()});
  throw Error(fmt::format("nothing is named '{}'{}{}", name, meant.empty() ? "" : "; ", meant));
}

}  // namespace

std::vector<Entry> entries_of(const SourceFile& file) {
  syntax::Tree tree{file.name, file.text};
  syntax::parse(tree, syntax::Start::file);
  std::vector<Entry> entries;
  add_entries(Ref(tree).from(0), entries);
  return entries;
}

std::vector<Entry> find_entries(const Dialect& dialect, std::span<const SourceFile> own,
                                std::string_view name) {
  std::vector<Entry> found;
  for (const SourceFile& file : with_builtin_files(dialect, own)) {
    if (file.text.find(name) == std::string::npos) continue;
    for (Entry& entry : entries_of(file)) {
      const bool is_operator = entry.kind == Kind::op;
      if (entry.name != name && !(is_operator && entry.name.ends_with('.' + std::string(name))))
        continue;
      if (is_operator && !found.empty() && found.back().kind == Kind::op &&
          found.back().name == entry.name) {
        if (entry.comment.empty()) entry.comment = found.back().comment;
        found.pop_back();
      }
      if (entry.kind != Kind::test) found.push_back(std::move(entry));
    }
  }
  return found;
}

std::string describe(const Dialect& dialect, std::span<const Pack> packs, std::string_view name) {
  const sema::PackRequest request = sema::top_level_request(name);
  if (request.is_path || name.starts_with("std."))
    return reference_of(sema::read_pack(dialect.library(), {}, request, true));
  std::vector<SourceFile> own;
  for (const Pack& pack : packs) {
    for (SourceFile& file : sources_of(pack.program(), dialect.library().prelude.sources.size()))
      own.push_back(std::move(file));
  }
  std::string text;
  for (const Entry& entry : find_entries(dialect, own, name)) {
    const std::string& file = entry.place.file;
    text.append(text.empty() ? "" : "\n").append(shown(entry));
    if (file.empty() || entry.kind == Kind::op) continue;
    text += fmt::format("    In {}.\n", file.starts_with("std/") ? sema::packs_holding(file).front()
                                                                 : printable(file));
  }
  if (text.empty()) unknown(dialect, own, name);
  return text;
}

}  // namespace graft::editor
