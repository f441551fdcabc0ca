#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/stream/stream.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace hotforge {

/// Holds an EventPool's settings. Members may be added.
struct EventPoolOptions {
  /// Limits how many events may exist at once, whether in use or idle.
  std::size_t max_events = 4096;
  /// If false, an event is destroyed with its handle instead of being kept for the next.
  bool reuse = true;
};

/// Reuses one device's events. Taking an idle one and giving it back allocates nothing and makes no driver call. Any
/// thread may use the pool, but not from inside a stream's callback.
template <Stream S>
class EventPool {
  struct State;

 public:
  /// Owns one event, and gives it back when destroyed. It may outlive the pool. Only one thread may use it at a time.
  class Handle {
   public:
    Handle(Handle&&) noexcept = default;
    /// Gives this handle's event back to its pool, and takes over the other's.
    Handle& operator=(Handle other) noexcept {
      std::swap(pool_, other.pool_);
      std::swap(event_, other.event_);
      std::swap(sequence_, other.sequence_);
      return *this;
    }
    /// Gives the event back at once. That is safe as soon as every wait for it has been queued.
    ~Handle() {
      if (pool_) pool_->TakeBack(event_);
    }

    /// Returns a number that rises with each recording in this pool, or 0 if the event is not recorded. A lower number
    /// implies earlier completion only for events of the same stream.
    [[nodiscard]] std::uint64_t sequence() const { return pool_ ? sequence_ : 0; }

    /// Says whether the work before the event is done. Like the next two, it fails until the event is recorded, because
    /// a reused event still stands for its last user's work.
    [[nodiscard]] absl::StatusOr<bool> Query() const {
      return sequence() != 0 && event_ ? event_->Query() : NotRecorded();
    }
    /// Blocks until the work before the event is done.
    absl::Status Synchronize() const { return sequence() != 0 && event_ ? event_->Synchronize() : NotRecorded(); }
    /// Makes `stream`'s later work wait for this event.
    absl::Status WaitOn(S& stream) const { return sequence() != 0 && event_ ? stream.WaitFor(*event_) : NotRecorded(); }

   private:
    friend class EventPool;
    Handle(std::shared_ptr<State> pool, std::optional<typename S::Event> event)
        : pool_(std::move(pool)), event_(std::move(event)) {}
    static absl::Status NotRecorded() { return absl::FailedPreconditionError("the event has not been recorded"); }

    std::shared_ptr<State> pool_;
    std::optional<typename S::Event> event_;  // Empty after a failure.
    std::uint64_t sequence_ = 0;
  };

  /// Makes a pool for the device of `stream`. Any stream of that device may use it.
  explicit EventPool(S& stream, EventPoolOptions options = {})
      : state_(std::make_shared<State>(stream.device_id(), options)) {}

  /// Returns an idle event, or makes one. It fails if `max_events` are in use, or if `stream` is of another device.
  absl::StatusOr<Handle> Allocate(S& stream) const {
    if (stream.device_id() != state_->device_id) return OtherDeviceError();
    std::optional<typename S::Event> idle;
    {
      const detail::Locked lock(state_->mutex);
      if (state_->in_use == state_->options.max_events) {
        return absl::ResourceExhaustedError(
            "all of the pool's events are in use; release handles, or raise max_events");
      }
      // Reserve room for every event now, so that giving one back never allocates.
      state_->idle.reserve(std::bit_ceil(state_->in_use + 1));
      ++state_->in_use;
      if (!state_->idle.empty()) {
        idle = std::move(state_->idle.back());
        state_->idle.pop_back();
      }
    }
    Handle handle(state_, std::move(idle));
    if (handle.event_) return handle;
    absl::StatusOr<typename S::Event> made = stream.CreateEvent();
    if (!made.ok()) return made.status();
    handle.event_ = *std::move(made);
    return handle;
  }

  /// Records the handle's event in `stream`. If the stream fails to record it, the event is destroyed and the handle's
  /// sequence number becomes 0.
  absl::Status Record(S& stream, Handle& handle) const {
    if (stream.device_id() != state_->device_id) return OtherDeviceError();
    if (handle.pool_ != state_ || !handle.event_)
      return absl::InvalidArgumentError("the handle has no event of this pool");
    absl::Status status;
    {
      const detail::Locked lock(state_->record_mutex);
      status = stream.Record(*handle.event_);
      handle.sequence_ = status.ok() ? ++state_->last_sequence : 0;
    }
    if (!status.ok()) handle.event_.reset();
    return status;
  }

  /// Returns an event that marks the work queued in `stream` so far. It fails as `Allocate` and `Record` do.
  absl::StatusOr<Handle> AllocateAndRecord(S& stream) const {
    absl::StatusOr<Handle> handle = Allocate(stream);
    if (absl::Status status = handle.ok() ? Record(stream, *handle) : absl::OkStatus(); !status.ok()) return status;
    return handle;
  }

 private:
  /// Holds what the pool shares with its handles, so that they can outlive it. Any thread may use it.
  struct State {
    State(std::uint64_t device, EventPoolOptions given) : device_id(device), options(given) {}

    void TakeBack(std::optional<typename S::Event>& event) {
      const detail::Locked lock(mutex);
      --in_use;
      if (event && options.reuse) idle.push_back(*std::move(event));
    }

    const std::uint64_t device_id;
    const EventPoolOptions options;
    detail::Mutex mutex;  // Never held across a driver call.
    std::vector<typename S::Event> idle ABSL_GUARDED_BY(mutex);
    std::size_t in_use ABSL_GUARDED_BY(mutex) = 0;
    detail::Mutex record_mutex;  // Held while recording, so that sequence numbers follow the order of recording.
    std::uint64_t last_sequence ABSL_GUARDED_BY(record_mutex) = 0;
  };

  static absl::Status OtherDeviceError() {
    return absl::InvalidArgumentError("the stream is not of this event pool's device");
  }

  std::shared_ptr<State> state_;
};

}  // namespace hotforge
