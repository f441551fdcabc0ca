#include <hotforge/cuda/executable.hpp>
#include <optional>
#include <utility>

#include "launch.hpp"

namespace hotforge::cuda {
namespace {

/// Times one launch by an event on each side of it. One thread may use it at a time.
class EventTimer final : public QueuedTimer {
 public:
  EventTimer(Stream& stream, std::unique_ptr<Stream> wrapper, Event before, Event after)
      : stream_(&stream),
        wrapper_(std::move(wrapper)),
        before_(std::move(before)),
        after_(std::move(after)),
        status_(stream.Record(before_)) {}

  void Stop() override {
    status_.Update(std::exchange(stream_, nullptr)->Record(after_));
    wrapper_.reset();
  }

  absl::StatusOr<std::optional<Duration>> Read() override {
    const absl::StatusOr<bool> done = status_.ok() ? after_.Query() : status_;
    if (!done.ok()) return done.status();
    if (!*done) return std::optional<Duration>();
    return after_.Since(before_);
  }

 private:
  Stream* stream_;                   // It may be gone once the launch has returned.
  std::unique_ptr<Stream> wrapper_;  // This is that stream, if it is one of the runtime's.
  Event before_;
  Event after_;
  absl::Status status_;
};

}  // namespace

std::unique_ptr<QueuedTimer> Executable::TimerFor(const Launch& launch) {
  std::unique_ptr<Stream> wrapper;
  if (const auto [context, queue, handle] = detail::Destination::Of(launch.stream); context && queue == nullptr) {
    wrapper.reset(new Stream(std::make_unique<detail::Queue>(*context, handle, /*owned=*/false)));
    wrapper->queue_->AllowCapture();
  }
  Stream* const stream = wrapper ? wrapper.get() : launch.stream.get();
  // A captured launch does not run now, and the events would become part of the graph.
  if (stream == nullptr || stream->IsCapturing()) return nullptr;
  absl::StatusOr<Event> before = stream->CreateTimingEvent();
  absl::StatusOr<Event> after = stream->CreateTimingEvent();
  if (!before.ok() || !after.ok()) return nullptr;
  return std::make_unique<EventTimer>(*stream, std::move(wrapper), *std::move(before), *std::move(after));
}

}  // namespace hotforge::cuda
