#pragma once

#include <chrono>

namespace hotforge {

/// This is the type of every span of time in Hotforge. A moment is given as the span since a Clock's fixed start.
using Duration = std::chrono::nanoseconds;

/// Tells the time by which a cache measures builds and calls, and retries failures. This class reads the system's
/// steady clock. To simulate time, override it and set `Options::clock`. It is called from many threads at once.
class Clock {
 public:
  virtual ~Clock() = default;

  /// Returns the time since a fixed moment. It must never go back.
  [[nodiscard]] virtual Duration Now() const { return std::chrono::steady_clock::now().time_since_epoch(); }

  /// Returns how long a thread can sleep, in real time, before `span` may have passed on this clock.
  [[nodiscard]] virtual Duration RealTimeFor(Duration span) const { return span; }
};

}  // namespace hotforge
