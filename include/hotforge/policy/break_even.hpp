#pragma once

#include <chrono>
#include <hotforge/clock.hpp>
#include <hotforge/policy.hpp>

namespace hotforge {

/// Compiles a signature when, with one more call, compiled code would have saved the cost of a compile. With that cost
/// known, the total is at most twice the best in hindsight, unless a single call takes longer than a compile.
struct BreakEven {
  /// Stands for the time of a compile until the program has had one.
  Duration compile_guess = std::chrono::milliseconds(30);
  /// Stands for the time of a load from the store until the program has had one.
  Duration load_guess = std::chrono::milliseconds(1);

  /// Meets the concept `Policy`. Any thread may call it.
  [[nodiscard]] constexpr Decision Decide(const Facts& facts) const noexcept {
    const Duration compile = facts.compile_time > Duration::zero() ? facts.compile_time : compile_guess;
    if (facts.spent >= compile || facts.call_time > compile - facts.spent) {
      // The cache's payoff is a whole number of these parts. So nothing is rounded, which would raise a flag in the
      // caller.
      constexpr Duration::rep kParts = 4096;
      const Duration time = facts.spent / kParts + facts.call_time / kParts;
      if (facts.payoff >= 1 || time * static_cast<Duration::rep>(facts.payoff * kParts) >= compile)
        return Decision::Wait();
    }
    const Duration load = facts.load_time > Duration::zero() ? facts.load_time : load_guess;
    return (facts.may_be_stored && facts.spent >= load ? Decision::LoadOnly() : Decision::Decline()).Timed();
  }

  /// Counts the time in a widened variant as it does the time in a fallback.
  [[nodiscard]] constexpr Decision DecideInVariant(const Facts& facts) const noexcept { return Decide(facts); }
};

}  // namespace hotforge
