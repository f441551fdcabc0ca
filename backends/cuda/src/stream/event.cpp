#include <hotforge/cuda/stream.hpp>

#include "queue.hpp"

namespace hotforge::cuda {
namespace {

// Such an event is refused here, because asking the driver about it would invalidate the capture.
absl::Status RecordedInCaptureError() {
  return absl::FailedPreconditionError("the event was last recorded in a capture, so the host cannot wait for it");
}

}  // namespace

void detail::DriverDeleter::operator()(CUevent_st* event) const {
  context->CallInContext([&] { return context->driver.cuEventDestroy(event); });
}

absl::StatusOr<bool> Event::Query() const {
  if (captured_) return RecordedInCaptureError();
  const detail::Context& context = *handle_.get_deleter().context;
  const CUresult result = context.CallInContext([&] { return context.driver.cuEventQuery(handle_.get()); });
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY) return result == CUDA_SUCCESS;
  return context.driver.Check(result, "the event's work");
}

absl::Status Event::Synchronize() const {
  if (captured_) return RecordedInCaptureError();
  const detail::Context& context = *handle_.get_deleter().context;
  return context.Run("the event's work", [&] { return context.driver.cuEventSynchronize(handle_.get()); });
}

absl::StatusOr<Duration> Event::Since(const Event& earlier) const {
  if (captured_ || earlier.captured_) return RecordedInCaptureError();
  const detail::Context& context = *handle_.get_deleter().context;
  if (earlier.handle_.get_deleter().context->id != context.id) {
    return absl::InvalidArgumentError("events can be compared only within one context");
  }
  float milliseconds = 0;
  absl::Status status = context.Run("timing two events", [&] {
    return context.driver.cuEventElapsedTime(&milliseconds, earlier.handle_.get(), handle_.get());
  });
  if (!status.ok()) return status;
  return std::chrono::round<Duration>(std::chrono::duration<double, std::milli>(milliseconds));
}

absl::StatusOr<Event> Stream::CreateEvent() const { return CreateEvent(CU_EVENT_DISABLE_TIMING); }
absl::StatusOr<Event> Stream::CreateTimingEvent() const { return CreateEvent(CU_EVENT_DEFAULT); }

absl::StatusOr<Event> Stream::CreateEvent(unsigned flags) const {
  const detail::Context& context = *queue_->context;
  CUevent event = nullptr;
  absl::Status status = context.Run("creating an event", [&] { return context.driver.cuEventCreate(&event, flags); });
  if (!status.ok()) return status;
  return Event({event, {queue_->context}});
}

absl::Status Stream::Record(Event& event) {
  if (event.handle_.get_deleter().context->id != device_id()) {
    return absl::InvalidArgumentError("an event can be recorded only in its own context");
  }
  event.captured_ = IsCapturing();
  return queue_->Enqueue("recording an event",
                         [&] { return queue_->context->driver.cuEventRecord(event.handle_.get(), queue_->handle); });
}

absl::Status Stream::WaitFor(const Event& event) {
  if (!event.handle_.get_deleter().context->IsAlive())
    return absl::FailedPreconditionError("the event's context has been destroyed");
  if (!event.captured_ && IsCapturing()) {
    return absl::FailedPreconditionError("a capture cannot wait for an event that was recorded outside it");
  }
  if (event.captured_) queue_->AllowCapture();  // The wait draws this stream into the capture.
  return queue_->Enqueue("waiting for an event", [&] {
    return queue_->context->driver.cuStreamWaitEvent(queue_->handle, event.handle_.get(), 0);
  });
}

}  // namespace hotforge::cuda
