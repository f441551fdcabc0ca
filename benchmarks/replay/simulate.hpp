#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <hotforge/clock.hpp>
#include <span>

namespace bench {

/// The times that a simulation charges for compiles and calls.
struct Costs {
  hotforge::Duration compile;
  /// Gives the time of one call that is not compiled, from its signature.
  std::function<hotforge::Duration(std::uint32_t)> fallback;
  /// How many times faster compiled code is than the fallback.
  double speedup;
};

inline constexpr std::array kPolicyNames{"Strict", "Lazy", "Megamorphic{Lazy}", "BreakEven"};

/// Replays the calls through a real cache on a simulated clock, once for each policy with its default settings. Returns
/// each total time divided by the best in hindsight, which for each signature is the cheaper of compiling it at its
/// first call and never compiling it.
std::array<double, kPolicyNames.size()> Simulate(std::span<const std::uint32_t> calls, const Costs& costs);

}  // namespace bench
