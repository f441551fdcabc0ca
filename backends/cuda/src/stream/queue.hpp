#pragma once

#include <atomic>
#include <deque>
#include <hotforge/cuda/stream.hpp>
#include <memory>
#include <unordered_set>

#include "driver/context.hpp"

namespace hotforge::cuda::detail {

/// Implements a `cuda::Stream`. It keeps the stream's first error, its callbacks, and references to the modules that
/// its launches may still be running. Only one thread may use it at a time; the driver's callback thread touches only a
/// `Callback`.
class Queue {
 public:
  Queue(std::shared_ptr<Context> owner, CUstream raw, bool owned)
      : context(std::move(owner)), handle(raw), owned_(owned) {
    context->streams.Add(this, handle);
  }
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  /// Runs `call`, a driver call that queues work, unless the stream has failed.
  template <std::invocable Call>
  absl::Status Enqueue(std::string_view action, const Call& call) {
    if (IsNullStream() && IsCapturing()) return NullStreamInCaptureError();
    return status.ok() ? AfterQueuing(context->CallInContext(call), action) : status;
  }

  /// Returns the status of such a call. A call that is refused has queued nothing, so only an error that has ruined the
  /// context becomes the stream's status.
  absl::Status AfterQueuing(CUresult result, std::string_view action);

  /// Notes that the stream may be captured from now on, so each launch must ask the driver whether it is.
  void AllowCapture();
  [[nodiscard]] bool IsCapturing() const { return may_capture_ && context->FindCapture(handle).active; }

  /// Keeps a module or a copy until the coming launch is over, or for as long as the graph that captures it exists.
  /// Call it before each launch. Repeated launches of one module on a stream that cannot be captured take no driver
  /// call here.
  template <std::destructible T>
  absl::Status KeepLoaded(const std::shared_ptr<const T>& held) {
    const bool already_held = held.get() == last_held_ && !may_capture_ && !SomethingWasDropped();
    return already_held ? absl::OkStatus() : KeepLoadedSlowPath(held);
  }

  absl::Status Then(StreamCallback callback);
  absl::Status Synchronize();

  const std::shared_ptr<Context> context;
  CUstream_st* const handle;
  absl::Status status;

 private:
  /// Holds a callback from `Then`. The driver's thread runs it, writes `thrown`, and then sets `done`. If the driver
  /// never does, `Synchronize` runs it. The stream's user destroys it in either case.
  struct Callback {
    explicit Callback(StreamCallback given) : run(std::move(given)) {}
    StreamCallback run;
    absl::Status refusal;  // Set if it was not queued.
    absl::Status thrown;   // Set if it threw on the driver's thread.
    std::atomic<bool> done{false};
  };

  [[nodiscard]] bool SomethingWasDropped() const {
    return context->unloader.drops.load(std::memory_order_relaxed) != drops_seen_;
  }
  [[nodiscard]] bool IsNullStream() const { return detail::IsNullStream(handle); }
  static absl::Status NullStreamInCaptureError();
  absl::Status KeepLoadedSlowPath(const Held& held);
  absl::Status PinToGraph(const CaptureState& capture, const Held& held);
  Holds TakeHeld();
  /// Records `after_callbacks_`.
  void MarkCallbacks();
  /// Says whether the work up to the last callback is over, after waiting for it. It works during a capture.
  bool AwaitCallbacks();
  /// Runs the callbacks that the driver did not, and destroys them all. The stream's work must be over.
  void RunRemainingCallbacks();

  const bool owned_;
  bool may_capture_ = false;
  std::uint64_t drops_seen_ = context->unloader.drops.load();
  std::unordered_set<Held> held_;  // The launches need these, since the last Synchronize or ReleaseAfter.
  const void* last_held_ = nullptr;
  // These are the latest capture's id, and the modules already tied to its graph. The graph keeps those modules alive,
  // so their addresses cannot be reused during that capture.
  cuuint64_t pinned_capture_ = 0;
  std::unordered_set<const void*> pinned_;
  std::deque<Callback> callbacks_;
  // It follows the last callback that was given outside a capture.
  std::unique_ptr<CUevent_st, DriverDeleter> after_callbacks_;
  bool marking_failed_ = false;
};

}  // namespace hotforge::cuda::detail
