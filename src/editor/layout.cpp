#include "editor/layout.hpp"

#include <algorithm>

namespace graft::editor {

void Layout::text(std::string_view characters) {
  const auto width = std::count_if(characters.begin(), characters.end(),
                                   [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
  items_.push_back({Item::Kind::text, characters, static_cast<int>(width)});
}

void Layout::comment(std::string_view characters) {
  items_.push_back({Item::Kind::text, characters});
}

void Layout::add(Break between) {
  items_.push_back({Item::Kind::between, {}, between.spaces, between});
}

void Layout::open(Group group) { items_.push_back({.kind = Item::Kind::open, .group = group}); }
void Layout::close() { items_.push_back({Item::Kind::close}); }

bool Layout::fits(std::size_t from, int room, bool is_whole) const {
  int depth = 0;
  bool has_left = false;
  for (std::size_t at = from + 1; at < items_.size() && room >= 0; ++at) {
    const Item& item = items_[at];
    depth += item.kind == Item::Kind::open ? 1 : item.kind == Item::Kind::close ? -1 : 0;
    has_left |= depth < 0;
    if (item.kind == Item::Kind::between && item.between.kind != Break::Kind::never) {
      if (has_left || (depth == 0 && !is_whole)) return true;
      if (item.between.kind >= Break::Kind::always) return false;
    }
    room -= item.width;
  }
  return room >= 0;
}

std::string Layout::render() const {
  constexpr int last_aligned_column = 60;
  struct Open {
    int indent;
    bool breaks_all, hangs;
  };
  std::vector<Open> groups{{0, false, false}};
  std::string out;
  int column = 0, line_indent = 0;
  for (std::size_t at = 0; at < items_.size(); ++at) {
    const Item& item = items_[at];
    if (item.kind == Item::Kind::close) {
      groups.pop_back();
    } else if (item.kind == Item::Kind::open) {
      const bool may_hang = column > last_aligned_column && line_indent + 2 * step < column;
      const bool is_broken =
          (may_hang || item.group == Group::together) && !fits(at, line_width - column, true);
      const int indent = item.group == Group::indented ? line_indent + step
                         : may_hang                    ? line_indent + 2 * step
                                                       : column;
      groups.push_back({indent, is_broken && item.group == Group::together, is_broken && may_hang});
    } else if (item.kind == Item::Kind::text) {
      out += item.text;
      column += item.width;
    } else {
      using enum Break::Kind;
      const Open& group = groups.back();
      const Break::Kind kind = item.between.kind;
      const int indent = std::max(0, group.indent + item.between.indent);
      const bool is_needed =
          kind == if_needed &&
          (group.breaks_all ||
           (indent < column && !fits(at, line_width - column - item.width, false)));
      if (kind < always && !is_needed && !(kind == if_hanging && group.hangs)) {
        out.append(item.width, ' ');
        column += item.width;
      } else if (!out.empty()) {
        out.append(kind == blank_line ? 2 : 1, '\n').append(indent, ' ');
        column = line_indent = indent;
      }
    }
  }
  return out;
}

}  // namespace graft::editor
