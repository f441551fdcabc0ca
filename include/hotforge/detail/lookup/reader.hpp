#pragma once

#include <atomic>
#include <cstdint>
#include <hotforge/detail/base/cache_line.hpp>
#include <hotforge/detail/base/random.hpp>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <memory>
#include <vector>

namespace hotforge::detail {

class GraphSnapshot;

/// One hit in this many, on average, adds this much to its entry's frequency.
inline constexpr std::uint32_t kHitsPerSample = 64;

/// The private state of one call of a program: a hazard pointer, which names the entry that the call is using so that
/// it is not freed, and counters. Only the call that holds a Reader writes it, so a hit needs no locked instruction.
/// Other threads read the atomic members under the cache's lock, and set `must_reclaim`.
///
/// It takes two cache lines, because processors fetch lines in pairs.
struct alignas(2 * kCacheLine) Reader {
  /// The hazard pointer has this value while a call holds the Reader but protects no entry. Null means that it is idle.
  static const EntryBase* NoEntry() {
    return reinterpret_cast<const EntryBase*>(alignof(EntryBase));  // NOLINT(performance-no-int-to-ptr)
  }

  /// Keeps `entry` from being freed, provided that the caller afterwards finds it still in its table. Null makes the
  /// Reader idle.
  [[gnu::always_inline]] void Protect(const EntryBase* entry) {
    if (needs_fence) [[unlikely]] {
      hazard.exchange(entry);
    } else {
      hazard.store(entry, std::memory_order_release);
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }
  }

  [[nodiscard, gnu::always_inline]] bool is_idle() const { return hazard.load(std::memory_order_acquire) == nullptr; }

  /// Adds one to a counter of this Reader, and returns the new value.
  [[gnu::always_inline]] static std::uint64_t Increment(std::atomic<std::uint64_t>& counter) {
    const std::uint64_t next = counter.load(std::memory_order_relaxed) + 1;
    counter.store(next, std::memory_order_relaxed);
    return next;
  }

  /// Estimates what the hits up to the `count`th have saved, if each since the last credit saved `each`.
  [[nodiscard]] Duration TimeSaved(std::uint64_t count, Duration::rep each) const {
    const auto since = static_cast<Duration::rep>(count - credited_hits.load(std::memory_order_relaxed));
    return Duration(time_saved.load(std::memory_order_relaxed) + since * each);
  }

  std::atomic<const EntryBase*> hazard{nullptr};
  std::atomic<std::uint64_t> hits{0};
  std::atomic<std::uint64_t> fallbacks{0};
  std::uint64_t next_sample = 1;         // The value of `hits` at which the next hit is sampled.
  std::uint64_t published_hits = 0;      // The part of `hits` that has been added to the program's estimate.
  std::uint64_t next_weighing = 0;       // The LookupGate reads the clock again at this sum of hits and fallbacks.
  std::atomic<std::uintptr_t> frame{0};  // This stack frame made the call. It is set before `hazard`.
  Random random;
  std::uint32_t new_signatures_in_a_row = 0;  // RequestCounts samples after a long run of these.
  bool needs_fence = true;                    // It is true where `ProcessFence` is not available.
  std::atomic<bool> must_reclaim{false};      // A removed entry is waiting for this call to end.
  std::atomic<bool> seems_left{false};        // The call's frame has been reused; see LeftCalls.
  Reader* next = this;  // A thread's Readers form a ring. It needs more than one when its calls overlap.
  std::atomic<std::uint64_t> widened_hits{0};
  std::uint32_t short_first_calls_in_a_row = 0;  // ColdCallTimes times fewer first calls after a long run of these.

  // The call's graphs were like this before it. They are kept here so that a `longjmp` does not leak them.
  std::shared_ptr<std::vector<GraphSnapshot>> snapshots;

  /// The LookupGate's last sample.
  struct Weighing {
    std::uint64_t calls = 0;
    Duration time{};
    Duration next_time{};
    std::uint64_t stride = 1;
  };
  Weighing weighing;

  // The first `credited_hits` saved `time_saved`, and each later one is taken to have saved `saving_per_hit`.
  std::atomic<std::uint64_t> credited_hits{0};
  std::atomic<Duration::rep> time_saved{0};
  std::atomic<Duration::rep> saving_per_hit{0};
};

}  // namespace hotforge::detail
