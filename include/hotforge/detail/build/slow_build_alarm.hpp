#pragma once

#include <algorithm>
#include <hotforge/clock.hpp>
#include <hotforge/detail/build/build_queue.hpp>
#include <hotforge/detail/build/workers.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/detail/report/reporter.hpp>
#include <memory>
#include <utility>

namespace hotforge::detail {

/// Reports each build that has been running for too long, once, while it is still running. It has a thread of its own,
/// which sleeps until the oldest running build would be late. It is thread-safe. It takes the cache's lock, so callers
/// must not hold that unless a function says so.
class SlowBuildAlarm {
 public:
  /// A `limit` of zero turns the alarm off.
  SlowBuildAlarm(Mutex& mutex, const BuildQueue& queue, Reporter& reporter, const Clock& clock, Duration limit)
      : mutex_(mutex), queue_(queue), reporter_(reporter), clock_(clock), limit_(limit) {}

  /// Is called after a build has started. The thread holds `cache` while it watches, which keeps this object alive.
  void Arm(std::shared_ptr<void> cache) {
    if (limit_ <= Duration::zero()) return;
    std::shared_ptr<Workers> thread;
    {
      const Locked lock(mutex_);
      if (std::exchange(armed_, true)) return;
      thread = thread_;
    }
    thread->Submit([this, cache = std::move(cache), &pool = *thread] { Watch(pool); });
  }

  void Stop(bool join) {
    std::shared_ptr<Workers> thread;
    {
      const Locked lock(mutex_);
      stopped_ = true;
      thread = thread_;
    }
    thread->Stop(join);
  }

  /// Starts afresh in a forked child. The caller holds the lock, and must never destroy the result.
  [[nodiscard]] std::shared_ptr<Workers> RestartInChildLocked() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    armed_ = stopped_;  // An alarm that counts as armed starts no thread.
    return std::exchange(thread_, std::make_shared<Workers>(1));
  }

 private:
  /// Returns when no build is left to watch. A build that starts later is also late later, so nothing wakes this early.
  void Watch(Workers& thread) {
    for (;;) {
      const Duration now = clock_.Now();
      Duration until_next = Duration::max();
      BuildQueue::List late;
      {
        const Locked lock(mutex_);
        for (const auto& build : queue_.UnfinishedLocked()) {
          if (build->stage != Build::Stage::kRunning || build->reported_slow) continue;
          const Duration left = limit_ - std::max(now - build->started, Duration::zero());
          build->reported_slow = left <= Duration::zero();
          if (build->reported_slow) late.push_back(build);
          until_next = std::min(until_next, left);
        }
        armed_ = until_next != Duration::max();
        if (!armed_) return;
      }
      for (const auto& build : late) reporter_.Slow(build->entry->spec, now - build->started);
      if (late.empty() && !thread.Sleep(clock_.RealTimeFor(until_next))) return;
    }
  }

  Mutex& mutex_;
  const BuildQueue& queue_;
  Reporter& reporter_;
  const Clock& clock_;
  const Duration limit_;
  std::shared_ptr<Workers> thread_ ABSL_GUARDED_BY(mutex_) = std::make_shared<Workers>(1);
  bool armed_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace hotforge::detail
