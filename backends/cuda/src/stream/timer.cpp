#include <hotforge/cuda/executable.hpp>
#include <optional>
#include <utility>

namespace hotforge::cuda {
namespace {

/// Times one launch by an event on each side of it. One thread may use it at a time.
class EventTimer final : public QueuedTimer {
 public:
  EventTimer(Stream& stream, Event before, Event after)
      : stream_(&stream), before_(std::move(before)), after_(std::move(after)), status_(stream.Record(before_)) {}

  void Stop() override { status_.Update(std::exchange(stream_, nullptr)->Record(after_)); }

  absl::StatusOr<std::optional<Duration>> Read() override {
    const absl::StatusOr<bool> done = status_.ok() ? after_.Query() : status_;
    if (!done.ok()) return done.status();
    if (!*done) return std::optional<Duration>();
    return after_.Since(before_);
  }

 private:
  Stream* stream_;  // It may be gone once the launch has returned.
  Event before_;
  Event after_;
  absl::Status status_;
};

}  // namespace

std::unique_ptr<QueuedTimer> Executable::TimerFor(const Launch& launch) {
  Stream* stream = launch.stream.get();
  // A captured launch does not run now, and the events would become part of the graph.
  if (stream == nullptr || stream->IsCapturing()) return nullptr;
  absl::StatusOr<Event> before = stream->CreateTimingEvent();
  absl::StatusOr<Event> after = stream->CreateTimingEvent();
  if (!before.ok() || !after.ok()) return nullptr;
  return std::make_unique<EventTimer>(*stream, *std::move(before), *std::move(after));
}

}  // namespace hotforge::cuda
