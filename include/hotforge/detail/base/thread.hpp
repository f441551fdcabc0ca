#pragma once

#include <cstdint>

namespace hotforge::detail {

/// A thread's id is unique among live threads, is the same in every shared object, and takes one instruction to read.
using ThreadId = std::uintptr_t;

inline ThreadId ThisThread() { return reinterpret_cast<ThreadId>(__builtin_thread_pointer()); }

}  // namespace hotforge::detail
