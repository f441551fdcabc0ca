#include "deadline.hpp"

#include <absl/time/time.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <hotforge/detail/host/run_compiler.hpp>
#include <hotforge/detail/host/start_thread.hpp>
#include <memory>
#include <vector>

#include "headers/shared_state.hpp"

namespace hotforge::cuda::detail {
namespace {

using hotforge::detail::Locked;
using TimePoint = std::chrono::steady_clock::time_point;

/// One compile on its thread. It is thread-safe.
class Task {
 public:
  explicit Task(std::function<void(const std::atomic<bool>&)> work) : work_(std::move(work)) {}

  /// If the system gives no thread, the work runs here, and so without a deadline.
  void Start() {
    const auto main = [](void* self) -> void* {
      pthread_setname_np(pthread_self(), "hotforge-cuda");
      static_cast<Task*>(self)->Run();
      return nullptr;
    };
    const std::optional<pthread_t> thread = hotforge::detail::StartThread(main, this);
    if (!thread) Run();
    const Locked lock(mutex_);
    thread_ = thread;
  }

  /// Returns true once the thread has ended. The task must not be destroyed before that.
  bool JoinBy(TimePoint deadline) {
    const Locked lock(mutex_);
    for (TimePoint now; !is_done_; mutex_.WaitFor(deadline - now)) {
      now = std::chrono::steady_clock::now();
      if (now >= deadline) return false;
    }
    if (thread_) pthread_join(*thread_, nullptr);
    thread_.reset();
    return true;
  }

  void GiveUp() { given_up_ = true; }
  [[nodiscard]] bool is_done() const { return is_done_; }
  /// A forked child has the task, but not its thread.
  [[nodiscard]] bool is_of_this_process() const { return process_ == getpid(); }

 private:
  void Run() {
    hotforge::detail::RunCompiler([this] { std::exchange(work_, nullptr)(given_up_); });
    const Locked lock(mutex_);
    is_done_ = true;
    mutex_.NotifyAll();
  }

  std::function<void(const std::atomic<bool>&)> work_;
  pid_t process_ = getpid();
  std::atomic<bool> given_up_{false};
  std::atomic<bool> is_done_{false};
  hotforge::detail::Mutex mutex_;
  std::optional<pthread_t> thread_ ABSL_GUARDED_BY(mutex_);
};

/// The tasks that have passed their deadlines.
struct LateTasks {
  std::vector<std::shared_ptr<Task>> tasks;
  bool are_awaited_at_exit = false;
};

absl::Status JoinLateTasks(TimePoint deadline) {
  const std::vector<std::shared_ptr<Task>> tasks = SharedState<LateTasks>()->tasks;
  for (const std::shared_ptr<Task>& task : tasks) {
    if (!task->is_of_this_process()) {
      if (task->is_done()) continue;
      return absl::FailedPreconditionError("this process was forked while NVRTC was running, so it cannot compile");
    }
    if (!task->JoinBy(deadline))
      return absl::DeadlineExceededError(
          "NVRTC is still busy with a compile that passed cuda::Options::compile_timeout");
    std::erase(SharedState<LateTasks>()->tasks, task);
  }
  return absl::OkStatus();
}

/// NVRTC's destructors must not run under such a task, nor may this code be unloaded.
void AddLateTask(std::shared_ptr<Task> task) {
  const SharedState<LateTasks> late;
  late->tasks.insert(late->tasks.begin(), std::move(task));
  if (!std::exchange(late->are_awaited_at_exit, true))
    std::atexit([] { JoinLateTasks(TimePoint::max()).IgnoreError(); });
}

}  // namespace

absl::Status RunWithin(Duration timeout, std::function<void(const std::atomic<bool>&)> work) {
  const hotforge::detail::DeferCancellation defer;
  const TimePoint now = std::chrono::steady_clock::now();
  const TimePoint deadline = now + std::min(timeout, TimePoint::max() - now);
  if (absl::Status status = JoinLateTasks(deadline); !status.ok()) return status;
  auto task = std::make_shared<Task>(std::move(work));
  task->Start();
  if (task->JoinBy(deadline)) return absl::OkStatus();
  task->GiveUp();
  AddLateTask(std::move(task));
  return absl::DeadlineExceededError("the compile took longer than cuda::Options::compile_timeout, which is " +
                                     absl::FormatDuration(absl::FromChrono(timeout)));
}

}  // namespace hotforge::cuda::detail
