// How the protocol names files and places in them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace graft::lsp {

/// Both count from 0, and characters count in UTF-16 code units.
struct Position {
  std::uint32_t line = 0, character = 0;
};

/// Offsets count bytes after a byte-order mark, as the compiler's do.
class Lines {
 public:
  explicit Lines(std::string text);

  Position position(std::uint32_t offset) const;
  /// A place beyond the end of a line or of the text is that end.
  std::uint32_t offset(Position place) const;
  /// For a Location's line and column, which count from 1 and in whole characters.
  std::uint32_t offset(std::uint32_t line, std::uint32_t column) const;
  Position end() const { return position(static_cast<std::uint32_t>(text_.size())); }

 private:
  std::uint32_t advance(std::uint32_t line, std::uint32_t count, bool in_utf16) const;

  std::string text_;
  std::uint32_t mark_ = 0;  // 1 if the text started with a byte-order mark
  std::vector<std::uint32_t> starts_{0};
};

/// The canonical path of a `file:` URI. Any other is its own name.
std::string path_of(std::string_view uri);
std::string uri_of(std::string_view path);

}  // namespace graft::lsp
