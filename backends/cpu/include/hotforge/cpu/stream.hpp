#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hotforge/stream/stream.hpp>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hotforge::cpu {
namespace detail {
class Completion;
}  // namespace detail

/// Marks a point in a host stream's work. If that stream has failed by then, whoever waits for the event gets the
/// error. Its const members are thread-safe.
class Event {
 public:
  /// Says, without waiting, whether the work before the event is done. It is true if the event was never recorded.
  [[nodiscard]] absl::StatusOr<bool> Query() const;
  /// Blocks until the work before the event is done.
  absl::Status Synchronize() const;

 private:
  friend class Stream;
  std::shared_ptr<detail::Completion> recording_;
};

/// Owns uninitialized host memory, and frees it when destroyed. It is as thread-safe as a `unique_ptr`.
class Buffer {
 public:
  /// Returns the memory as a `T*`, with the alignment of `operator new`. It is null in an empty or moved-from Buffer.
  template <class T = void>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(memory_.get());
  }
  /// Returns the size in bytes, whatever the type of the elements.
  [[nodiscard]] std::size_t size() const { return memory_ ? size_ : 0; }

 private:
  friend class Stream;
  std::unique_ptr<std::byte[]> memory_;
  std::size_t size_ = 0;
};

/// Runs work in order on a thread of its own; see the concept `hotforge::Stream`. After the first error, later work is
/// skipped. Each function that queues work returns that error if it has already happened. Only one thread may use the
/// stream at a time.
class Stream {
 public:
  /// This is the type that `Record` and `WaitFor` take.
  using Event = cpu::Event;

  /// Starts the stream's thread.
  Stream();
  /// Takes over the other's thread and work. The other can then only be destroyed or assigned to.
  Stream(Stream&&) noexcept;
  /// Waits for this stream's work, and then takes over the other's.
  Stream& operator=(Stream&&) noexcept;
  /// Waits for all the queued work.
  ~Stream();

  /// Queues `work`. If it returns an error or throws, the stream fails.
  absl::Status Enqueue(std::function<absl::Status()> work);

  /// Queues a call of `lease`, and holds the Lease until that call is over. The arguments are copied, but what they
  /// point to is not.
  template <class Lease, class... Arguments>
    requires std::invocable<const Lease&, const Arguments&...>
  absl::Status Launch(Lease lease, Arguments... arguments) {
    using Result = std::invoke_result_t<const Lease&, const Arguments&...>;
    static_assert(std::is_void_v<Result> || std::same_as<Result, absl::Status>,
                  "hotforge: queued work cannot return a value; write it through a pointer");
    return Enqueue([lease = std::move(lease), held = std::tuple(std::move(arguments)...)] {
      if constexpr (std::is_void_v<Result>) {
        std::apply(lease, held);
        return absl::OkStatus();
      } else {
        return std::apply(lease, held);
      }
    });
  }

  /// This is the same for all host streams, so they can share events and an EventPool.
  static std::uint64_t device_id() { return 0; }
  /// This is always false, since a host stream cannot be captured into a graph.
  static bool IsCapturing() { return false; }
  /// Makes an event that has not been recorded. It never fails.
  static absl::StatusOr<Event> CreateEvent() { return Event(); }
  /// Allocates uninitialized memory at once, or fails with `ResourceExhausted`.
  static absl::StatusOr<Buffer> Allocate(std::size_t bytes);

  /// Makes `event` mark the work queued so far. Waits for it that are already queued keep their old meaning.
  absl::Status Record(Event& event);
  /// Makes later work wait for `event`. If the event's stream has failed by then, this stream fails too.
  absl::Status WaitFor(const Event& event);
  /// Calls `callback` on the stream's thread after the work before it, even if the stream has failed.
  absl::Status Then(StreamCallback callback);
  /// Queues a copy. Both ranges must stay valid until the stream has passed it, and they may overlap.
  absl::Status CopyWithin(void* to, const void* from, std::size_t bytes);
  /// This is the same as `CopyWithin`, since this stream's memory is the host's.
  absl::Status CopyIn(void* to, const void* from, std::size_t bytes) { return CopyWithin(to, from, bytes); }
  /// This is also the same as `CopyWithin`.
  absl::Status CopyOut(void* to, const void* from, std::size_t bytes) { return CopyWithin(to, from, bytes); }
  /// Queues the setting of each byte to `value`. The memory must stay valid until the stream has passed it.
  absl::Status Fill(void* to, std::uint8_t value, std::size_t bytes);
  /// Waits for the queued work, and returns its first error. It is refused inside the stream's own work.
  absl::Status Synchronize();

 private:
  class Queue;
  std::unique_ptr<Queue> queue_;
};

static_assert(HostStream<Stream> && AllocatingStream<Stream>);

}  // namespace hotforge::cpu
