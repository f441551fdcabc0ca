#pragma once

#include <cstdint>

namespace hotforge::detail {

/// Unique among live threads, the same in every shared object, and one instruction to read.
using ThreadId = std::uintptr_t;

inline ThreadId ThisThread() { return reinterpret_cast<ThreadId>(__builtin_thread_pointer()); }

}  // namespace hotforge::detail
