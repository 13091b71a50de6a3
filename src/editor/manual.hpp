// Declarations with their comments: `graft doc`, and an editor's outline and hover.
#pragma once

#include <graft/pack.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/tree.hpp"

namespace graft::editor {

/// Bytes of a file's text, once its byte-order mark is dropped.
struct Place {
  std::string file;
  std::uint32_t begin = 0, end = 0;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the 0 of a comparison for a pointer.
  auto operator<=>(const Place&) const = default;
};

struct Entry {
  syntax::Kind kind;
  std::string name, signature, comment;
  Place place;                       // of the name
  std::uint32_t begin = 0, end = 0;  // of the whole declaration
};

/// In the file's order, with a stage before its members. A syntax error hides only its declaration.
std::vector<Entry> entries_of(const SourceFile& file);

/// The builtins and the engine's traits, declared as a rule file would declare them.
SourceFile builtin_declarations();

/// The entries of this name among `own` and all that comes with the dialect. An operator also has
/// its name without the domain, and of its versions only the newest is given.
std::vector<Entry> find_entries(const Dialect& dialect, std::span<const SourceFile> own,
                                std::string_view name);

/// What `graft doc` prints for a name or a pack. Throws Error if there is neither.
std::string describe(const Dialect& dialect, std::span<const Pack> packs, std::string_view name);

}  // namespace graft::editor
