#pragma once

#include <atomic>
#include <cstddef>
#include <hotforge/detail/base/cache_line.hpp>

namespace hotforge::detail {

/// What limits a cache's builds right now. The BuildQueue writes it under the cache's lock. Calls read it without the
/// lock, so that one which would be turned away need not take it.
struct BuildLimits {
  std::atomic<bool> compiling_forbidden{false};
  std::atomic<bool> closed{false};  // The Cache is gone, so there are no more background builds.
  alignas(kCacheLine) std::atomic<std::size_t> in_background{0};
};

}  // namespace hotforge::detail
