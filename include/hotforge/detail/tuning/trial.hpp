#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/base/random.hpp>
#include <hotforge/detail/tuning/comparison.hpp>
#include <optional>

namespace hotforge::detail {

/// Says what a candidate has to beat.
enum class Baseline : std::uint8_t { kNone, kFallback, kBestCode };

/// What was seen of a signature's calls of the fallback, before it had code.
struct FallbackTime {
  Duration mean{};                // It is zero if no call was timed.
  bool is_from_long_run = false;  // Rare long calls have had time to come.
  bool calls_are_alike = false;
};

/// One candidate's trial: it hands out turns, and collects their times. One thread may use it at a time.
class Trial {
 public:
  /// A failed call counts as one that took this long.
  static constexpr Duration kFailed = CallTimes::kLongest;

  Trial(std::uint32_t number, Baseline baseline, FallbackTime fallback, std::uint64_t seed)
      : number_(number),
        baseline_(baseline),
        fallback_(fallback),
        random_(seed + number),
        times_(baseline == Baseline::kFallback && fallback.is_from_long_run ? fallback.mean : Duration()) {}

  [[nodiscard]] std::uint32_t number() const { return number_; }
  [[nodiscard]] std::size_t calls(Side side) const { return times_.calls(side); }

  /// Each pair of turns has both sides, in random order, so that calls which repeat a pattern favour neither.
  Turn NextTurn() {
    if (baseline_ == Baseline::kNone || (baseline_ == Baseline::kFallback && calls(Side::kCandidate) < kCallsAlone)) {
      return {number_, Side::kCandidate};
    }
    starts_pair_ = !starts_pair_;
    runs_candidate_ = starts_pair_ ? random_.Below(2) == 0 : !runs_candidate_;
    return {number_, runs_candidate_ ? Side::kCandidate : Side::kBaseline};
  }

  void Add(Side side, Duration time) {
    if (time < kFailed) longest_ = std::max(longest_, time + kCostOfFallingBack);
    times_.Add(side, baseline_ == Baseline::kFallback && side == Side::kBaseline ? time + kCostOfFallingBack : time);
  }

  /// Returns the faster side, once that is known.
  [[nodiscard]] std::optional<Side> Winner() const {
    if (baseline_ == Baseline::kNone && calls(Side::kCandidate) > 0) return Side::kCandidate;
    return baseline_ == Baseline::kFallback && PlainlyBeatsFallback() ? Side::kCandidate : times_.Faster();
  }

  /// Returns the mean time of a side's calls, or `kFailed` if failed calls are part of that.
  [[nodiscard]] Duration TimeOf(Side side) const {
    const bool is_fallback = side == Side::kBaseline && baseline_ == Baseline::kFallback;
    if (is_fallback && calls(side) == 0) return fallback_.mean;
    const Duration mean = times_.Mean(side);
    return mean > longest_ ? kFailed : is_fallback ? mean - kCostOfFallingBack : mean;
  }

 private:
  static constexpr std::size_t kCallsAlone = 3;
  // A call that passes over its code is dearer than a hit by about this much.
  static constexpr Duration kCostOfFallingBack{8};
  // Below this, a few more calls of the fallback cost little, and its earlier time may be from an interrupted call.
  static constexpr Duration kLongCall = std::chrono::microseconds(250);

  /// New code first runs a few times by itself, so that a slow fallback need not run again.
  [[nodiscard]] bool PlainlyBeatsFallback() const {
    const Duration to_beat = fallback_.calls_are_alike && fallback_.mean >= kLongCall ? fallback_.mean / 2 : Duration();
    return calls(Side::kCandidate) >= kCallsAlone && calls(Side::kBaseline) == 0 && TimeOf(Side::kCandidate) <= to_beat;
  }

  std::uint32_t number_;
  Baseline baseline_;
  FallbackTime fallback_;
  Duration longest_{};  // No call that worked took longer.
  Random random_;
  bool starts_pair_ = false;
  bool runs_candidate_ = false;
  Comparison times_;
};

}  // namespace hotforge::detail
