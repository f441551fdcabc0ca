#pragma once

#include <cstddef>
#include <functional>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/build/workers.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/executor.hpp>
#include <memory>
#include <utility>

namespace hotforge::detail {

/// Runs a cache's background tasks, on the user's executor if there is one, and else on threads of its own. It counts
/// the tasks that are running, so that closing the cache can wait for them. It is thread-safe. It takes the cache's
/// lock, so callers must not hold that unless a function says so.
class BackgroundRunner {
 public:
  /// With 0 `threads`, it chooses by the number of cores.
  BackgroundRunner(Mutex& mutex, std::size_t threads, std::shared_ptr<Executor> executor)
      : mutex_(mutex), threads_(threads), workers_(MakeWorkers()), executor_(std::move(executor)) {}

  [[nodiscard]] bool uses_executor() const {
    const Locked lock(mutex_);
    return executor_ != nullptr;
  }

  /// Returns false if the task will not run. A queued task may be dropped once its `subject` is gone.
  bool Submit(std::function<void()> task, const std::shared_ptr<void>& subject) {
    std::shared_ptr<Executor> executor;
    std::shared_ptr<Workers> workers;
    {
      const Locked lock(mutex_);
      executor = executor_;
      workers = workers_;
    }
    if (!executor) return workers->Submit(std::move(task), subject);
    const auto submit = [&] {
      executor->Submit(std::move(task));
      return absl::OkStatus();
    };
    return Guarded(submit).ok();
  }

  /// See `Workers::StepAside`. The user's executor cannot be told, so the result is then null.
  [[nodiscard]] std::shared_ptr<void> StepAside() const {
    std::shared_ptr<Workers> workers;
    {
      const Locked lock(mutex_);
      if (!executor_) workers = workers_;
    }
    return workers ? workers->StepAside() : nullptr;
  }

  /// A task calls this with 1 when it starts, and with -1 once it holds nothing of the user's any more.
  void CountRunning(int change) {
    const Locked lock(mutex_);
    running_ += change;
    mutex_.NotifyAll();
  }

  /// Waits until no task is running. One may still be destroying code, a source or the backend after its build ends.
  void AwaitIdle() {
    const Locked lock(mutex_);
    while (running_ > 0) mutex_.Wait();
  }

  /// Ends the threads. It also lets go of the executor, which must not be destroyed later by one of its own tasks.
  void Stop(bool join) {
    std::shared_ptr<Executor> executor;
    std::shared_ptr<Workers> workers;
    {
      const Locked lock(mutex_);
      executor.swap(executor_);
      workers = workers_;
    }
    workers->Stop(join);
  }

  /// Starts afresh in a forked child. The caller holds the lock, and must never destroy the result.
  [[nodiscard]] std::shared_ptr<Workers> RestartInChildLocked() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    running_ = 0;
    return std::exchange(workers_, MakeWorkers());
  }

 private:
  [[nodiscard]] std::shared_ptr<Workers> MakeWorkers() const {
    return std::make_shared<Workers>(threads_ != 0 ? threads_ : SpareCores());
  }

  Mutex& mutex_;
  const std::size_t threads_;
  std::shared_ptr<Workers> workers_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<Executor> executor_ ABSL_GUARDED_BY(mutex_);
  int running_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace hotforge::detail
