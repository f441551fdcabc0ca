#pragma once

#include <functional>

namespace hotforge {

/// Runs a cache's background builds on threads of yours, in place of the cache's own. Set it as `Options::executor`. It
/// is called from many threads at once, and the cache drops its reference in `~Cache`.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Arranges for `task` to run once, on any thread and at any time, even after the cache is gone. Destroying the task
  /// without running it cancels its build.
  virtual void Submit(std::function<void()> task) = 0;
};

}  // namespace hotforge
