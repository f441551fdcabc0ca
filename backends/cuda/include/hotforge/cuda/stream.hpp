#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <hotforge/cuda/device.hpp>
#include <hotforge/stream/stream.hpp>
#include <memory>

namespace hotforge::cuda {
namespace detail {
class Queue;
}  // namespace detail

/// Owns a CUDA event; see the concept `hotforge::Event`. Its const members are thread-safe.
class Event {
 public:
  /// Says, without waiting, whether the work before the event is done. It fails if the event was last recorded during a
  /// capture.
  [[nodiscard]] absl::StatusOr<bool> Query() const;
  /// Blocks until the work before the event is done. It too fails if the event was last recorded during a capture.
  absl::Status Synchronize() const;
  /// Returns the time from `earlier` to this event. Both must come from `CreateTimingEvent`, and be done.
  [[nodiscard]] absl::StatusOr<Duration> Since(const Event& earlier) const;

 private:
  friend class Stream;
  explicit Event(std::unique_ptr<CUevent_st, detail::DriverDeleter> handle) : handle_(std::move(handle)) {}

  std::unique_ptr<CUevent_st, detail::DriverDeleter> handle_;
  bool captured_ = false;  // Whether it was last recorded during a capture.
};

/// Queues work on a GPU; see the concept `hotforge::Stream`. It keeps each module that it launches loaded until that
/// launch is over. Only one thread may use it at a time. A call that the driver refuses has queued nothing, and leaves
/// the stream usable.
class Stream {
 public:
  /// This is the type that `Record` and `WaitFor` take.
  using Event = cuda::Event;

  /// Says whether the stream may ever be captured into a graph.
  enum class Capture : bool {
    kNever,     ///< You promise never to capture it, so a launch need not ask.
    kPossible,  ///< Each launch makes one more driver call, to ask whether it is being captured.
  };

  /// Creates a stream that does not synchronize with the null stream. Its destructor waits for its work.
  static absl::StatusOr<Stream> Create(const Device& device);
  /// Wraps a stream of the caller's, or the null stream, which must outlive the wrapper. Keep the wrapper instead of
  /// making one for each launch, since destroying it records an event.
  static absl::StatusOr<Stream> Borrow(const Device& device, CUstream_st* stream, Capture capture = Capture::kPossible);

  /// Takes over the other's stream and work. The other can then only be destroyed or assigned to.
  Stream(Stream&&) noexcept;
  /// Ends this stream as the destructor does, and then takes over the other's.
  Stream& operator=(Stream&&) noexcept;
  /// Waits for the queued work. If the stream is borrowed or is being captured, it waits only as callbacks require.
  /// Modules that the work needs stay loaded either way.
  ~Stream();

  /// Returns the handle, for calling the driver or the runtime yourself. Unless you pass `Capture::kNever`, the stream
  /// counts from then on as one that may be captured.
  [[nodiscard]] CUstream_st* handle(Capture capture = Capture::kPossible);

  /// Identifies the stream's context. Streams with equal numbers can record each other's events.
  [[nodiscard]] std::uint64_t device_id() const;
  /// Says whether work is now being recorded into a graph, instead of being run.
  [[nodiscard]] bool IsCapturing() const;
  /// Creates an event that can order streams, but cannot time them.
  [[nodiscard]] absl::StatusOr<Event> CreateEvent() const;
  /// Creates an event that works with `Event::Since`. It is slower to record and to wait for than a plain event.
  [[nodiscard]] absl::StatusOr<Event> CreateTimingEvent() const;
  /// Allocates on the stream's device at once, as `Device::Allocate` does.
  [[nodiscard]] absl::StatusOr<Buffer> Allocate(std::size_t bytes) const;

  /// Makes `event` mark the work queued so far. The event must be of this stream's context.
  absl::Status Record(Event& event);
  /// Makes later work wait for `event`. During a capture, it refuses an event that was recorded outside any capture.
  absl::Status WaitFor(const Event& event);
  /// Calls `callback` after the work before it, and is refused during a capture. The callback is destroyed later, on
  /// the thread that uses this stream, so it may own leases and buffers.
  absl::Status Then(StreamCallback callback);
  /// Queues a copy from the host to the device. `from` must stay valid and unchanged until the stream has passed it.
  absl::Status CopyIn(void* to, const void* from, std::size_t bytes);
  /// Queues a copy from the device to the host. Do not read or free `to` until the stream has passed it.
  absl::Status CopyOut(void* to, const void* from, std::size_t bytes);
  /// Queues a copy between two ranges of device memory, which must not overlap.
  absl::Status CopyWithin(void* to, const void* from, std::size_t bytes);
  /// Queues the setting of each byte of a range of device memory to `value`.
  absl::Status Fill(void* to, std::uint8_t value, std::size_t bytes);
  /// Waits for the stream's work and returns its status. It is refused during a capture. If that leaves all streams
  /// idle, it loads the code that background builds have ready.
  absl::Status Synchronize();

 private:
  friend class Executable;
  friend class Variables;
  friend struct detail::Destination;
  explicit Stream(std::unique_ptr<detail::Queue> queue);
  [[nodiscard]] absl::StatusOr<Event> CreateEvent(unsigned flags) const;

  std::unique_ptr<detail::Queue> queue_;
};

static_assert(TimedStream<Stream> && AllocatingStream<Stream>);

}  // namespace hotforge::cuda
