#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hotforge/clock.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hotforge {

/// An event marks a point in a stream's work. One that was never recorded counts as already done. Recording it again
/// does not affect waits that were already queued.
template <class E>
concept Event = std::movable<E> && requires(const E& event) {
  { event.Query() } -> std::same_as<absl::StatusOr<bool>>;  // Says whether the work before it is done.
  { event.Synchronize() } -> std::same_as<absl::Status>;
};

/// This is the function that a stream's `Then` takes, and calls with the stream's status so far. It must not use any
/// stream, event or device. If it throws, the stream fails, though on a device the work that is already queued still
/// runs.
using StreamCallback = std::function<void(const absl::Status&)>;

/// A stream runs work in order, some time after it is queued. Until then the memory involved must stay valid, and the
/// source of a copy must not change. After work has failed, later work is skipped and later calls return that error.
/// Only one thread may use a stream at a time. `testing::CheckStreamLaws` tests an implementation.
template <class S>
concept Stream = Event<typename S::Event> &&
                 requires(S& stream, typename S::Event& event, void* to, const void* from, std::size_t bytes) {
                   // Is equal for streams that can record each other's events, and is never reused in a process.
                   { stream.device_id() } -> std::same_as<std::uint64_t>;
                   { stream.CreateEvent() } -> std::same_as<absl::StatusOr<typename S::Event>>;
                   { stream.Record(event) } -> std::same_as<absl::Status>;
                   { stream.WaitFor(event) } -> std::same_as<absl::Status>;
                   // Calls the callback exactly once, after the work before it. If the stream or this call fails, the
                   // callback is still called, at the latest by Synchronize or the destructor.
                   { stream.Then(StreamCallback()) } -> std::same_as<absl::Status>;
                   { stream.CopyIn(to, from, bytes) } -> std::same_as<absl::Status>;
                   { stream.CopyOut(to, from, bytes) } -> std::same_as<absl::Status>;
                   { stream.CopyWithin(to, from, bytes) } -> std::same_as<absl::Status>;
                   { stream.Fill(to, std::uint8_t{}, bytes) } -> std::same_as<absl::Status>;
                   { stream.Synchronize() } -> std::same_as<absl::Status>;
                   // Says whether work is being recorded into a graph, to be run any number of times later.
                   { stream.IsCapturing() } -> std::same_as<bool>;
                 };

/// A host stream uses the host's memory, and can run any function. If one returns an error, the stream fails.
template <class S>
concept HostStream = Stream<S> && requires(S& stream, std::function<absl::Status()> work) {
  { stream.Enqueue(work) } -> std::same_as<absl::Status>;
};

/// An allocating stream can allocate on its device. The result frees the memory when it is destroyed.
template <class S>
concept AllocatingStream = Stream<S> && requires(S& stream, std::size_t bytes) {
  { stream.Allocate(bytes)->data() } -> std::convertible_to<void*>;
};

/// A timed stream has events that can tell the time from one to another, once both are done.
template <class S>
concept TimedStream = Stream<S> && requires(S& stream, const typename S::Event& event) {
  { stream.CreateTimingEvent() } -> std::same_as<absl::StatusOr<typename S::Event>>;
  { event.Since(event) } -> std::same_as<absl::StatusOr<Duration>>;
};

/// Copies `values` to the device, and frees them once the stream has passed the copy or has failed. It is refused
/// during a capture, since each replay would read them again.
template <Stream S, class T>
  requires std::is_trivially_copyable_v<T>
absl::Status Upload(S& stream, void* to, std::vector<T> values) {
  if (stream.IsCapturing()) {
    return absl::FailedPreconditionError(
        "an upload cannot be captured; use CopyIn from memory that outlives the graph");
  }
  auto held = std::make_shared<const std::vector<T>>(std::move(values));
  absl::Status status = stream.CopyIn(to, static_cast<const void*>(held->data()), held->size() * sizeof(T));
  status.Update(stream.Then([held = std::move(held)](const absl::Status& /*status*/) mutable { held.reset(); }));
  return status;
}

}  // namespace hotforge
