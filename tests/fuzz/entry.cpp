// libFuzzer's way into the target that the build names.
#include <cstddef>
#include <cstdint>

#include "targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  graft::fuzz::GRAFT_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
