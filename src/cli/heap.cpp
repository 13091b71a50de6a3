#include "cli/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>
#include <memory>

namespace graft::cli {

void prepare_heap() {
#if defined(__GLIBC__) && defined(MADV_HUGEPAGE) && !defined(__SANITIZE_ADDRESS__)
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  constexpr int reserve = 30 << 20;
  // Blocks this large then come from the heap, and stay in it when they are freed.
  mallopt(M_MMAP_THRESHOLD, reserve + 1024);
  mallopt(M_TRIM_THRESHOLD, 2 * reserve);
  void* const block = std::malloc(reserve);
  void* start = block;
  std::size_t size = reserve;
  if (block == nullptr || std::align(huge_page, huge_page, start, size) == nullptr) return;
  madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
  // The part before the first huge page is never freed, so that allocation goes on from there.
  [[maybe_unused]] static void* const volatile skipped = std::realloc(block, reserve - size + 1);
#endif
}

}  // namespace graft::cli
