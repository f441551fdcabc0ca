#pragma once

#include <atomic>
#include <chrono>
#include <hotforge/clock.hpp>

namespace hotforge::testing {

/// A clock for tests, whose time passes only when `Advance` is called. Any thread may use it.
class ManualClock final : public Clock {
 public:
  void Advance(Duration span) { now_.fetch_add(span.count()); }

  [[nodiscard]] Duration Now() const override { return Duration(now_.load()); }

  /// `Advance` can skip any amount of time at once, so a waiting thread should look again after a millisecond.
  [[nodiscard]] Duration RealTimeFor(Duration /*span*/) const override { return std::chrono::milliseconds(1); }

 private:
  std::atomic<Duration::rep> now_{0};
};

}  // namespace hotforge::testing
