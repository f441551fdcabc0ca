#pragma once

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <hotforge/detail/host/mutex.hpp>

// Where one thread stores and then loads, and another does the reverse, both normally need a fence. With the membarrier
// system call, the side that runs seldom makes every core fence, and the side that runs often pays nothing.
namespace hotforge::detail {

/// Returns false if `ProcessFence` cannot be used, so that both sides must fence. ThreadSanitizer understands only
/// that.
inline bool EnableProcessFence() {
  return !kThreadSanitizer && syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/// Acts as a full fence on every thread. It can fail, as under a seccomp filter that came later.
[[nodiscard]] inline bool ProcessFence() {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

}  // namespace hotforge::detail
