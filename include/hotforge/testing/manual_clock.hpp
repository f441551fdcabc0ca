#pragma once

#include <atomic>
#include <chrono>
#include <hotforge/clock.hpp>

namespace hotforge::testing {

/// Time that passes only when told to. Thread-safe.
class ManualClock final : public Clock {
 public:
  void Advance(Duration span) { now_.fetch_add(span.count()); }

  [[nodiscard]] Duration Now() const override { return Duration(now_.load()); }

  /// Any amount of this time can pass at once, so sleepers look again soon.
  [[nodiscard]] Duration RealTimeFor(Duration /*span*/) const override { return std::chrono::milliseconds(1); }

 private:
  std::atomic<Duration::rep> now_{0};
};

}  // namespace hotforge::testing
