#include "queue.hpp"

#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/base/never_freed.hpp>

namespace hotforge::cuda::detail {
namespace {

absl::Status CaptureInProgressError(const char* what) {
  return absl::FailedPreconditionError(std::string(what) + " is not possible while the stream is being captured");
}

absl::Status RunCatchingExceptions(const StreamCallback& callback, const absl::Status& status) {
  return hotforge::detail::Guarded([&] {
    callback(status);
    return absl::OkStatus();
  });
}

}  // namespace

Queue::~Queue() {
  // During a capture it is not possible to wait for the stream, or to record an event that the host can query.
  if (!IsCapturing()) {
    if (owned_ || !callbacks_.empty()) Synchronize().IgnoreError();
    if (!held_.empty()) context->unloader.ReleaseAfter(handle, TakeHeld());
  }
  if (!callbacks_.empty() && AwaitCallbacks()) RunRemainingCallbacks();
  // Work that could not be waited for may still use what is left, so leak it.
  if (!held_.empty()) Unloader::Leak(TakeHeld());
  if (!callbacks_.empty())
    hotforge::detail::NeverFreed(std::make_unique<std::deque<Callback>>(std::move(callbacks_)).release());
  context->streams.Remove(this);
  if (owned_) context->CallInContext([&] { return context->driver.cuStreamDestroy(handle); });
}

absl::Status Queue::NullStreamInCaptureError() {
  return absl::FailedPreconditionError("the null stream cannot be used while a blocking stream is being captured");
}

absl::Status Queue::AfterQueuing(CUresult result, std::string_view action) {
  absl::Status error = context->driver.Check(result, action);
  if (Driver::MeansWorkIsOver(result)) status.Update(error);
  return error;
}

void Queue::AllowCapture() {
  if (!std::exchange(may_capture_, true)) context->streams.AllowCapture(this);
}

absl::Status Queue::KeepLoadedSlowPath(const Held& held) {
  // The null stream's handle refers to whichever context is current, so it must be asked with this context current,
  // which IsCapturing does.
  if (IsNullStream() && IsCapturing()) return NullStreamInCaptureError();
  if (may_capture_ && !IsNullStream()) {
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result = context->CallQuickly(
        [&] { return context->driver.cuStreamGetCaptureInfo(handle, &state, nullptr, nullptr, nullptr, nullptr); });
    if (result != CUDA_SUCCESS) return context->driver.Check(result, "asking whether the stream is captured");
    if (state != CU_STREAM_CAPTURE_STATUS_NONE) return PinToGraph(context->FindCapture(handle), held);
  }
  if (SomethingWasDropped()) {
    drops_seen_ = context->unloader.drops.load();
    if (!held_.empty()) context->unloader.ReleaseAfter(handle, TakeHeld());
  }
  if (held.get() != last_held_) held_.insert(held);
  last_held_ = held.get();
  return absl::OkStatus();
}

absl::Status Queue::PinToGraph(const CaptureState& capture, const Held& held) {
  if (std::exchange(pinned_capture_, capture.id) != capture.id || capture.graph == nullptr) pinned_.clear();
  if (pinned_.contains(held.get())) return absl::OkStatus();
  absl::Status pinned = context->TieToGraph(capture, held);
  if (pinned.ok()) pinned_.insert(held.get());
  return pinned;
}

Holds Queue::TakeHeld() {
  Holds held(held_.begin(), held_.end());
  held_.clear();
  last_held_ = nullptr;
  return held;
}

absl::Status Queue::Then(StreamCallback callback) {
  for (; !callbacks_.empty() && callbacks_.front().done.load(); callbacks_.pop_front())
    status.Update(callbacks_.front().thrown);
  // The Queue owns the callback for two reasons: the driver never calls it after an error, and it must not be destroyed
  // on the driver's thread.
  Callback& listed = callbacks_.emplace_back(std::move(callback));
  if (IsCapturing()) return listed.refusal = CaptureInProgressError("a callback");
  const auto trampoline = [](void* argument) {
    auto& due = *static_cast<Callback*>(argument);
    due.thrown = RunCatchingExceptions(due.run, absl::OkStatus());
    due.done.store(true);
  };
  listed.refusal =
      Enqueue("queuing a callback", [&] { return context->driver.cuLaunchHostFunc(handle, trampoline, &listed); });
  MarkCallbacks();
  return listed.refusal;
}

void Queue::MarkCallbacks() {
  const Driver& driver = context->driver;
  marking_failed_ = context->CallInContext([&] {
    if (CUevent event = nullptr; !after_callbacks_) {
      const CUresult result = driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC);
      if (result != CUDA_SUCCESS) return result;
      after_callbacks_ = {event, {context}};
    }
    return driver.cuEventRecord(after_callbacks_.get(), handle);
  }) != CUDA_SUCCESS;
}

bool Queue::AwaitCallbacks() {
  if (marking_failed_) return false;
  if (!after_callbacks_) return true;
  const CUresult result =
      context->CallInContext([&] { return context->driver.cuEventSynchronize(after_callbacks_.get()); });
  status.Update(context->driver.Check(result, "the stream's work"));
  return Driver::MeansWorkIsOver(result);
}

absl::Status Queue::Synchronize() {
  if (IsCapturing()) return CaptureInProgressError("Synchronize");
  // Wait even if the stream has failed, since work that was queued before the failure may still be running.
  const CUresult result = context->CallInContext([&] { return context->driver.cuStreamSynchronize(handle); });
  absl::Status error = context->driver.Check(result, "the stream's work");
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) return error;
  status.Update(error);
  if (!Driver::MeansWorkIsOver(result)) return status;
  RunRemainingCallbacks();
  TakeHeld();
  context->idle_loads.RunIfIdle(handle);
  return status;
}

void Queue::RunRemainingCallbacks() {
  for (const Callback& callback : std::exchange(callbacks_, std::deque<Callback>())) {
    status.Update(callback.done.load() ? callback.thrown
                                       : RunCatchingExceptions(callback.run, status.ok() ? callback.refusal : status));
  }
}

}  // namespace hotforge::cuda::detail
