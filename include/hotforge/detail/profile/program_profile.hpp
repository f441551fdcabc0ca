#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/base/cache_line.hpp>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <hotforge/detail/lookup/reader.hpp>
#include <hotforge/detail/profile/cold_call_times.hpp>
#include <hotforge/detail/profile/form_hints.hpp>
#include <hotforge/detail/profile/lookup_account.hpp>
#include <hotforge/detail/profile/queued_samples.hpp>
#include <hotforge/detail/profile/request_counts.hpp>
#include <hotforge/policy.hpp>
#include <utility>

namespace hotforge::detail {

/// The mean time of a program's builds of one kind. After the first few builds it is a moving mean. `Add` is called
/// under the cache's lock, and any thread may call `mean`.
class MeanBuildTime {
 public:
  /// It is zero before the first build.
  [[nodiscard]] Duration mean() const { return Duration(mean_.load(std::memory_order_relaxed)); }

  void Add(Duration time) {
    builds_ = std::min(builds_ + 1, kMostBuilds);
    mean_.store(std::max(mean() + (time - mean()) / builds_, Duration(1)).count(), std::memory_order_relaxed);
  }

 private:
  static constexpr int kMostBuilds = 8;
  std::atomic<Duration::rep> mean_{0};
  int builds_ = 0;
};

/// The share of the fallback's time that a program's code has lately saved. `Add` is called under the cache's lock, and
/// any thread may call `share`.
class Payoff {
 public:
  /// The result is exact, so it raises no floating-point flag in the caller.
  [[nodiscard]] double share() const { return static_cast<double>(parts_.load(std::memory_order_relaxed)) / kParts; }

  /// Each compile that gains nothing makes the next wait four times as long, and one good result undoes all of that.
  void Add(Duration code, Duration fallback) {
    if (fallback <= Duration()) return;
    const Duration::rep latest = std::max(fallback - code, Duration()) * kParts / fallback;
    const Duration::rep mean = (parts_.load(std::memory_order_relaxed) + 3 * latest) / 4;
    parts_.store(std::max<Duration::rep>(mean, 1), std::memory_order_relaxed);
  }

 private:
  static constexpr Duration::rep kParts = 4096;
  std::atomic<Duration::rep> parts_{kParts};
};

/// What has been measured of one program's calls and builds. Policies and eviction decide from it. It is lock-free and
/// thread-safe, and is written seldom enough for many threads to read it at speed.
class alignas(kCacheLine) ProgramProfile {
 public:
  /// Counts a hit in the caller's Reader. It writes shared memory only for a sample of hits, or if eviction has
  /// `watched` the entry and waits to hear of one.
  [[gnu::always_inline]] void CountHit(EntryBase& entry, Reader& reader, bool watched) {
    if (Reader::Increment(reader.hits) == reader.next_sample || watched) [[unlikely]] {
      PublishHit(entry, reader, watched);
    }
  }

  /// Estimates the program's hits. Those that were counted in `reader` are all included.
  [[nodiscard]] std::uint64_t EstimateHits(const Reader& reader) const {
    return published_hits_.load(std::memory_order_relaxed) + reader.hits.load(std::memory_order_relaxed) -
           reader.published_hits;
  }

  /// Fills in the times in `facts`, if a call of the signature has been timed.
  [[gnu::always_inline]] void AddTimes(ColdTime time, bool has_store, Facts& facts) const {
    if (!time) return;
    facts.spent = time.spent();
    facts.call_time = time.call_time();
    facts.compile_time = compile_time.mean();
    facts.load_time = load_time.mean();
    facts.payoff = payoff.share();
    facts.may_be_stored = has_store && !time.store_was_asked();
  }

  FormHints hints;
  LookupAccount lookups;
  RequestCounts requests;
  ColdCallTimes cold_times;
  MeanBuildTime compile_time;
  MeanBuildTime load_time;
  Payoff payoff;
  std::atomic<bool> called{false};
  std::atomic<bool> policy_asks_for_times{false};
  std::atomic<bool> went_megamorphic{false};
  std::atomic<std::uint64_t> compiler_runs{0};
  QueuedSamples queued_samples{cold_times};
  std::atomic<std::uint64_t> new_signatures{0};  // PromiseCheck counts these.

 private:
  // At this frequency an entry is plainly hot. Hits then stop writing it, so any number of threads can share its line.
  static constexpr std::uint32_t kMostFrequency = 1U << 14;

  [[gnu::noinline]] void PublishHit(EntryBase& entry, Reader& reader, bool watched) {
    if (watched) entry.StopWatching();
    CreditSaving(entry, reader, watched);
    if (entry.frequency.load(std::memory_order_relaxed) < kMostFrequency) {
      // A watched hit was not chosen at random, so it stands only for itself.
      entry.frequency.fetch_add(watched ? 1 : kHitsPerSample, std::memory_order_relaxed);
    }
    const std::uint64_t hits = reader.hits.load(std::memory_order_relaxed);
    if (hits != reader.next_sample) return;
    // With a fixed gap, a program that cycles through its keys could have the same one sampled every time.
    reader.next_sample += 1 + reader.random.Below(2 * kHitsPerSample - 1);
    // The shared total lags by a sixteenth at most, so it is written ever more seldom.
    if (hits - reader.published_hits > hits / 16) {
      published_hits_.fetch_add(hits - std::exchange(reader.published_hits, hits), std::memory_order_relaxed);
    }
  }

  /// A sampled hit stands for all since the last credit, and a watched one only for itself. Hits in a trial are
  /// credited when it ends.
  static void CreditSaving(const EntryBase& entry, Reader& reader, bool watched) {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    const Duration::rep saving = entry.saving.load(kRelaxed);
    const std::uint64_t earlier_hits = reader.hits.load(kRelaxed) - 1;
    const Duration::rep each = watched ? reader.saving_per_hit.load(kRelaxed) : saving;
    reader.time_saved.store(reader.TimeSaved(earlier_hits, each).count(), kRelaxed);
    reader.credited_hits.store(earlier_hits, kRelaxed);
    reader.saving_per_hit.store(saving, kRelaxed);
  }

  std::atomic<std::uint64_t> published_hits_{0};
};

}  // namespace hotforge::detail
