// What the compiler finds in a file that is being edited: its errors, and what each name means.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "editor/manual.hpp"

namespace graft::compile {
class Compiler;
}
namespace graft::sema {
struct Editing;
struct Module;
}  // namespace graft::sema

namespace graft::editor {

/// The texts that an editor holds, by their canonical paths.
using OpenFiles = std::map<std::string, std::string>;

/// What a file is compiled as.
enum class Unit : std::uint8_t { file, folder, dialect_file, dialect_folder };

struct Occurrence {
  Place place;
  std::string name;
  std::optional<Place> definition;  // none for a word of the language
  bool is_variable = false;
};

struct Completion {
  enum class Kind : std::uint8_t { keyword, variable, function, op, parameter, param, type, pack };
  std::string word;
  Kind kind;
};

class Analysis {
 public:
  /// Without a `unit`, it takes the first that gives the file the fewest errors, since the files of
  /// a folder may share their definitions or be packs of their own.
  static std::unique_ptr<Analysis> of(const Dialect& dialect, const PackOptions& options,
                                      const OpenFiles& open, const SourceFile& file,
                                      std::optional<Unit> unit = {});
  Analysis(const Dialect& dialect, const PackOptions& options, OpenFiles open, SourceFile file,
           Unit unit);
  ~Analysis();

  Unit unit() const { return unit_; }
  /// The file's own, and those of other files that it led to.
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  /// All that was read, with the dialect's own files.
  std::vector<SourceFile> sources() const;
  bool has_read(std::string_view path) const;
  /// The names in the file, in order.
  std::vector<Occurrence> occurrences() const;
  /// What could stand at `offset`, however unfinished the text before it is. After a dot, the words
  /// are what follows the dot.
  std::vector<Completion> complete(std::uint32_t offset) const;
  /// Throws Error.
  Pack pack() const;

 private:
  sema::Module& compile(compile::Compiler& compiler, sema::Editing& editing) const;
  syntax::Ref syntax() const;

  Dialect dialect_;
  PackOptions options_;
  OpenFiles open_;
  SourceFile file_;
  Unit unit_;
  std::unique_ptr<sema::Editing> editing_;
  std::unique_ptr<compile::Compiler> compiler_;
  sema::Module* module_;
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace graft::editor
