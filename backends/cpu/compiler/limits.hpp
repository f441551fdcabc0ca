#pragma once

#include <sys/resource.h>

#include <cstddef>

namespace hotforge::cpu::detail {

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
