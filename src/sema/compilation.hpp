// Everything that one run of the compiler knows. Runs share nothing.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>
#include <graft/pack.hpp>

#include "base/text.hpp"
#include "program/library.hpp"
#include "sema/locator.hpp"
#include "syntax/parser.hpp"

namespace graft::sema {

using syntax::Kind;
using syntax::Ref;

template <class Value>
using NameMap = boost::unordered_flat_map<std::string_view, Value, std::hash<std::string_view>>;
using Names = std::vector<std::string_view>;

template <class Table>
std::uint32_t next_index(const Table& table) {
  return static_cast<std::uint32_t>(table.size());
}
template <class T>
std::uint32_t add(std::vector<T>& table, const std::type_identity_t<T>& item) {
  table.push_back(item);
  return next_index(table) - 1;
}
template <class T, class Items>
Slice add_all(std::vector<T>& table, const Items& items) {
  const Slice run{next_index(table), next_index(items)};
  table.insert(table.end(), items.begin(), items.end());
  return run;
}
struct Module;

/// Each has names of its own.
enum class Space : std::uint8_t { pattern, function, param };

struct Definition {
  Ref syntax;
  Module* module = nullptr;
  std::uint32_t index =
      no_index;  // in Program::functions, Program::params or PatternGraph::routines
  bool used = false;
};

/// One pack.
struct Module {
  std::string name;
  Text name_text;
  bool is_builtin = false;
  bool lacks_import = false;  // so an unknown name may be no error of its own
  std::vector<Ref> files;
  std::vector<Ref> declarations;                            // those inside stages too
  boost::unordered_flat_map<const char*, Module*> imports;  // by where the name's text starts
  std::vector<Module*> exported;                            // itself and all that it includes
  std::vector<Module*> visible;                             // what its imports export
  std::array<NameMap<Definition*>, 3> definitions;
  std::multimap<const char*, Ref> annotations;  // by where their declaration's text starts

  /// The annotation `@name` of one of its declarations.
  std::optional<Ref> annotation(Ref declaration, std::string_view name) const;
};

/// One link in the chain that led to the code being compiled.
struct Frame {
  std::string_view callee, caller;
  SourceRange call;
  std::uint32_t parent = no_index;
  std::uint32_t expansion = no_index;  // in Program::expansions, for a pattern
};

/// Where the code being compiled stands.
struct Site {
  Module* module = nullptr;
  std::string_view owner;  // the rule, pattern or function
  std::uint32_t frame = no_index;
};

/// A name and what it means. The definition has no source for a word of the language.
struct Reference {
  SourceRange use, definition;
};

/// What an editor gives a compilation, and gets from it.
struct Editing {
  /// May change the name and the text of a file that is about to be parsed.
  std::function<void(SourceFile&)> read_unsaved;
  std::vector<Reference> references;
};

/// Ends the compilation of one rule, after its error has been reported.
struct Abandoned {};

class Compilation {
 public:
  Compilation(const Library& library, const PackOptions& options)
      : library(library), options(options), draft(library.prelude) {}

  /// Parses `file` and reports its syntax errors. `import` is the name that asked for it.
  Ref add_source(SourceFile file, syntax::Start start, SourceRange import = {});

  void error(SourceRange range, std::uint32_t frame, std::string message, std::string label = {},
             std::vector<Note> notes = {});
  void warn(SourceRange range, std::string message, std::string label = {},
            std::vector<Note> notes = {});
  void duplicate(Ref name, std::string_view what, SourceRange first);
  Note note(SourceRange range, std::string message) const;
  void refer(Ref use, SourceRange definition = {}) const {
    if (editing != nullptr) editing->references.push_back({use.range(), definition});
  }
  /// Throws Error if any was reported; else gives the warnings.
  std::vector<Diagnostic> finish();
  bool has_errors() const { return !errors_.empty(); }
  /// Whether further errors would go unreported.
  bool is_hopeless() const;
  /// Whether an error here is one too many, and so not worth the work of wording it.
  bool is_reported(SourceRange range) const;

  /// The definition that `name` means at `site`, if any.
  Definition* find(const Site& site, Space space, Ref name);
  void add_visible_names(const Site& site, Space space, Names& names) const;
  /// Whether an error that is already reported may be why `name` is unknown.
  bool explains_absence(const Site& site, Ref name) const;

  std::optional<std::uint32_t> find_operator(std::string_view domain, std::string_view name) const;
  /// The literal that a word such as `f32`, `inf` or a host's type stands for.
  std::optional<Literal> named_literal(std::string_view name) const;
  std::optional<std::uint32_t> find_trait(std::string_view name) const;
  std::string_view text(Text run) const { return {draft.text.data() + run.first, run.count}; }
  std::string_view text(SourceRange range) const {
    return text(draft.sources[range.source].text).substr(range.begin, range.end - range.begin);
  }

  /// Counts one level of recursion through patterns or expressions while it lives.
  class Descent {
   public:
    Descent(Compilation& compilation, SourceRange range, std::uint32_t frame);
    ~Descent() { --depth_; }
    Descent(const Descent&) = delete;

   private:
    int& depth_;
  };
  [[noreturn]] void too_deep(SourceRange range, std::uint32_t frame);

  struct PendingFunction {
    Definition* definition;
    std::uint32_t frame;
  };

  const Library& library;
  const PackOptions& options;
  ProgramDraft draft;
  std::deque<Module> modules;
  std::vector<Module*> loaded;  // each after those that it imports
  std::deque<Definition> definitions;
  std::vector<Frame> frames;
  std::deque<PendingFunction> pending_functions;
  Editing* editing = nullptr;

 private:
  struct Report {
    SourceRange range;
    Diagnostic diagnostic;
  };
  void report(std::vector<Report>& reports, SourceRange range, std::uint32_t frame,
              Diagnostic diagnostic);
  const syntax::Tree* tree_of(SourceRange range) const;

  mutable Locator locator_;
  std::deque<syntax::Tree> trees_;
  std::vector<SourceRange> imports_;  // one for each tree
  std::set<std::string, std::less<>> broken_names_;
  std::vector<Report> errors_, warnings_;
  // By the file's name, since one file can be reached as a pack and as part of its folder.
  std::set<std::tuple<std::string, std::uint32_t, std::uint32_t, std::string>> reported_;
  int depth_ = 0;
};

/// Appends those of `more` that `modules` lacks.
void add_missing(std::vector<Module*>& modules, const std::vector<Module*>& more);

/// Among more names than this, none is suggested.
inline constexpr std::size_t most_candidates = 10'000;
/// "did you mean 'x'?", or `otherwise`.
std::string suggestion(std::string_view word, const Names& candidates,
                       std::string_view otherwise = {});

}  // namespace graft::sema
