#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/tuning/turn.hpp>
#include <optional>

namespace hotforge::detail {

/// Decides from the times of interleaved calls which side of a trial is faster. One thread may use it at a time, and it
/// never allocates.
///
/// Calls of one signature can differ in work, and any call can be interrupted. So it uses ranks, as the Mann-Whitney
/// test does: of all pairs of one call from each side, it counts those in which the candidate's was the shorter.
class Comparison {
 public:
  void Add(Side side, Duration time) {
    Times& own = Of(side);
    if (own.count == own.sorted.size()) return;
    const Times& other = Of(side == Side::kBaseline ? Side::kCandidate : Side::kBaseline);
    const auto [equal, longer] = std::equal_range(other.begin(), other.end(), time);
    const std::ptrdiff_t lead = (other.end() - longer) - (equal - other.begin());
    lead_ += side == Side::kCandidate ? lead : -lead;
    const auto place = static_cast<std::size_t>(std::upper_bound(own.begin(), own.end(), time) - own.begin());
    for (std::size_t i = own.count++; i > place; --i) own.sorted[i] = own.sorted[i - 1];
    own.sorted[place] = time;
    total_ += time;
  }

  [[nodiscard]] std::size_t calls(Side side) const { return Of(side).count; }
  /// It is zero before the first call.
  [[nodiscard]] Duration Median(Side side) const { return Of(side).Quartile(2); }

  /// Returns the faster side once that is clear, or once more calls are not worth their time. A tie goes to the
  /// baseline.
  [[nodiscard]] std::optional<Side> Faster() const {
    const Times& baseline = Of(Side::kBaseline);
    const Times& candidate = Of(Side::kCandidate);
    const std::size_t calls = std::min(baseline.count, candidate.count);
    if (calls < kFewestCalls) return std::nullopt;
    const Side ahead = lead_ > 0 ? Side::kCandidate : Side::kBaseline;
    const Times& winner = lead_ > 0 ? candidate : baseline;
    const Times& loser = lead_ > 0 ? baseline : candidate;
    const bool far_apart = 3 * *(winner.end() - 1) < 2 * *loser.begin();
    const bool alike = calls >= kFewestCallsOfATie && 50 * std::max(winner.Quartile(3), loser.Quartile(3)) <=
                                                          51 * std::min(winner.Quartile(1), loser.Quartile(1));
    // If the sides are equally fast, the lead is about normal, with this variance.
    const double variance = static_cast<double>(baseline.count * candidate.count) *
                            static_cast<double>(baseline.count + candidate.count + 1) / 3;
    const bool significant = static_cast<double>(lead_ * lead_) >= kDeviations * kDeviations * variance;
    const bool long_enough = calls == kMostCalls || (calls >= kEnoughLongCalls && total_ >= kEnoughTime);
    return far_apart || alike || significant || long_enough ? std::optional(ahead) : std::nullopt;
  }

 private:
  // These count the calls of one side.
  static constexpr std::size_t kFewestCalls = 5;
  static constexpr std::size_t kFewestCallsOfATie = 8;
  static constexpr std::size_t kEnoughLongCalls = 32;
  static constexpr std::size_t kMostCalls = 256;
  static constexpr Duration kEnoughTime = std::chrono::milliseconds(5);
  static constexpr double kDeviations = 3.3;  // The test is repeated after each call, so it must be a strict one.

  /// The times of one side's calls.
  struct Times {
    [[nodiscard]] const Duration* begin() const { return sorted.data(); }
    [[nodiscard]] const Duration* end() const { return sorted.data() + count; }
    [[nodiscard]] Duration Quartile(std::size_t which) const { return sorted[count * which / 4]; }

    std::array<Duration, kMostCalls> sorted{};
    std::size_t count = 0;
  };

  Times& Of(Side side) { return sides_[static_cast<std::size_t>(side)]; }
  [[nodiscard]] const Times& Of(Side side) const { return sides_[static_cast<std::size_t>(side)]; }

  std::array<Times, 2> sides_;
  std::ptrdiff_t lead_ = 0;  // It is the pairs that the candidate won, less those that it lost.
  Duration total_{};
};

}  // namespace hotforge::detail
