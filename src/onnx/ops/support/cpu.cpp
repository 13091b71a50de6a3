#include "onnx/ops/support/cpu.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace graft::onnx::ops {
namespace {

// __builtin_cpu_supports would ask the processor at every start, which is slow in a virtual
// machine.
bool detect_avx2() {
#if defined(__x86_64__)
  constexpr unsigned features = bit_OSXSAVE | bit_AVX | bit_F16C, wide_registers = 0b110;
  unsigned a = 0, b = 0, c = 0, d = 0;
  if (__get_cpuid(1, &a, &b, &c, &d) == 0 || (c & features) != features) return false;
  __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));  // which registers the system saves
  if ((a & wide_registers) != wide_registers) return false;
  return __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (b & bit_AVX2) != 0;
#else
  return false;
#endif
}

}  // namespace

bool& has_avx2() {
  static bool found = detect_avx2();
  return found;
}

}  // namespace graft::onnx::ops
