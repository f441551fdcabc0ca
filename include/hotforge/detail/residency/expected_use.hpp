#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <hotforge/detail/residency/program_record.hpp>
#include <utility>

namespace hotforge::detail {

/// Estimates how much each ready entry will be called, for eviction. It is used under the cache's lock.
///
/// An entry's frequency would do if the workload never changed. But it would keep a working set that is no longer used,
/// and rebuild the new one dozens of times. So the estimate falls once an entry has gone without a hit for far longer
/// than its frequency explains. That time is counted in the hits of other entries, and in rebuilds of evicted keys. A
/// scan of keys that come only once adds to neither, so it does not make the rest look idle.
///
/// The numbers here were chosen by running benchmarks/eviction.cpp.
class ExpectedUse {
 public:
  /// Starts a new entry's history. Its frequency must be set.
  void Add(EntryBase& entry, bool is_rebuild) {
    std::uint64_t hits = 0;
    for (const auto& reader : entry.program->index.readers.all()) hits += reader->hits.load(std::memory_order_relaxed);
    hits_ += hits - std::exchange(entry.program->hits_at_last_build, hits);
    rebuilds_ += is_rebuild ? 1 : 0;
    entry.use = {
        .first_frequency = entry.frequency.load(std::memory_order_relaxed), .rebuilds = rebuilds_, .hits = hits_};
  }

  /// Returns the estimate for one of `count` entries. It also watches the entry, so that its next hit is reported.
  double Of(EntryBase& entry, std::size_t count) {
    EntryBase::Use& use = entry.use;
    if (!entry.is_watched()) {
      entry.Watch();
      use.age += static_cast<float>(hits_ - std::exchange(use.hits, hits_));
      use.rebuilds = rebuilds_;
    }
    const auto entries = static_cast<double>(count);
    const double frequency = entry.frequency.load(std::memory_order_relaxed);
    const double own_hits = std::max(frequency - use.first_frequency, 0.0);
    const auto idle = static_cast<double>(hits_ - use.hits);
    // At its rate so far, the entry would have had this many hits since it was last known to be in use.
    const double missed = idle * own_hits / (use.age + entries);
    if (own_hits >= kWellKnown) share_gone_quiet_ += ((missed > 0.3 ? 1 : 0) - share_gone_quiet_) / 32;

    double expected = (frequency + 1) / Damping((rebuilds_ - use.rebuilds) * (frequency + 1) / entries / 48);
    // Nearly all the busy entries go quiet together only if the working set has changed. The first few hits of the new
    // one then count for much more than the old one's past.
    if (share_gone_quiet_ > 0.8) {
      expected = std::min(expected, (frequency + 1) / Damping(10 * missed));
      if (own_hits > 0) expected += 50 * entries / (use.age + idle + entries);
    }
    return expected / Damping(missed / 10);
  }

  /// Halves an entry's frequency, and leaves its rate as it is.
  static void Halve(EntryBase& entry) {
    entry.frequency.store(entry.frequency.load(std::memory_order_relaxed) / 2, std::memory_order_relaxed);
    entry.use.first_frequency /= 2;
    entry.use.age /= 2;
  }

 private:
  static constexpr double kWellKnown = 2 * kHitsPerSample;  // One sample can be luck.

  /// It is close to 1 until `x` nears 1, and then rises steeply.
  static double Damping(double x) { return 1 + x * x * x * x; }

  std::uint64_t hits_ = 0;  // It counts each program's hits up to its latest build.
  std::uint32_t rebuilds_ = 0;
  double share_gone_quiet_ = 0;  // It is a moving mean, over the busy entries that were looked at.
};

}  // namespace hotforge::detail
