#pragma once

#include <atomic>
#include <cstddef>
#include <hotforge/detail/base/cache_line.hpp>

namespace hotforge::detail {

/// What limits a cache's builds right now. Only the BuildQueue writes it. Calls read it without the cache's lock, so a
/// call that will be refused takes no lock.
struct BuildLimits {
  std::atomic<bool> compiling_forbidden{false};
  std::atomic<bool> closed{false};  // The Cache is gone, so there are no more background builds.
  alignas(kCacheLine) std::atomic<std::size_t> in_background{0};
};

}  // namespace hotforge::detail
