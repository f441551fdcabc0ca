#pragma once

#include <pthread.h>

#include <cstdint>

namespace hotforge::detail {

/// A thread's id is unique among live threads, is the same in every shared object, and takes one instruction to read.
using ThreadId = std::uintptr_t;

/// It reads the id anew each time. A compiler would keep the first value for a whole function, but a fiber can move to
/// another thread in between.
[[gnu::always_inline]] inline ThreadId ThisThread() {
  ThreadId id = 0;
#if defined(__x86_64__)
  asm volatile("{movq %%fs:0, %0|mov %0, qword ptr fs:0}" : "=r"(id));
#elif defined(__aarch64__)
  asm volatile("mrs %0, tpidr_el0" : "=r"(id));
#else
  pthread_t (*volatile self)() = pthread_self;
  id = static_cast<ThreadId>(self());
#endif
  return id;
}

}  // namespace hotforge::detail
