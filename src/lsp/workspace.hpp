// The files that an editor has open, and the questions about names that span files.
#pragma once

#include <filesystem>

#include "editor/analysis.hpp"

namespace graft::lsp {

using editor::Analysis;
using editor::Occurrence;
using editor::Place;

class Workspace {
 public:
  Workspace(Dialect dialect, PackOptions options)
      : dialect_(std::move(dialect)), options_(std::move(options)) {}

  /// Where files that use a name are looked for.
  std::vector<std::filesystem::path> folders;

  /// Opens or changes a file, or without a text closes it. With `is_saved`, it is decided anew what
  /// the file is compiled as. Gives the open files that were compiled again.
  std::vector<std::string> set(const std::string& path, std::optional<std::string> text,
                               bool is_saved);

  /// These throw Error for a file that is not open.
  const Analysis& analysis(const std::string& path) const;
  std::optional<Occurrence> name_at(const std::string& path, std::uint32_t offset) const;

  /// Of an open file, a saved one, or one that comes with the dialect.
  std::string text_of(const std::string& file) const;
  /// A file of the dialect is copied to the user's cache folder, so that an editor can show it.
  std::string path_for(const std::string& file) const;
  const Dialect& dialect() const { return dialect_; }

  std::optional<editor::Entry> entry_of(const Occurrence& name) const;
  /// With the definition itself.
  std::vector<Place> references(const Occurrence& name) const;
  /// The places to write `new_name` at. Throws Error if that would change what any name means.
  std::vector<Place> rename(const Occurrence& name, const std::string& new_name) const;

 private:
  std::vector<std::string> files_that_mention(const Occurrence& name) const;

  Dialect dialect_;
  PackOptions options_;
  editor::OpenFiles open_;
  std::map<std::string, std::unique_ptr<Analysis>> analyses_;
};

}  // namespace graft::lsp
