#include <cstring>
#include <deque>
#include <hotforge/cpu/stream.hpp>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/host/cancellation.hpp>
#include <new>
#include <string>
#include <thread>

#include "completion.hpp"

namespace hotforge::cpu {

using hotforge::detail::Locked;

/// A Stream's steps, and the thread that runs them in order. Any thread may push a step.
class Stream::Queue {
 public:
  /// A step gets the stream's status so far, and returns its own.
  using Step = std::function<absl::Status(const absl::Status&)>;

  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() {
    const hotforge::detail::DeferCancellation defer;
    Push(nullptr).IgnoreError();
    thread_.join();
  }

  /// Returns the stream's status so far. A null step ends the thread.
  absl::Status Push(Step step) {
    const Locked lock(mutex_);
    steps_.push_back(std::move(step));
    mutex_.NotifyOne();
    return status_;
  }

  [[nodiscard]] bool IsThisThread() const { return std::this_thread::get_id() == thread_.get_id(); }

 private:
  void Run() {
    absl::Status status;
    while (const Step step = Next(status)) status.Update(hotforge::detail::Guarded([&] { return step(status); }));
  }

  Step Next(const absl::Status& status) {
    const Locked lock(mutex_);
    status_ = status;
    while (steps_.empty()) mutex_.Wait();
    Step step = std::move(steps_.front());
    steps_.pop_front();
    return step;
  }

  hotforge::detail::Mutex mutex_;
  std::deque<Step> steps_ ABSL_GUARDED_BY(mutex_);
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  std::thread thread_{[this] { Run(); }};  // It is declared last, so that it starts when the rest is ready.
};

Stream::Stream() : queue_(std::make_unique<Queue>()) {}
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

absl::StatusOr<Buffer> Stream::Allocate(std::size_t bytes) {
  Buffer buffer;
  buffer.memory_.reset(new (std::nothrow) std::byte[bytes]);
  buffer.size_ = bytes;
  if (!buffer.memory_) return absl::ResourceExhaustedError(std::to_string(bytes) + " bytes could not be allocated");
  return buffer;
}

absl::Status Stream::Enqueue(std::function<absl::Status()> work) {
  return queue_->Push([work = std::move(work)](const absl::Status& so_far) { return so_far.ok() ? work() : so_far; });
}

absl::Status Stream::Then(StreamCallback callback) {
  return queue_->Push([callback = std::move(callback)](const absl::Status& so_far) {
    callback(so_far);
    return absl::OkStatus();
  });
}

absl::Status Stream::Record(Event& event) {
  event.recording_ = std::make_shared<detail::Completion>();
  return Then([recording = event.recording_](const absl::Status& so_far) { recording->Complete(so_far); });
}

absl::Status Stream::WaitFor(const Event& event) {
  return Enqueue([as_now_recorded = event] { return as_now_recorded.Synchronize(); });
}

absl::Status Stream::CopyWithin(void* to, const void* from, std::size_t bytes) {
  return Enqueue([=] {
    if (bytes != 0) std::memmove(to, from, bytes);
    return absl::OkStatus();
  });
}

absl::Status Stream::Fill(void* to, std::uint8_t value, std::size_t bytes) {
  return Enqueue([=] {
    if (bytes != 0) std::memset(to, value, bytes);
    return absl::OkStatus();
  });
}

absl::Status Stream::Synchronize() {
  if (queue_->IsThisThread()) return absl::FailedPreconditionError("a stream's own work cannot wait for the stream");
  Event end;
  Record(end).IgnoreError();
  return end.Synchronize();
}

}  // namespace hotforge::cpu
