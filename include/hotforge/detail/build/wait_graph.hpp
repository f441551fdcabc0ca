#pragma once

#include <algorithm>
#include <atomic>
#include <hotforge/detail/base/mutex.hpp>
#include <hotforge/detail/base/thread.hpp>
#include <hotforge/detail/build/build.hpp>
#include <vector>

namespace hotforge::detail {

/// Knows which thread waits for which build, so that a wait that would never end becomes an error. A build may call
/// into any cache, so there is one for the process. It is thread-safe.
///
/// Shared objects share it unless the linker is told to hide it. Each cache then keeps to the one that it started with,
/// and only a cycle through the caches of different objects goes unseen.
class __attribute__((visibility("default"))) WaitGraph {
 public:
  /// It is never destroyed, since caches can be statics too.
  static WaitGraph& Get() {
    static WaitGraph& graph = *new WaitGraph();
    return graph;
  }

  /// Returns how many builds and background tasks, of any cache, this thread is inside.
  static int& BuildDepth() {
    thread_local int depth = 0;
    return depth;
  }

  /// Notes that this thread is about to wait for a running `build` to reach `stage`. It returns false if that would
  /// never happen, because the build's thread is this one or is waiting for it.
  [[nodiscard]] bool BeginWait(const Build& build, Build::Stage stage) {
    const Locked lock(mutex_);
    const Wait mine{ThisThread(), &build, stage};
    // A thread whose build has reached its stage is about to wake, so it is no part of a cycle.
    for (const Wait* wait = &mine; wait != nullptr && wait->build->stage.load() < wait->stage;) {
      const ThreadId builder = wait->build->thread;
      if (builder == mine.thread) return false;
      const auto next = std::find_if(waits_.begin(), waits_.end(), [&](const Wait& w) { return w.thread == builder; });
      wait = next == waits_.end() ? nullptr : &*next;
    }
    waits_.push_back(mine);
    return true;
  }

  void EndWait() {
    const Locked lock(mutex_);
    std::erase_if(waits_, [](const Wait& wait) { return wait.thread == ThisThread(); });
  }

  void BeforeFork() ABSL_NO_THREAD_SAFETY_ANALYSIS { mutex_.Lock(); }
  void AfterFork(bool in_child) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (in_child) waits_.clear();
    in_child ? mutex_.ResetInChild() : mutex_.Unlock();
  }

  /// It is set in a child that was forked while a compiler ran. Compilers have locks that span caches.
  std::atomic<bool> forked_during_build{false};

 private:
  /// One thread that is waiting.
  struct Wait {
    ThreadId thread;
    const Build* build;
    Build::Stage stage;
  };

  WaitGraph() = default;

  Mutex mutex_;
  std::vector<Wait> waits_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::detail
