#pragma once

#include <absl/cleanup/cleanup.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <hotforge/clock.hpp>
#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/detail/host/start_thread.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Returns one fewer than the cores that this process may use, from 1 to 10.
inline std::size_t SpareCores() {
  const cpu_set_t cores = CoresOfProcess();
  return static_cast<std::size_t>(std::clamp(CPU_COUNT(&cores) - 1, 1, 10));
}

/// A pool of threads, which start only when there is work for them. Each running thread keeps the pool alive, so the
/// owner must call `Stop`. It is thread-safe.
class Workers : public std::enable_shared_from_this<Workers> {
 public:
  explicit Workers(std::size_t most_threads) : most_threads_(most_threads) {}

  /// Returns false if the task will not run, because the pool has stopped or no thread could be started.
  /// A task is dropped once its `subject`, if it has one, is gone, so that busy threads do not let the queue grow.
  bool Submit(std::function<void()> task, const std::shared_ptr<void>& subject = nullptr) {
    const Locked lock(mutex_);
    if (stopped_) return false;
    if (subject)
      std::erase_if(tasks_, [](const Task& queued) { return queued.has_subject && queued.subject.expired(); });
    if (idle_ <= tasks_.size() && threads_.size() < most_threads_ + aside_) AddThread();
    if (threads_.empty()) return false;
    tasks_.push_back({std::move(task), subject, subject != nullptr});
    mutex_.NotifyOne();
    return true;
  }

  /// Drops queued tasks, and lets each thread end after its current one.
  void Stop(bool join) {
    std::deque<Task> dropped;
    std::vector<pthread_t> threads;
    {
      const Locked lock(mutex_);
      stopped_ = true;
      dropped.swap(tasks_);
      threads.swap(threads_);
      mutex_.NotifyAll();
    }
    const DeferCancellation defer;
    for (const pthread_t thread : threads) {
      join&& pthread_equal(thread, pthread_self()) == 0 ? pthread_join(thread, nullptr) : pthread_detach(thread);
    }
  }

  /// Is called by a task that is about to wait for long. Another may run in its place until the result is destroyed.
  [[nodiscard]] std::shared_ptr<void> StepAside() {
    const std::shared_ptr<Workers> self = shared_from_this();
    {
      const Locked lock(mutex_);
      ++aside_;
      if (idle_ < tasks_.size() && threads_.size() < most_threads_ + aside_) AddThread();
      mutex_.NotifyOne();
    }
    return {this, [self](Workers* /*unused*/) {
              const Locked lock(self->mutex_);
              --self->aside_;
            }};
  }

  /// Lets a task sleep for up to `span`. It returns false, and early, if the pool stops.
  bool Sleep(Duration span) {
    const Locked lock(mutex_);
    if (!stopped_) mutex_.WaitFor(span);
    return !stopped_;
  }

 private:
  /// One piece of work in the queue.
  struct Task {
    std::function<void()> run;
    std::weak_ptr<void> subject;
    bool has_subject;
  };

  void AddThread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    threads_.reserve(threads_.size() + 1);
    auto* self = new std::shared_ptr<Workers>(shared_from_this());
    const std::optional<pthread_t> thread = StartThread(Main, self);
    thread ? threads_.push_back(*thread) : delete self;
  }

  static void* Main(void* argument) {
    const std::unique_ptr<std::shared_ptr<Workers>> self(static_cast<std::shared_ptr<Workers>*>(argument));
    pthread_setname_np(pthread_self(), "hotforge");
    // A batch thread does not take the core from the caller that woke it.
    const sched_param priority{};
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &priority);
    const absl::Cleanup leave = [&] { (*self)->Leave(); };
    while (const std::function<void()> task = (*self)->Next()) task();
    return nullptr;
  }

  /// A thread that ends before the pool has stopped was ended by its task, as with `pthread_exit`, so it is replaced.
  void Leave() {
    const Locked lock(mutex_);
    if (std::erase(threads_, pthread_self()) == 0) return;
    pthread_detach(pthread_self());
    if (!tasks_.empty()) AddThread();
  }

  std::function<void()> Next() {
    const Locked lock(mutex_);
    ++idle_;
    while ((tasks_.empty() || threads_.size() >= most_threads_ + aside_ + idle_) && !stopped_) mutex_.Wait();
    --idle_;
    if (stopped_) return nullptr;
    std::function<void()> task = std::move(tasks_.front().run);
    tasks_.pop_front();
    return task;
  }

  const std::size_t most_threads_;
  Mutex mutex_;
  std::deque<Task> tasks_ ABSL_GUARDED_BY(mutex_);
  std::vector<pthread_t> threads_ ABSL_GUARDED_BY(mutex_);
  std::size_t idle_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t aside_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace hotforge::detail
