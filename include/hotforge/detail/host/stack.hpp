#pragma once

#include <pthread.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace hotforge::detail {

/// The addresses of a stack, or of a part of one. Stacks grow from `high` towards `low`.
struct StackRange {
  std::uintptr_t low = 0;
  std::uintptr_t high = 0;

  [[nodiscard]] bool Contains(std::uintptr_t address) const { return low <= address && address < high; }
};

/// Returns an address in the caller's stack frame.
[[gnu::always_inline]] inline std::uintptr_t ThisFrame() {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

/// Returns the stack that the calling thread was started with, or an empty range if that cannot be learnt. Code that
/// runs outside it is on a fiber. It is never inlined, since a fiber's thread can change within one function.
[[gnu::noinline]] inline StackRange ThreadStack() {
  thread_local StackRange stack;
  pthread_attr_t attributes;
  if (stack.high == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* low = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    // A main thread with no stack limit is said to reach down to the heap, which then grows into that range.
    constexpr std::size_t kMostBytes = std::size_t{1} << 30;
    const std::uintptr_t high = reinterpret_cast<std::uintptr_t>(low) + size;
    stack = {high - std::min(size, kMostBytes), high};
  }
  return stack;
}

}  // namespace hotforge::detail
