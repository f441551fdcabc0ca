#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <hotforge/detail/base/cache_line.hpp>
#include <hotforge/detail/host/thread.hpp>

namespace hotforge::detail {

/// Says when a thread should compare borrowed constants again, so that it spends at most 2% of its time on that. It
/// counts calls, and reads the clock only after as many as take about 50 microseconds. It is thread-safe.
///
/// A thread finds its pacer by a hash of its id. A `thread_local` would need a function call in a shared object, and a
/// compiler may keep its address while a fiber changes threads. Two threads that share a pacer only check less often.
class alignas(kCacheLine) CheckPacer {
 public:
  [[gnu::always_inline]] static CheckPacer& OfThisThread();

  /// Counts a call. If this returns true, the caller goes on to `CheckIfDue`.
  [[gnu::always_inline]] bool CountCall() {
    const std::int64_t left = calls_left_.load(kRelaxed) - 1;
    calls_left_.store(left, kRelaxed);
    return left < 0;
  }

  template <std::invocable Check>
  void CheckIfDue(const Check& check) {
    const std::int64_t now = Now();
    const std::int64_t elapsed = std::max<std::int64_t>(now - last_look_.exchange(now, kRelaxed), 1);
    const std::int64_t before = std::max<std::int64_t>(stride_.load(kRelaxed), 1);
    const std::int64_t stride =
        std::clamp<std::int64_t>(before * kTimeBetweenLooks / elapsed, 1, std::min(2 * before, kLongestStride));
    stride_.store(stride, kRelaxed);
    // With a fixed gap, a thread that calls handles in turn could have the same one checked every time.
    calls_left_.store(stride - 1 + static_cast<std::int64_t>(Mix(static_cast<std::uint64_t>(now)) >> 62), kRelaxed);
    if (now < next_check_.load(kRelaxed)) return;
    check();
    next_check_.store(now + kTimesTheCheck * (Now() - now), kRelaxed);
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  static constexpr std::int64_t kTimeBetweenLooks = 50'000;  // All times are in nanoseconds.
  static constexpr std::int64_t kLongestStride = 8192;
  static constexpr std::int64_t kTimesTheCheck = 64;

  [[gnu::always_inline]] static std::uint64_t Mix(std::uint64_t word) { return word * 0x9E3779B97F4A7C15U; }
  static std::int64_t Now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  std::atomic<std::int64_t> calls_left_{0};
  std::atomic<std::int64_t> stride_{0};
  std::atomic<std::int64_t> last_look_{0};
  std::atomic<std::int64_t> next_check_{0};
};

/// Only the pages that threads fall in take memory.
[[gnu::visibility("hidden")]] inline std::array<CheckPacer, 1024> check_pacers;

inline CheckPacer& CheckPacer::OfThisThread() { return check_pacers[Mix(ThisThread()) >> 54]; }

}  // namespace hotforge::detail
