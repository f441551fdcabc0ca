#pragma once

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <hotforge/detail/mutex.hpp>

// A reader's store of a hazard must be seen before its next load. With membarrier the rare writer pays for that
// order on every core, and the reader pays nothing.
namespace hotforge::detail {

/// False if readers must use a locked instruction instead. ThreadSanitizer understands only that form.
inline bool EnableProcessFence() {
  return !kThreadSanitizer && syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/// Acts as a full fence on every thread. It can fail, as under a seccomp filter that came later.
[[nodiscard]] inline bool ProcessFence() {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

}  // namespace hotforge::detail
