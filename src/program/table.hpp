// References between the flat tables of a compiled program.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace graft {

/// An index that refers to nothing.
inline constexpr std::uint32_t no_index = ~0U;

/// A run of items in one table.
struct Slice {
  std::uint32_t first = 0, count = 0;
};

template <class T>
std::span<const T> part(std::span<const T> table, Slice slice) {
  return table.subspan(slice.first, slice.count);
}
template <class T>
std::span<const T> part(const std::vector<T>& table, Slice slice) {
  return part(std::span(table), slice);
}

/// A run of Program::text.
struct Text {
  std::uint32_t first = 0, count = 0;
};

/// Bytes `[begin, end)` of one of Program::sources.
struct SourceRange {
  std::uint32_t source = no_index, begin = 0, end = 0;
};

/// A variable's place in the frame of a rule, function or test. A rule's slots are the registers of
/// its bytecode.
using Slot = std::uint32_t;
/// An index into Program::expressions.
using ExprId = std::uint32_t;

}  // namespace graft
