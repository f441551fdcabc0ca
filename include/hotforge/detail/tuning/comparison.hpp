#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <hotforge/clock.hpp>
#include <hotforge/detail/host/floating_point.hpp>
#include <hotforge/detail/tuning/call_times.hpp>
#include <hotforge/detail/tuning/turn.hpp>
#include <optional>

namespace hotforge::detail {

/// Decides from the times of interleaved calls which side of a trial takes less time in total, and when that is known.
/// One thread may use it at a time, and it never allocates.
///
/// A rare long call can outweigh all the others, and nothing in the short ones shows that it will come. So a clear lead
/// is not enough. The trial must also have *seen the workload*: it has had many calls or much time, or the slower side
/// has lost about what a compile costs, or the baseline's calls are as long on average as they were before the trial.
class Comparison {
 public:
  /// `usual` is the mean time of the baseline's calls over a long run before the trial, or zero.
  explicit Comparison(Duration usual) : usual_(usual) {}

  void Add(Side side, Duration time) {
    if (faster_) return;
    times_.Add(side, time);
    const std::size_t all = calls(Side::kBaseline) + calls(Side::kCandidate);
    if (std::min(calls(Side::kBaseline), calls(Side::kCandidate)) < CallTimes::kFewestCalls || all < next_look_) return;
    next_look_ = std::min(all + 1 + all / 16, kMostCalls);
    const DefaultFloatingPoint floating_point;
    Look(all);
  }

  [[nodiscard]] std::size_t calls(Side side) const { return times_.calls(side); }

  /// Returns the mean time of a side's calls, which is zero before the first. Once there is a result, both sides' means
  /// are for the same mix of calls.
  [[nodiscard]] Duration Mean(Side side) const {
    if (faster_) return means_[CallTimes::IndexOf(side)];
    return times_.total(side) / std::max<Duration::rep>(static_cast<Duration::rep>(calls(side)), 1);
  }

  /// Returns the faster side once that is clear, or once more calls are not worth their time. A tie goes to the
  /// baseline.
  [[nodiscard]] std::optional<Side> Faster() const { return faster_; }

 private:
  // These count the calls of both sides, and times are in nanoseconds.
  static constexpr std::size_t kManyCalls = 1024;
  static constexpr std::size_t kMostCalls = 32768;
  static constexpr std::size_t kManyLongCalls = 64;
  static constexpr double kLongTime = 50e6;
  static constexpr double kCostOfCompile = 10e6;
  static constexpr double kTie = 0.02;
  static constexpr double kDeviations = 3.3;  // The test is repeated many times, so it must be a strict one.
  static constexpr double kDeviationsAtTheEnd = 2.5;

  [[gnu::noinline]] void Look(std::size_t all) {
    Estimate estimate = times_.Estimated(kDeviations);
    const double judged = estimate.judged();
    const bool is_long = all >= kManyLongCalls && judged >= kLongTime;
    if (all >= kMostCalls || (is_long && estimate.unjudged < judged)) {
      estimate = times_.Estimated(kDeviationsAtTheEnd);
    } else {
      const bool is_clear = estimate.doubt < std::max(std::abs(estimate.gain), kTie * judged);
      if (!is_clear || !HasSeenWorkload(estimate, all)) return;
    }
    faster_ = (estimate.gain != 0 ? estimate.gain : estimate.likely_gain) > 0 ? Side::kCandidate : Side::kBaseline;
    for (const std::size_t side : {0U, 1U}) {
      means_[side] = Duration(std::llround(estimate.totals[side] / std::max(estimate.judged_calls, 1.0)));
    }
  }

  [[nodiscard]] bool HasSeenWorkload(const Estimate& estimate, std::size_t all) const {
    // The slower side ran half of the calls.
    if (std::abs(estimate.gain) / 2 >= kCostOfCompile || estimate.judged() >= kLongTime) return true;
    if (usual_ == Duration()) return all >= kManyCalls;
    const double mean = estimate.totals[CallTimes::IndexOf(Side::kBaseline)] / estimate.judged_calls;
    // One preempted call may have raised `usual_`. Code is seldom slower on long calls alone, so it need not wait.
    return mean >= 0.75 * static_cast<double>(usual_.count()) || (estimate.gain > 0 && all >= kManyCalls);
  }

  Duration usual_;
  CallTimes times_;
  std::size_t next_look_ = 0;
  std::optional<Side> faster_;
  std::array<Duration, 2> means_{};
};

}  // namespace hotforge::detail
