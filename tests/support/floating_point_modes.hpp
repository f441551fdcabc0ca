#pragma once

#include <cstdint>

namespace test {

/// Makes the calling thread's arithmetic take denormals for zero, which <cfenv> has no function for.
inline void FlushDenormalsToZero() {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040U);
#elif defined(__aarch64__)
  std::uint64_t modes = 0;
  asm volatile("mrs %0, fpcr" : "=r"(modes));
  asm volatile("msr fpcr, %0" : : "r"(modes | 1U << 24));
#endif
}

}  // namespace test
