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
  [[nodiscard]] absl::StatusOr<bool> Query() const;
  absl::Status Synchronize() const;

 private:
  friend class Stream;
  std::shared_ptr<detail::Completion> recording_;
};

/// Owns uninitialized host memory, and frees it when destroyed. It is as thread-safe as a `unique_ptr`.
class Buffer {
 public:
  template <class T = void>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(memory_.get());
  }
  [[nodiscard]] std::size_t size() const { return memory_ ? size_ : 0; }

 private:
  friend class Stream;
  std::unique_ptr<std::byte[]> memory_;
  std::size_t size_ = 0;
};

/// Runs work in order on a thread of its own; see the concept `hotforge::Stream`. The destructor waits for that work.
class Stream {
 public:
  using Event = cpu::Event;

  Stream();
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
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

  static std::uint64_t device_id() { return 0; }
  static bool IsCapturing() { return false; }
  static absl::StatusOr<Event> CreateEvent() { return Event(); }
  static absl::StatusOr<Buffer> Allocate(std::size_t bytes);

  absl::Status Record(Event& event);
  absl::Status WaitFor(const Event& event);
  absl::Status Then(StreamCallback callback);
  absl::Status CopyWithin(void* to, const void* from, std::size_t bytes);
  absl::Status CopyIn(void* to, const void* from, std::size_t bytes) { return CopyWithin(to, from, bytes); }
  absl::Status CopyOut(void* to, const void* from, std::size_t bytes) { return CopyWithin(to, from, bytes); }
  absl::Status Fill(void* to, std::uint8_t value, std::size_t bytes);
  absl::Status Synchronize();

 private:
  class Queue;
  std::unique_ptr<Queue> queue_;
};

static_assert(HostStream<Stream> && AllocatingStream<Stream>);

}  // namespace hotforge::cpu
