// Vector instructions that are chosen when the program runs. No result depends on the choice.
#pragma once

#if defined(__x86_64__)
#define GRAFT_AVX2 [[gnu::target("avx2,f16c"), gnu::flatten]]
#else
#define GRAFT_AVX2
#endif

namespace graft::onnx::ops {

/// Whether functions marked GRAFT_AVX2 may be called. Tests clear it to reach the portable code.
bool& has_avx2();

template <class Work>
GRAFT_AVX2 auto with_avx2(Work work) {
  return work();
}

/// Runs `work` in the form that is compiled for the widest vectors that the processor has.
template <class Work>
auto vectorized(Work work) {
  return has_avx2() ? with_avx2(work) : work();
}

}  // namespace graft::onnx::ops
