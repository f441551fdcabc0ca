#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/executor.hpp>
#include <utility>

namespace hotforge::testing {

/// Holds background builds until a test runs them. Set it as `Options::executor`. Any thread may use it.
class ManualExecutor final : public Executor {
 public:
  void Submit(std::function<void()> task) override {
    const detail::Locked lock(mutex_);
    tasks_.push_back(std::move(task));
  }

  /// Returns how many tasks have been neither run nor dropped.
  [[nodiscard]] std::size_t queued() const {
    const detail::Locked lock(mutex_);
    return tasks_.size();
  }

  /// Runs the oldest task on this thread. Returns false if there is none.
  bool RunOne() {
    const std::function<void()> task = Take();
    if (task) task();
    return static_cast<bool>(task);
  }

  /// Runs tasks on this thread until none is left, including those that they submit.
  void RunAll() {
    while (RunOne()) {
    }
  }

  /// Destroys the oldest task without running it, as an executor that shuts down does. Returns false if there is none.
  bool DropOne() { return static_cast<bool>(Take()); }

 private:
  std::function<void()> Take() {
    const detail::Locked lock(mutex_);
    if (tasks_.empty()) return nullptr;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  mutable detail::Mutex mutex_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::testing
