#include "limits.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

namespace hotforge::cpu::detail {

MemoryLimit::MemoryLimit() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  bytes_at_start_ = pages * static_cast<std::size_t>(getpagesize());
  getrlimit(RLIMIT_AS, &inherited_);
}

void MemoryLimit::Allow(std::size_t more_bytes) const {
  const rlim_t wanted = bytes_at_start_ + std::min(more_bytes, SIZE_MAX - bytes_at_start_);
  const rlimit limit{std::min(wanted, inherited_.rlim_cur), inherited_.rlim_max};
  setrlimit(RLIMIT_AS, &limit);
}

}  // namespace hotforge::cpu::detail
