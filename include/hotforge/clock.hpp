#pragma once

#include <chrono>

namespace hotforge {

using Duration = std::chrono::nanoseconds;

/// The time by which a cache measures builds and retries failures. Replace it to simulate. Must be thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;

  /// The time since a fixed moment. It never goes back.
  [[nodiscard]] virtual Duration Now() const { return std::chrono::steady_clock::now().time_since_epoch(); }

  /// How long a thread can really sleep and not overshoot `span` of this clock's time.
  [[nodiscard]] virtual Duration RealTimeFor(Duration span) const { return span; }
};

}  // namespace hotforge
