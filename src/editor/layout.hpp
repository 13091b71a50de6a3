// Fits text into lines, by Oppen's method: nested groups, with places where a line may end.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace graft::editor {

/// What stands between two pieces of text.
struct Break {
  enum class Kind : std::uint8_t {
    never,
    if_needed,
    if_hanging,  // after a bracket that lies too far to the right to align anything with
    always,
    blank_line,
  };
  Kind kind = Kind::never;
  int spaces = 0;  // if the line goes on
  int indent = 0;  // if it ends, counted from the group's own indentation
};

enum class Group : std::uint8_t {
  filled,    // Lines are filled, and aligned with the group's start.
  together,  // The same, but if the group does not fit, a line ends at each of its breaks.
  indented,  // Lines are filled, one step further in than the line on which the group starts.
};

class Layout {
 public:
  static constexpr int line_width = 100, step = 2;

  void text(std::string_view characters);
  /// It may overhang the line, since ending the line earlier would move it away from its code.
  void comment(std::string_view characters);
  void add(Break between);
  void open(Group group);
  void close();

  std::string render() const;

 private:
  struct Item {
    enum class Kind : std::uint8_t { text, between, open, close };
    Kind kind;
    std::string_view text;
    int width = 0;
    Break between;
    Group group = Group::filled;
  };

  /// Whether what follows `from` fits, as far as the next break of its group or, with `is_whole`,
  /// the first break after its group.
  bool fits(std::size_t from, int room, bool is_whole) const;

  std::vector<Item> items_;
};

}  // namespace graft::editor
