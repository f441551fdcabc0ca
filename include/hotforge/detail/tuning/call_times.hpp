#pragma once

#include <absl/numeric/int128.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/tuning/turn.hpp>
#include <utility>

namespace hotforge::detail {

/// What the calls of a trial would have taken if one side had run them all. Times are in nanoseconds, and a gain is
/// the baseline's time less the candidate's.
struct Estimate {
  [[nodiscard]] double judged() const { return (totals[0] + totals[1]) / 2; }

  double gain = 0;         // It is from the classes in which the sides clearly differ.
  double likely_gain = 0;  // It is from the other classes that can be judged.
  double doubt = 0;        // The gain could be this far off.
  double unjudged = 0;     // This time was in classes with too few calls to judge, and is part of the doubt.
  double judged_calls = 0;
  std::array<double, 2> totals{};  // Each side has its time for the judged calls.
};

/// Holds the times of a trial's calls, and estimates each side's total. One thread may use it at a time, and it never
/// allocates. Only `Estimated` uses floating point.
///
/// Calls of one signature can differ a thousandfold in work, so plain sums would mostly show which side drew more of
/// the long ones. Instead, calls are sorted into *classes* of similar length, and each class is weighed by its calls
/// on both sides together. Statisticians call that post-stratification. Calls that were preempted form a class of their
/// own, in which the sides do not differ.
class CallTimes {
 public:
  /// A longer call counts as this long. Sums are exact for up to 100,000 such calls.
  static constexpr Duration kLongest = std::chrono::hours(24);
  /// A class is judged once each side has this many calls in it.
  static constexpr std::size_t kFewestCalls = 5;

  void Add(Side side, Duration time) {
    const auto length = static_cast<std::uint64_t>(std::clamp(time, Duration(), kLongest).count());
    const Sums call{1, length, absl::uint128(length) * length};
    octaves_[static_cast<std::size_t>(std::bit_width(length))][IndexOf(side)] += call;
    all_[IndexOf(side)] += call;
  }

  [[nodiscard]] std::size_t calls(Side side) const { return all_[IndexOf(side)].calls; }
  [[nodiscard]] Duration total(Side side) const { return Duration(all_[IndexOf(side)].time); }

  /// The sides differ clearly in a class if its means, or its ranks, are this many standard `deviations` apart.
  [[nodiscard]] Estimate Estimated(double deviations) const {
    Estimate estimate;
    Class longer;
    Class current;
    // From the longest calls down, a class ends where few calls lie. It must also have about as many from each side.
    // Otherwise one side is so much faster that the other's calls of this kind lie above, or are yet to come.
    for (std::size_t octave = octaves_.size(); octave-- > 0;) {
      const Class next{octaves_[octave]};
      if (current.calls() > 0 && 8 * next.calls() <= current.calls()) {
        if (current.IsBalanced()) {
          Weigh(std::exchange(longer, std::exchange(current, {})), deviations, estimate);
        } else if (current.Surplus() * longer.Surplus() < 0) {
          longer.AddShorter(std::exchange(current, {}));
          if (!longer.IsBalanced()) current = std::exchange(longer, {});
        }
      }
      current.AddShorter(next);
    }
    Weigh(longer, deviations, estimate);
    Weigh(current, deviations, estimate);
    return estimate;
  }

  static constexpr std::size_t IndexOf(Side side) { return static_cast<std::size_t>(side); }

 private:
  /// Sums over some calls of one side.
  struct Sums {
    void operator+=(const Sums& more) {
      calls += more.calls;
      time += more.time;
      squares += more.squares;
    }
    [[nodiscard]] double Mean() const { return static_cast<double>(time) / static_cast<double>(calls); }
    [[nodiscard]] double VarianceOfMean() const {
      const auto count = static_cast<double>(calls);
      return std::max(static_cast<double>(squares) / count - Mean() * Mean(), 0.0) / (count - 1);
    }

    std::size_t calls = 0;
    std::uint64_t time = 0;
    absl::uint128 squares = 0;
  };
  using Pair = std::array<Sums, 2>;

  /// Some calls of both sides.
  struct Class {
    [[nodiscard]] std::size_t calls() const { return sides[0].calls + sides[1].calls; }
    [[nodiscard]] std::int64_t CallsOf(Side side) const {
      return static_cast<std::int64_t>(sides[IndexOf(side)].calls);
    }
    [[nodiscard]] std::int64_t Surplus() const { return CallsOf(Side::kBaseline) - CallsOf(Side::kCandidate); }

    /// Says whether tosses of a coin could have split the calls in this way.
    [[nodiscard]] bool IsBalanced() const {
      const auto [fewer, more] = std::minmax(sides[0].calls, sides[1].calls);
      return fewer == 0 ? more < kFewestCalls : (more - fewer) * (more - fewer) <= 9 * (more + fewer);
    }

    void AddShorter(const Class& more) {
      lead += more.lead + CallsOf(Side::kBaseline) * more.CallsOf(Side::kCandidate) -
              CallsOf(Side::kCandidate) * more.CallsOf(Side::kBaseline);
      for (const std::size_t side : {0U, 1U}) sides[side] += more.sides[side];
    }

    Pair sides{};
    // Of all pairs of one call from each side, the candidate's is in a lower octave this many more times than not.
    std::int64_t lead = 0;
  };

  static void Weigh(const Class& weighed, double deviations, Estimate& estimate) {
    const Pair& pair = weighed.sides;
    const auto time = static_cast<double>(pair[0].time) + static_cast<double>(pair[1].time);
    const std::size_t fewer = std::min(pair[0].calls, pair[1].calls);
    if (fewer < kFewestCalls) {
      estimate.unjudged += time;
      estimate.doubt += time;
      return;
    }
    const auto calls = static_cast<double>(weighed.calls());
    const double gain = calls * (pair[IndexOf(Side::kBaseline)].Mean() - pair[IndexOf(Side::kCandidate)].Mean());
    // A variance that comes from few calls is itself uncertain.
    const double margin = calls * deviations * (1 + 3 / static_cast<double>(fewer)) *
                          std::sqrt(pair[0].VarianceOfMean() + pair[1].VarianceOfMean());
    // A few preempted calls among the others blur the means, but not the ranks. This is the Mann-Whitney test.
    const double spread = std::sqrt(static_cast<double>(pair[0].calls * pair[1].calls) * (calls + 1) / 3);
    const auto lead = static_cast<double>(gain > 0 ? weighed.lead : -weighed.lead);
    const bool is_clear = std::abs(gain) > margin || lead > deviations * spread;
    (is_clear ? estimate.gain : estimate.likely_gain) += gain;
    if (!is_clear) estimate.doubt += margin;
    estimate.judged_calls += calls;
    for (const std::size_t side : {0U, 1U}) estimate.totals[side] += is_clear ? calls * pair[side].Mean() : time;
  }

  // The times in one of these have the same highest bit.
  std::array<Pair, static_cast<std::size_t>(std::bit_width(static_cast<std::uint64_t>(kLongest.count()))) + 1>
      octaves_{};
  Pair all_{};
};

}  // namespace hotforge::detail
