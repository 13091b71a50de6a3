// Large tables, whose page faults would cost as much as filling them.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace graft {

/// As `table.reserve`, on huge pages where the table spans some.
template <class Table>
void reserve_large(Table& table, std::size_t count) {
  table.reserve(count);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  void* start = table.data();
  std::size_t size = table.capacity() * sizeof *table.data();
  if (size < 2 * huge_page || std::align(huge_page, huge_page, start, size) == nullptr) return;
  ::madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

}  // namespace graft
