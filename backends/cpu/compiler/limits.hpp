#pragma once

#include <sys/resource.h>

#include <chrono>
#include <cstddef>

// These bound the life and the memory of the compiler's process, which has one thread.
namespace hotforge::cpu::detail {

/// Has this process end when its parent does, even if it has been stopped, and leave no core file.
void BecomeChildOfHost();

/// Ends this process after that long, unless this is called again first.
void LeaveAfter(std::chrono::seconds delay);

/// Bounds how far the address space may grow from its size when this was made. Past that, allocations fail.
class MemoryLimit {
 public:
  MemoryLimit();
  void Allow(std::size_t more_bytes) const;

 private:
  std::size_t bytes_at_start_ = 0;
  rlimit inherited_{};
};

}  // namespace hotforge::cpu::detail
