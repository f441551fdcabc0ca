#pragma once

#include <atomic>
#include <chrono>
#include <hotforge/clock.hpp>

namespace hotforge::testing {

/// Stands in for the clock in tests. Its time starts at zero, and passes only when `Advance` is called. Any thread may
/// use it.
class ManualClock final : public Clock {
 public:
  /// Moves the time forward at once. `span` must not be negative.
  void Advance(Duration span) { now_.fetch_add(span.count()); }

  [[nodiscard]] Duration Now() const override { return Duration(now_.load()); }

  /// `Advance` can skip any amount of time at once, so a waiting thread should look again after a millisecond.
  [[nodiscard]] Duration RealTimeFor(Duration /*span*/) const override { return std::chrono::milliseconds(1); }

 private:
  std::atomic<Duration::rep> now_{0};
};

}  // namespace hotforge::testing
