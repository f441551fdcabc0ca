#pragma once

#include <functional>

namespace hotforge {

/// Runs background builds in place of a cache's own threads. `~Cache` lets go of it. Must be thread-safe.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Runs `task` once, on any thread, at any time, even after the cache is gone. Destroying it instead cancels
  /// its build.
  virtual void Submit(std::function<void()> task) = 0;
};

}  // namespace hotforge
