#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <cstddef>
#include <span>
#include <string_view>

namespace hotforge::redis {

using Deadline = std::chrono::steady_clock::time_point;

/// Carries bytes to one server and back. A call fails with DeadlineExceeded at its deadline, and never raises a signal.
/// Destroying it sends nothing, so a forked child may destroy its parent's. One thread at a time may use it, and it
/// must be discarded once a call has failed, except that what has arrived may be read after a failed write.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// Sends all of `bytes`.
  virtual absl::Status Write(std::string_view bytes, Deadline deadline) = 0;
  /// Receives at least one byte, and returns how many.
  virtual absl::StatusOr<std::size_t> Read(std::span<char> buffer, Deadline deadline) = 0;
  /// Says what to check if the server fails before its first reply. It may be empty.
  [[nodiscard]] virtual std::string_view AdviceIfNeverAnswered() const = 0;
};

}  // namespace hotforge::redis
